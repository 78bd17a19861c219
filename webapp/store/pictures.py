"""Pictures by the hash of their content, shared by every version that shows them."""

from pathlib import Path

from sqlalchemy import Connection, select

from hunchlab.experiments.pictures import reread_picture
from hunchlab.experiments.study import Study
from hunchlab.webapp.store.database import Store, insert_if_new
from hunchlab.webapp.store.schema import pictures


def store_pictures(store: Store, study: Study, folder: Path) -> None:
    """Add those that are new. Each has its own commit, so that no answer waits long to be saved."""
    with store.reading() as db:
        stored = set(db.scalars(select(pictures.c.file)))
    for path, picture in study.pictures.items():
        if picture.file not in stored:
            content = reread_picture(path, folder, study.pictures)
            with store.writing() as db:
                insert_if_new(db, pictures, file=picture.file, content=content)


def picture_content(db: Connection, file: str) -> bytes:
    """Raises `NoResultFound` if no version has shown it."""
    content: bytes = db.scalars(select(pictures.c.content).where(pictures.c.file == file)).one()
    return content
