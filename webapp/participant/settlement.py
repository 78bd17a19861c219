"""Pay by key, within the transaction that finishes a run. So it is drawn once, and only then."""

from collections.abc import Sequence
from random import Random, SystemRandom

from sqlalchemy import Connection, bindparam, update

from hunchlab.experiments.incentives import Answered, earned_cents, settle
from hunchlab.webapp.store.participants import Participant
from hunchlab.webapp.store.prepared import change
from hunchlab.webapp.store.schema import trials

_SETTLE = update(trials).where(
    trials.c.participant_id == bindparam("row"), trials.c.trial == bindparam("number")
)


def pay_by_key(
    db: Connection, participant: Participant, run: Sequence[Answered], currency: str
) -> int:
    """Add what the keys pay to the stored trials, and return its sum."""
    # A bot's draws follow from its slot, so that a seeded run of bots can be repeated.
    is_bot = participant.kind == "bot"
    rng = Random(f"{participant.version}/{participant.slot}/pay") if is_bot else SystemRandom()
    added = 0
    for place, answers in settle(run, rng, currency):
        cents = earned_cents(answers)
        key = {"row": participant.id, "number": place + 1}
        change(db, _SETTLE, key | {"answers": answers, "bonus_cents": cents})
        added += cents - earned_cents(run[place][1])
    return added
