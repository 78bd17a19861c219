"""The state of a run, and how much of it the browser is told."""

import hashlib
import secrets
from dataclasses import dataclass

from sqlalchemy import Connection

from hunchlab.experiments.languages.money import payable_cents
from hunchlab.experiments.timeline import Trial
from hunchlab.webapp.participant.context import Context
from hunchlab.webapp.participant.ownership import may_withdraw, receipt_key
from hunchlab.webapp.participant.receipt import outcome_of, read_receipt
from hunchlab.webapp.payments.ledger import has_resumed
from hunchlab.webapp.protocol import Exit, Receipt, Run
from hunchlab.webapp.recruiters.interface import Entry
from hunchlab.webapp.signing import Token
from hunchlab.webapp.store.participants import Participant, assigned_trials, stored_trials
from hunchlab.webapp.studies.versions import StudyVersion

# No vowels, so no words, and nothing that a spreadsheet would read as a number.
_LETTERS = "BCDFGHJKMNPQRSTVWXZ"


@dataclass(frozen=True)
class RunState:
    participant: Participant
    served: StudyVersion
    timeline: list[Trial]  # Empty unless they are at the trials.
    stored: list[int]
    receipt: Receipt | None
    token: Token  # For the tab that asked, which need not own the run.
    is_returning: bool  # Their page may hold a newer version than the one that they began.
    is_resumed: bool  # Whether they finished after their recruiter was sent the pay for stopping.


def read_state(
    context: Context,
    db: Connection,
    participant: Participant,
    token: Token,
    *,
    is_returning: bool = False,
    stored: list[int] | None = None,
    timeline: list[Trial] | None = None,
) -> RunState:
    """The numbers of the `stored` trials, and the `timeline`, each save a query if known."""
    served = context.catalog.version(db, participant.study, participant.version)
    if stored is None:
        stored = [] if participant.stage == "check" else stored_trials(db, participant)
    if participant.stage != "trials":
        timeline = []
    elif timeline is None:
        timeline = assigned_trials(db, participant)
    study = served.study
    receipt = read_receipt(db, participant, study)
    is_resumed = False
    if receipt and study.pay.stopped_cents and has_resumed(db, study.name, participant.identity):
        amount = study.lexicon.money(study.pay.stopped_cents, study.pay.currency)
        receipt.notes.insert(0, study.lexicon.word("receipt_resumed", amount=amount))
        is_resumed = True
    return RunState(participant, served, timeline, stored, receipt, token, is_returning, is_resumed)


def describe(context: Context, state: RunState) -> Run:
    """The reply to the browser. Call it once the transaction has ended."""
    participant = state.participant
    bonus_cents = payable_cents(participant.bonus_cents, state.served.study.pay.currency)
    reveal = participant.kind != "person"
    return Run(
        token=context.signatures.sign_token(state.token),
        key=storage_key(participant.study, participant.identity),
        stage=participant.stage,
        attempts_used=participant.check_attempts,
        may_withdraw=may_withdraw(participant, state.token),
        receipt_key=receipt_key(participant),
        study=state.served.view if state.is_returning else None,
        blocks=state.served.show_blocks(state.timeline, participant.slot, reveal=reveal)
        if state.timeline
        else [],
        stored=state.stored,
        begun=None if participant.begun in state.stored else participant.begun,
        bonus_cents=0 if state.token.is_guest else bonus_cents,
        receipt=state.receipt,
        debrief=state.served.debrief if participant.stage == "finished" else [],
        exit=_exit(context, state),
    )


def storage_key(study: str, identity: str) -> str:
    return hashlib.sha256(f"{study}/{identity}".encode()).hexdigest()[:16]


def random_letters(count: int) -> str:
    number = secrets.randbelow(len(_LETTERS) ** count)
    return "".join(_LETTERS[number // len(_LETTERS) ** i % len(_LETTERS)] for i in range(count))


def _exit(context: Context, state: RunState) -> Exit | None:
    participant = state.participant
    if (outcome := outcome_of(participant)) is None:
        return None
    if participant.kind != "person":
        return Exit()
    if state.is_resumed:
        # The recruiter's code would claim the whole base pay, of which they have had a part.
        return Exit()
    # The recruiter's settings may have been fixed since this person began.
    study = (context.catalog.current(participant.study) or state.served).study
    if study.recruitment.service != participant.recruiter:
        study = state.served.study
    entry = Entry(participant.recruiter_id, participant.recruiter_details)
    return context.recruiters[participant.recruiter].exit(
        study, entry, outcome, participant.completion_code
    )
