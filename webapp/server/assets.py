"""Static files and pages, compressed for the wire."""

import gzip
import hashlib
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePath

from flask import Flask, Response, abort, request

# Python's own table comes from the registry on Windows, where scripts can be "text/plain".
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_PAGE_ROOTS = {".js": "runtime/main.js", ".css": "css/trial.css"}
# Only comments that start a line, which cannot be inside an ordinary string or a pattern.
_COMMENT = re.compile(rb"^ *(//[^\n]*|/\*.*?\*/)", re.MULTILINE | re.DOTALL)
_IMPORT = re.compile(r'^(?:import|export|}).* "(\.[^"]+)";$', re.MULTILINE)


@dataclass(frozen=True)
class Asset:
    media_type: str
    plain: bytes
    compressed: bytes
    etag: str
    imports: list[str]


def add_static_files(app: Flask) -> None:
    """Serve the package's static folder from memory, at `/static`."""
    assets = dict(_read_folder(files("hunchlab") / "static", ""))
    app.jinja_env.globals["page_files"] = partial(_page_files, assets)

    @app.get("/static/<path:filename>")
    def static(filename: str) -> Response:
        asset = assets.get(filename) or abort(404)
        if request.if_none_match.contains_weak(asset.etag):
            response = Response(status=304)
        else:
            response = _encoded(asset.plain, asset.compressed, asset.media_type)
        response.set_etag(asset.etag, weak=True)
        response.headers["Cache-Control"] = "no-cache"
        return response


def html_response(html: str) -> Response:
    plain = html.encode()
    return _encoded(plain, gzip.compress(plain, compresslevel=4), "text/html")


def _page_files(assets: Mapping[str, Asset], types: Sequence[str], suffix: str) -> list[str]:
    """The styles or modules of a study with these response types, and all that they import."""
    own = (f"responses/{name}{suffix}" for name in types)
    paths = [_PAGE_ROOTS[suffix], *(path for path in own if path in assets)]
    for path in paths:
        paths += [other for other in assets[path].imports if other not in paths]
    return paths


def _encoded(plain: bytes, compressed: bytes, media_type: str) -> Response:
    content, headers = plain, [("Vary", "Accept-Encoding")]
    if request.accept_encodings["gzip"]:
        content = compressed
        headers.append(("Content-Encoding", "gzip"))
    # Passed through, the body reaches Granian as a list, which it sends in one piece.
    return Response(content, headers=headers, mimetype=media_type, direct_passthrough=True)


def _without_comments(source: bytes) -> bytes:
    """A fifth less to send. Each line keeps its number, for the browser's error messages."""
    return _COMMENT.sub(lambda comment: b"\n" * comment[0].count(b"\n"), source)


def _read_folder(folder: Traversable, prefix: str) -> Iterator[tuple[str, Asset]]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _read_folder(entry, f"{prefix}{entry.name}/")
        elif media_type := _MEDIA_TYPES.get(PurePath(entry.name).suffix):
            plain = _without_comments(entry.read_bytes())
            etag = hashlib.sha256(plain).hexdigest()[:16]
            imports = [
                posixpath.normpath(prefix + path) for path in _IMPORT.findall(plain.decode())
            ]
            yield prefix + entry.name, Asset(media_type, plain, gzip.compress(plain), etag, imports)
