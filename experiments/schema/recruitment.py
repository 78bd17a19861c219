"""The `[recruitment]` section: where participants come from, and who may take part."""

from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator
from pydantic_core import PydanticCustomError

from hunchlab.experiments.section import Line, Name, Problem, Prose, Section

Service = Literal["link", "prolific", "mturk", "connect", "sona"]
SERVICE_NAMES: dict[str, str] = {
    "link": "a plain link",
    "prolific": "Prolific",
    "mturk": "MTurk",
    "connect": "Connect",
    "sona": "Sona",
}
MTURK_NOTICE = (
    "AWS has announced that Mechanical Turk closes on 2026-09-30. "
    "For a new study, use Prolific or CloudResearch Connect."
)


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


class ProlificSettings(Section):
    """Where the study lives on Prolific, and who is offered it."""

    workspace: Name | None = None
    project: Name | None = None
    signed_links: bool = False
    devices: list[Literal["desktop", "tablet", "mobile"]] = []
    filters: list[dict[str, Any]] = []

    @model_validator(mode="after")
    def _signed_links_name_their_workspace(self) -> Self:
        if self.signed_links and self.workspace is None:
            raise Problem("signed_links", "needs the ID of your Prolific workspace. Set workspace.")
        return self


class MTurkSettings(Section):
    """How long a HIT is offered, and to whom."""

    lifetime_hours: int = Field(72, ge=1, le=8_760)
    qualifications: list[dict[str, Any]] = Field([], max_length=10)


class ConnectSettings(Section):
    """The redirect that Connect gives for a project."""

    completion_url: Address


class SonaSettings(Section):
    """One study on one university's Sona site."""

    site: Origin
    experiment_id: int = Field(ge=1)


class Recruitment(Section):
    """How a study reaches its participants."""

    service: Service = "link"
    participants: int = Field(60, ge=1, le=1_000_000)
    allow_previous: list[Name] = []
    public_url: Origin | None = None
    description: Prose | None = None
    spending_cap_cents: int | None = Field(None, ge=0)
    prolific: ProlificSettings = Field(default_factory=ProlificSettings)
    mturk: MTurkSettings = Field(default_factory=MTurkSettings)
    connect: ConnectSettings | None = None
    sona: SonaSettings | None = None

    def shareable(self) -> dict[str, Any]:
        """The section without what would let a reader claim pay, or find an account."""
        return self.model_dump(include={"participants", "allow_previous", "description"})

    @model_validator(mode="after")
    def _service_has_its_settings(self) -> Self:
        needs = {"connect": "completion_url", "sona": "site and experiment_id"}
        if self.service in needs and getattr(self, self.service) is None:
            table = f"[recruitment.{self.service}]"
            raise Problem("service", f"needs {needs[self.service]}. Add them under {table}.")
        return self
