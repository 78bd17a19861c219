"""Delete the answers of someone who withdraws."""

from sqlalchemy import Connection, delete

from hunchlab.webapp.store.participants import Participant, change_participant
from hunchlab.webapp.store.schema import trials
from hunchlab.webapp.store.scrub import note_deletion
from hunchlab.webapp.store.slots import release_slot


def withdraw_run(db: Connection, participant: Participant) -> Participant:
    """The participant afterwards. Their ID and earnings stay, so that they can be paid."""
    db.execute(delete(trials).where(trials.c.participant_id == participant.id))
    release_slot(db, participant.id)
    if participant.kind == "person" and participant.stage != "withdrawn":
        note_deletion(db)
    return change_participant(db, participant, stage="withdrawn", timeline=[], flags="", begun=None)
