"""The ES modules that a study's page needs, and the words that those use."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from urllib.parse import urljoin

_PAGE_SCRIPT = "runtime/main.js"
_MEDIA_SCRIPT = "media/main.js"
_IMPORT = re.compile(r'^(?:import|export|}).* "(\.[^"]+)";$', re.MULTILINE)
_WORD = re.compile(r'\bword\(\s*"(\w+)"')


def page_modules(types: Sequence[str], *, has_media: bool) -> list[str]:
    """The modules of a study with these response types, and all that they import."""
    paths = [_PAGE_SCRIPT, *(f"responses/{name}.js" for name in types)]
    paths += [_MEDIA_SCRIPT] if has_media else []
    for path in paths:
        paths += [other for other in _imports(path) if other not in paths]
    return paths


def words_in(modules: Sequence[str]) -> list[str]:
    """The keys that they ask `word` for."""
    return list(dict.fromkeys(key for path in modules for key in _WORD.findall(_source(path))))


@cache
def _imports(path: str) -> list[str]:
    return [urljoin(path, relative) for relative in _IMPORT.findall(_source(path))]


@cache
def _source(path: str) -> str:
    return (files("hunchlab") / "static" / path).read_text(encoding="utf-8")
