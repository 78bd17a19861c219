"""The modules, styles and pictures of the participant's page, in forms that one file can hold."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from importlib.resources import files

from hunchlab.experiments.schema.pictures import MEDIA_TYPES, PICTURES_FOLDER
from hunchlab.experiments.study import Study
from hunchlab.webapp.modules import PAGE_STYLES, renamed_imports, source_of, with_imports

MAX_PICTURE_BYTES = 30_000_000


def import_map(types: Sequence[str]) -> dict[str, dict[str, str]]:
    """Each module under its path. One at a data address can import no relative name."""
    paths = with_imports(["ethics/main.js", *(f"responses/{name}.js" for name in types)])
    sources = {path: renamed_imports(path).encode() for path in paths}
    return {"imports": {path: _address("text/javascript", code) for path, code in sources.items()}}


def styles(types: Sequence[str]) -> str:
    """In the order in which a participant's page has them, and then the changes for paper."""
    own = [f"responses/{name}.css" for name in types]
    paths = [*PAGE_STYLES, *own, "media/main.css", "ethics/screens.css"]
    return "".join(source_of(p) for p in paths if (files("hunchlab") / "static" / p).is_file())


def pictures(study: Study, read: Callable[[str], bytes]) -> dict[str, str]:
    """By their address on the server: those that fit in `MAX_PICTURE_BYTES`, in order."""
    found, total = {}, 0
    for file, path in {picture.file: path for path, picture in study.pictures.items()}.items():
        content = read(path)
        if (total := total + len(content)) > MAX_PICTURE_BYTES:
            break
        found[f"/{PICTURES_FOLDER}/{file}"] = _address(MEDIA_TYPES[file.split(".")[1]], content)
    return found


def _address(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"
