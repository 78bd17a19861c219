"""Fill a database quickly, and see all that it holds, row by row or byte by byte."""

import subprocess
import sys

from sqlalchemy import Text, cast, func, insert, select

from hunchlab.webapp.store.migrate import open_store
from hunchlab.webapp.store.schema import metadata, participants, trials
from hunchlab.webapp.workspace import DATABASE_FILE


def all_rows(workspace):
    """Each table's rows, in an order that no database's collation affects."""
    with open_store(workspace) as store, store.reading() as db:
        return {
            name: sorted(db.execute(select(table)).all(), key=repr)
            for name, table in metadata.tables.items()
        }


def sqlite_bytes(workspace):
    """The SQLite file and its journals, in lower case."""
    # Closing one of these files would drop every lock that SQLite holds in this process.
    script = (
        "import sys\nfor path in sys.argv[1:]: sys.stdout.buffer.write(open(path, 'rb').read())"
    )
    paths = sorted(workspace.folder.glob(f"{DATABASE_FILE}*"))
    return subprocess.check_output([sys.executable, "-IS", "-c", script, *paths]).lower()


def multiply(store, total):
    """Copy the participants and their trials, under new IDs, until there are `total` of them."""
    person = participants.c
    with store.writing() as db:
        while (count := db.scalar(select(func.max(person.id)))) < total:
            number = person.id + count
            suffix = cast(number + 10_000_000, Text)
            renamed = {name: f"{name[:4]}-" + suffix for name in ("participant", "identity")}
            renamed |= {"id": number, "recruiter_id": "student-" + suffix}
            renamed |= {"comments": person.comments + " " + suffix}
            moved = {"participant_id": trials.c.participant_id + count}
            for table, changes in ((participants, renamed), (trials, moved)):
                key = table.primary_key.columns[0]
                copied = select(*(changes.get(c.name, c) for c in table.c))
                originals = key <= min(count, total - count)
                db.execute(insert(table).from_select(table.c.keys(), copied.where(originals)))
