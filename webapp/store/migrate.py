"""Open a database and bring its tables up to date."""

from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.exc import DBAPIError

from hunchlab.experiments.errors import HunchlabError
from hunchlab.webapp.store.database import Store, take_turn


def open_store(database_url: str) -> Store:
    """The migrated database. Any number of processes may call this together."""
    store = Store(database_url)
    try:
        _migrate(store)
    except DBAPIError as error:
        store.close()
        where = store.engine.url.database if store.is_sqlite else store.engine.url
        raise HunchlabError(f"Cannot open the database {where}: {error.orig}") from None
    except HunchlabError:
        store.close()
        raise
    return store


def _migrate(store: Store) -> None:
    config = Config()
    # The option is interpolated, and a folder's name may hold a percent sign.
    config.set_main_option("script_location", str(files("hunchlab.migrations")).replace("%", "%%"))
    scripts = ScriptDirectory.from_config(config)
    with store.reading() as db:
        revision = MigrationContext.configure(db).get_current_revision()
    if revision == scripts.get_current_head():
        return
    if revision and revision not in {script.revision for script in scripts.walk_revisions()}:
        raise HunchlabError(
            f"The database has format {revision}, from a newer Hunchlab, and was left untouched. "
            "Upgrade Hunchlab to open it."
        )
    with store.writing() as db:
        take_turn(db, "migration")
        config.attributes["connection"] = db
        command.upgrade(config, "head")
