"""What a server checks before it takes anyone."""

from sqlalchemy import Connection, select

from hunchlab.errors import HunchlabError
from hunchlab.webapp.signing import Signatures
from hunchlab.webapp.store.database import Store
from hunchlab.webapp.store.schema import participants
from hunchlab.webapp.studies.catalog import Catalog
from hunchlab.webapp.workspace import SECRETS_FILE, Workspace

person = participants.c


def prepare_studies(workspace: Workspace, store: Store) -> list[str]:
    """The names of the studies that will be served.

    A broken study file stops the start only until someone has enrolled. From then on its fault is
    logged, since a server that stayed down would lock out the people in every study.
    """
    with store.reading() as db:
        _require_own_key(db, workspace)
        has_people = db.scalar(select(person.id).where(person.kind == "person").limit(1))
    catalog = Catalog(workspace, store)
    if not has_people:
        catalog.load_all()
    return [name for name in catalog.names() if catalog.current(name)]


def _require_own_key(db: Connection, workspace: Workspace) -> None:
    named = select(participants).where(person.recruiter_id.is_not(None))
    first = db.execute(named.order_by(person.id).limit(1)).first()
    signatures = Signatures(workspace.secrets)
    if first and first.identity != signatures.identity(first.recruiter, first.recruiter_id):
        raise HunchlabError(
            f"The database was filled with other keys than {workspace.folder / SECRETS_FILE} "
            "holds, so its people could take part and be paid again. Put back the file that "
            "belongs to it, or give this workspace a database of its own."
        )
