"""Serve studies' pictures from the database, by the hash of their content."""

import re
import threading

from cachetools import LRUCache, cached
from flask import Flask, Response, abort
from sqlalchemy.exc import NoResultFound

from hunchlab.experiments.schema.pictures import FILE_PATTERN, MEDIA_TYPES, PICTURES_FOLDER
from hunchlab.webapp.store.database import Store
from hunchlab.webapp.store.pictures import picture_content

CACHE_BYTES = 32_000_000
_HEADERS = {
    "Cache-Control": "public, max-age=31536000, immutable",
    # An SVG that is opened by itself is a document, and must not act as one of ours.
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; sandbox"
    ),
}


def add_pictures(app: Flask, store: Store) -> None:
    @cached(LRUCache(CACHE_BYTES, getsizeof=len), lock=threading.Lock())
    def content_of(file: str) -> bytes:
        with store.reading() as db:
            try:
                return picture_content(db, file)
            except NoResultFound:
                abort(404)

    @app.get(f"/{PICTURES_FOLDER}/<file>")
    def picture(file: str) -> Response:
        if not re.fullmatch(FILE_PATTERN, file):
            abort(404)
        media_type = MEDIA_TYPES[file.rpartition(".")[2]]
        return Response(
            content_of(file), headers=_HEADERS, content_type=media_type, direct_passthrough=True
        )
