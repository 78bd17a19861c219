"""The studies being served: each file as it is now, and every version that someone began."""

import logging
import threading
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, Row, select, update

from hunchlab.errors import HunchlabError
from hunchlab.experiments.languages.lexicon import Lexicon
from hunchlab.experiments.loading import (
    dump_study,
    load_study,
    parse_study,
    source_files,
    workspace_studies,
)
from hunchlab.experiments.services.registry import SERVICES
from hunchlab.experiments.study import Study
from hunchlab.webapp.errors import DATABASE_FAILURES, Refusal
from hunchlab.webapp.store.copies import now_ms
from hunchlab.webapp.store.database import Store, insert_if_new
from hunchlab.webapp.store.pictures import store_pictures
from hunchlab.webapp.store.schema import study_versions
from hunchlab.webapp.studies.versions import StudyVersion
from hunchlab.webapp.workspace import Workspace

log = logging.getLogger(__name__)

# For each file that a study is read from: its size and time of change, or None if it is missing.
Stamps = dict[Path, tuple[int, int] | None]


@dataclass(frozen=True)
class _Reading:
    stamps: Stamps
    served: StudyVersion | None  # The last that was valid.
    fault: str | None


class Catalog:
    """Follows edits to the study files. A broken edit leaves the last good version in service."""

    def __init__(self, workspace: Workspace, store: Store) -> None:
        self._workspace = workspace
        self._store = store
        self._readings: dict[str, _Reading] = {}
        self._versions: dict[tuple[str, str], StudyVersion] = {}
        self._loading = threading.Lock()

    def names(self) -> list[str]:
        return list(workspace_studies(self._workspace.folder))

    def load_all(self) -> None:
        """Read every study of the workspace. Unlike `current`, this raises a file's faults."""
        for name in self.names():
            self._load(name)

    def current(self, name: str) -> StudyVersion | None:
        """What a new arrival gets. It may write, so call it outside any transaction."""
        reading = self._readings.get(name)
        if reading is None or _has_changed(reading.stamps):
            with self._loading:
                reading = self._refresh(name)
        return reading.served if reading else None

    def lexicon(self, name: str) -> Lexicon | None:
        """The words of a study, if it can be read. This never raises, since it words refusals."""
        with suppress(*DATABASE_FAILURES):
            if name and (served := self.current(name)):
                return served.study.lexicon
        return None

    def fault(self, name: str) -> str | None:
        """What was wrong with the study's file when `current` last read it."""
        reading = self._readings.get(name)
        return reading.fault if reading else None

    def version(self, db: Connection, name: str, version: str) -> StudyVersion:
        """A version that this or any other server process has served."""
        if (name, version) not in self._versions:
            stored = study_versions.c
            text = db.scalar(
                select(stored.toml).where(stored.study == name, stored.version == version)
            )
            if text is None:
                raise Refusal("bad_token")
            self._cache(version, parse_study(text))
        return self._versions[name, version]

    def last_served(self, name: str) -> StudyVersion | None:
        """The study as any server last read it, for when its file is broken or gone."""
        if not name.isprintable():  # It comes from a link, and PostgreSQL fails on a NUL.
            return None
        last = self._last_stored(name)
        return self._cache(last.version, parse_study(last.toml)) if last else None

    def _cache(self, version: str, study: Study) -> StudyVersion:
        served = self._versions[study.name, version] = StudyVersion(version, study)
        return served

    def _last_stored(self, name: str) -> Row[str, str] | None:
        stored = study_versions.c
        query = select(stored.version, stored.toml).where(stored.study == name)
        with self._store.reading() as db:
            return db.execute(query.order_by(stored.loaded_at.desc()).limit(1)).first()

    def _refresh(self, name: str) -> _Reading | None:
        path = workspace_studies(self._workspace.folder).get(name)
        if path is None:
            self._readings.pop(name, None)
            return None
        before = self._readings.get(name)
        if before and not _has_changed(before.stamps):
            return before
        # Stamped first, so that an edit made during the reading is noticed next time.
        stamps = {source: _stamp(source) for source in source_files(path)}
        fault = None
        try:
            served: StudyVersion | None = self._load(name)
        except (HunchlabError, OSError) as error:
            fault = str(error)
            served = before.served if before else self.last_served(name)
            state = f"Version {served.version} is still served" if served else "It is not served"
            log.error("%s\n%s until the file is fixed.", error, state)
        self._readings[name] = _Reading(stamps, served, fault)
        return self._readings[name]

    def _load(self, name: str) -> StudyVersion:
        study = load_study(name, self._workspace.folder)
        if last := self._last_stored(name):
            study = _with_earlier_services(study, last.toml)
        if study.pictures:
            store_pictures(self._store, study, self._workspace.studies_folder)
        key = {"study": name, "version": study.version}
        row = {"toml": dump_study(study), "loaded_at": now_ms()}
        with self._store.writing() as db:
            if not insert_if_new(db, study_versions, **key, **row):
                # The recruiter's settings can change without making a new version.
                db.execute(update(study_versions).filter_by(**key).values(row))
        return self._cache(study.version, study)


def _with_earlier_services(study: Study, earlier_toml: str) -> Study:
    """The study with the settings of any service that it has left, whose people still need them."""
    written = study.recruitment.model_dump(exclude_defaults=True)
    earlier = {
        service: settings
        for service, settings in tomllib.loads(earlier_toml).get("recruitment", {}).items()
        if service in SERVICES and service not in (study.recruitment.service, *written)
    }
    return study.revised(recruitment=written | earlier) if earlier else study


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns


def _has_changed(stamps: Stamps) -> bool:
    return any(_stamp(path) != stamp for path, stamp in stamps.items())
