"""Find, check and hash the pictures in a study's folder."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree

from PIL import Image

from hunchlab.errors import StudyError
from hunchlab.experiments.schema.pictures import PICTURES_FOLDER, Picture
from hunchlab.experiments.section import Problem

MAX_PICTURES = 2_000
MAX_PICTURE_BYTES = 5_000_000
MAX_TOTAL_BYTES = 200_000_000
MAX_PIXELS = 25_000_000

# Suffixes by Pillow's names. A phone's JPEG with a second frame is an MPO.
_SUFFIXES = {"PNG": "png", "JPEG": "jpg", "MPO": "jpg", "GIF": "gif", "WEBP": "webp"}
_SVG = "{http://www.w3.org/2000/svg}svg"
_ACTIVE_TAGS = {"script", "iframe", "embed", "object"}
_UNREADABLE = "is not a whole PNG, JPEG, GIF, WebP or SVG file. Save it again as one of those."
_TOO_MANY_PIXELS = f"has over {MAX_PIXELS:,} pixels, the most for a picture. Scale it down."


def read_pictures(
    paths: Mapping[str, str], folder: Path, recorded: Mapping[str, Picture]
) -> dict[str, Picture]:
    """The record of each picture in `paths`, which give the key that shows it."""
    pictures, total = {}, 0
    for count, (path, key) in enumerate(paths.items(), start=1):
        if count > MAX_PICTURES:
            found = f"brings the study to {len(paths):,} pictures"
            raise Problem(key, f"{found}, and the most is {MAX_PICTURES:,}. Use fewer.")
        try:
            content = read_picture(path, folder, recorded)
            pictures[path] = _describe(content, is_svg=path.lower().endswith(".svg"))
        except ValueError as fault:
            raise Problem(key, f"shows {path!r}, which {fault}") from None
        if (total := total + len(content)) > MAX_TOTAL_BYTES:
            found = f"brings the study's pictures to over {MAX_TOTAL_BYTES:,} bytes, the most."
            raise Problem(key, f"{found} Scale them down, or save photographs as JPEG or WebP.")
    return pictures


def picture_places(path: str, folder: Path, recorded: Mapping[str, Picture]) -> list[Path]:
    """Where it is looked for: at `path`, then under its hash, as beside an export's study file."""
    copy = [folder / PICTURES_FOLDER / recorded[path].file] if path in recorded else []
    return [folder / path, *copy]


def read_picture(path: str, folder: Path, recorded: Mapping[str, Picture]) -> bytes:
    """Its content. A ValueError ends the sentence "The study shows `path`, which"."""
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]+:", path):
        raise ValueError("is an address. Save the picture beside the study file, and name that.")
    try:
        places = picture_places(path, folder, recorded)
        file = next(filter(Path.exists, places), places[0]).resolve()
        if not file.is_relative_to(folder.resolve()):
            raise ValueError(f"lies outside {folder}. Copy it into that folder, and name the copy.")
        if not file.is_file():
            raise ValueError(f"is not a file in {folder}. Add the picture, or fix the path.")
        if file.stat().st_size > MAX_PICTURE_BYTES:
            found = f"is over {MAX_PICTURE_BYTES:,} bytes, the most for a picture."
            raise ValueError(f"{found} Scale it down, or save it as JPEG or WebP.")
        return file.read_bytes()
    except (OSError, RuntimeError) as error:  # The second is a loop of links, before Python 3.13.
        raise ValueError(f"cannot be read: {error}. Fix the path or the file.") from error


def reread_picture(path: str, folder: Path, recorded: Mapping[str, Picture]) -> bytes:
    """The content that `recorded` has the hash of."""
    with suppress(ValueError):
        content = read_picture(path, folder, recorded)
        if recorded[path].file.startswith(_hash(content)):
            return content
    raise StudyError(f"{folder / path} has changed since the study was read. Read it again.")


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _describe(content: bytes, *, is_svg: bool) -> Picture:
    if is_svg:
        return Picture(file=f"{_hash(content)}.svg", width=_width(_parse_svg(content)))
    return Picture(file=f"{_hash(content)}.{_raster_suffix(content)}")


def _raster_suffix(content: bytes) -> str:
    """It is decoded to the end, since a browser would wait for ever on a damaged one."""
    try:
        with Image.open(BytesIO(content), formats=["PNG", "JPEG", "GIF", "WEBP"]) as image:
            if image.width * image.height <= MAX_PIXELS:
                image.draft(None, (1, 1))
                image.load()
                return _SUFFIXES[image.format or ""]
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        pass
    except (OSError, SyntaxError, ValueError):
        raise ValueError(_UNREADABLE) from None
    raise ValueError(_TOO_MANY_PIXELS)


def _parse_svg(content: bytes) -> ElementTree.Element:
    """Exports carry it to where no header protects whoever opens it, so it may hold no script."""
    try:
        events = list(ElementTree.iterparse(BytesIO(content), events=["start", "pi"]))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise ValueError(f"is not valid SVG: {error}. Save it again.") from None
    root: ElementTree.Element = next(node for event, node in events if event == "start")
    if root.tag != _SVG:
        raise ValueError('no browser would draw. Start it <svg xmlns="http://www.w3.org/2000/svg".')
    for event, node in events:
        if _is_active(node) if event == "start" else node.text.startswith("xml-stylesheet"):
            raise ValueError("could run a script. Save it as plain SVG, without one, or as PNG.")
        link = next((to for name, to in node.items() if _local(name) == "href"), "#")
        if event == "start" and _local(node.tag) != "a" and not link.startswith(("#", "data:")):
            raise ValueError(f"needs another file, {link[:80]!r}. Embed that, or save it as PNG.")
    return root


def _is_active(node: ElementTree.Element) -> bool:
    return _local(node.tag) in _ACTIVE_TAGS or any(
        re.fullmatch("on[a-z]+", name.lower()) or "javascript:" in "".join(value.lower().split())
        for name, value in node.items()
    )


def _local(name: str) -> str:
    return name.rpartition("}")[2].lower()


def _width(svg: ElementTree.Element) -> int | None:
    """Without one, a browser gives the picture whatever room its parent has, which may be none."""
    if not svg.get("width", "%").endswith("%"):
        return None
    try:
        return max(1, round(float(svg.get("viewBox", "").replace(",", " ").split()[2])))
    except (IndexError, ValueError, OverflowError):
        raise ValueError("has no size. Give its <svg> a viewBox, or a width and height.") from None
