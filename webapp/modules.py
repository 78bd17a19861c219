"""The ES modules and styles that a study's page needs, and the words that those use."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib.resources import files
from urllib.parse import urljoin

PAGE_SCRIPT = "runtime/main.js"
_MEDIA_SCRIPT = "media/main.js"
PAGE_STYLES = ("css/page.css", "css/trial.css")
_IMPORT = re.compile(r'^(?:import|export) (?:[^";]* from )?"(\.[^"]+)";\n', re.MULTILINE)
_WORD = re.compile(r'\bword\(\s*"(\w+)"')


def page_modules(types: Sequence[str], *, has_media: bool) -> list[str]:
    """The modules of a study with these response types, and all that they import."""
    paths = [PAGE_SCRIPT, *(f"responses/{name}.js" for name in types)]
    return with_imports(paths + [_MEDIA_SCRIPT] * has_media)


def with_imports(modules: Iterable[str]) -> list[str]:
    paths = list(modules)
    for path in paths:
        paths += [other for other in imports_of(path) if other not in paths]
    return paths


def renamed_imports(path: str, rename: Callable[[str], str] = str) -> str:
    """A module's source, in which each import names `rename` of its path from `static/`."""
    return _IMPORT.sub(lambda m: m[0].replace(m[1], rename(urljoin(path, m[1]))), source_of(path))


def without_imports(path: str) -> str:
    return _IMPORT.sub("", source_of(path))


def words_in(modules: Sequence[str]) -> list[str]:
    """The keys that they ask `word` for."""
    return list(dict.fromkeys(key for path in modules for key in _WORD.findall(source_of(path))))


@cache
def imports_of(path: str) -> list[str]:
    return [urljoin(path, relative) for relative in _IMPORT.findall(source_of(path))]


@cache
def source_of(path: str) -> str:
    return (files("hunchlab") / "static" / path).read_text(encoding="utf-8")
