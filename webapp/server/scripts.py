"""The page's scripts as they are sent, with the modules that every study needs joined into one.

Apart, they would be half of a visit's requests. Joined, they share one scope, so no two may declare
the same name, nor may one rename what it imports from another.
"""

from collections.abc import Iterable, Sequence

from hunchlab.webapp.modules import (
    PAGE_SCRIPT,
    imports_of,
    page_modules,
    renamed_imports,
    without_imports,
)

SHARED_SCRIPT = "runtime/shared.js"


def is_shared(path: str) -> bool:
    return path.startswith(("runtime/", "screens/")) and path != PAGE_SCRIPT


def page_scripts(types: Sequence[str], *, has_media: bool) -> list[str]:
    """The files that the page of a study with these response types loads."""
    modules = page_modules(types, has_media=has_media)
    return [SHARED_SCRIPT, *(path for path in modules if not is_shared(path))]


def sent_scripts(paths: Sequence[str]) -> dict[str, str]:
    """The text of each file that is served in place of the modules at `paths`."""
    shared = filter(is_shared, _in_running_order([PAGE_SCRIPT, *sorted(paths)], set()))
    joined = "".join(map(without_imports, shared))
    return {SHARED_SCRIPT: joined} | {p: _redirected(p) for p in paths if not is_shared(p)}


def _in_running_order(paths: Iterable[str], seen: set[str]) -> list[str]:
    """Each module after those that it imports, as a browser would run them."""
    order = []
    for path in paths:
        if path not in seen:
            seen.add(path)
            order += [*_in_running_order(imports_of(path), seen), path]
    return order


def _redirected(path: str) -> str:
    up = "../" * path.count("/")
    return renamed_imports(path, lambda other: up + (SHARED_SCRIPT if is_shared(other) else other))
