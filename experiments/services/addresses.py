"""Web addresses in a study file, which nobody on the way may read."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator
from pydantic_core import PydanticCustomError

from hunchlab.experiments.section import Line


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "::1", "localhost")


def is_secure(url: str) -> bool:
    """Whether nobody between here and `url` can read what is sent to it."""
    parts = urlsplit(url)
    return bool(parts.hostname) and (
        parts.scheme == "https" or (parts.scheme == "http" and is_loopback(url))
    )


def _secure(url: str) -> str:
    if not is_secure(url):
        raise PydanticCustomError("address", "Use a whole address that starts with https://")
    return url


def _origin(url: str) -> str:
    parts = urlsplit(url)
    origin = f"{parts.scheme}://{parts.netloc}"
    if url.rstrip("/").lower() != origin.lower():
        raise PydanticCustomError("origin", "Use the site alone: {origin}", {"origin": origin})
    return origin.lower()


Address = Annotated[Line, AfterValidator(_secure)]
Origin = Annotated[Address, AfterValidator(_origin)]
