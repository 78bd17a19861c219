"""Read an entry link's parameters, however a mail program or another site has mangled them."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from hunchlab.experiments.languages.lexicon import Phrase
from hunchlab.experiments.services.registry import SERVICES
from hunchlab.webapp.errors import faulty_link
from hunchlab.webapp.recruiters.interface import is_placeholder

_AMPERSAND = re.compile(r"&(?:amp(?:;|%3B))*", re.IGNORECASE)
# A site that adds `?id=` to a link that has a query, or that encodes a whole query, leaves these
# inside a value.
_INNER_SEPARATOR = re.compile(r"[?&;](?:amp;){0,5}(?=[\w-]{1,40}=)")
# In a form's encoding `+` is a space, but no address, path or telephone number means it so.
_HAS_TRUE_PLUS = re.compile(r"[@/]|%40|%2F|=\+\d{8}", re.IGNORECASE)
_PADDING = re.compile(r"(?<==)\+(?!\d{8})|\+$")
_ID_NAMES = {each.id_parameter.lower(): each.id_parameter for each in SERVICES.values()}


def read_query(query: str) -> dict[str, str]:
    """The parameters of a raw query string, by their names in lower case."""
    given: dict[str, list[str]] = {}
    for name, value in _pairs(query):
        given.setdefault(name, []).append(value)
    return {name: _one_value(name, values) for name, values in given.items()}


def _pairs(query: str) -> Iterator[tuple[str, str]]:
    for field in _AMPERSAND.split(query):
        for pair in _split(field):
            name, _, value = pair.partition("=")
            yield name.strip("? ").lower(), value.strip()


def _split(field: str) -> Iterator[str]:
    """The decoded `name=value` pairs between two ampersands, of which there should be one."""
    text, start = unquote(_with_spaces(field)), 0
    for separator in _INNER_SEPARATOR.finditer(text):
        pair = text[start : separator.start()]
        if "://" in pair:  # The parameters of an address that is passed along are that site's.
            break
        yield pair
        start = separator.end()
    yield text[start:]


def _with_spaces(field: str) -> str:
    return _PADDING.sub("", field) if _HAS_TRUE_PLUS.search(field) else field.replace("+", " ")


def _one_value(name: str, values: list[str]) -> str:
    """A site may add the real value and leave the placeholder where it was."""
    filled = [value for value in values if value and not is_placeholder(value)]
    if name in _ID_NAMES and len({value.casefold() for value in filled}) > 1:
        raise faulty_link(Phrase("id_twice", id=_ID_NAMES[name]))
    return (filled or values)[0]
