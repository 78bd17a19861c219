"""Where a workspace's database is. It loads no database library, so any command can ask."""

import os
from pathlib import Path
from typing import TypeGuard

DATABASE_FILE = "hunchlab.db"
SECRET_VARIABLE = "HUNCHLAB_SECRET"


def is_hosted() -> bool:
    """Only our own variable says so: any shell may have a DATABASE_URL or a PORT."""
    return bool(os.environ.get(SECRET_VARIABLE))


def named_database() -> str:
    """The address of the database that the environment names, or else an empty text."""
    hosts_own = os.environ.get("DATABASE_URL", "") if is_hosted() else ""
    return (os.environ.get("HUNCHLAB_DATABASE_URL") or hosts_own).strip()


def database_of(folder: Path) -> str:
    return named_database() or f"sqlite:///{folder.resolve() / DATABASE_FILE}"


def may_be_in_console(study: object, database_url: str) -> TypeGuard[str]:
    """Whether `study` is a name, and there is a database in which to look for it."""
    is_name = isinstance(study, str) and study.isprintable() and not study.lower().endswith(".toml")
    return is_name and not is_absent(database_url)


def is_absent(url: str) -> bool:
    """Whether it names a SQLite file that has not been made."""
    return url.startswith("sqlite:///") and not Path(url.removeprefix("sqlite:///")).exists()
