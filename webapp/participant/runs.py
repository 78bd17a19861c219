"""The steps of an enrolled participant's run. Each is one transaction, and safe to repeat."""

from dataclasses import fields
from typing import Any

from sqlalchemy import Connection, bindparam, select, update

from hunchlab.experiments.scoring import score
from hunchlab.experiments.study import Study
from hunchlab.experiments.timeline import Trial
from hunchlab.webapp.data.withdrawal import withdraw_run
from hunchlab.webapp.errors import Refusal
from hunchlab.webapp.participant.context import Context
from hunchlab.webapp.participant.ownership import may_withdraw
from hunchlab.webapp.participant.quality import BROWSER_FLAGS, Claim, run_flags
from hunchlab.webapp.participant.replies import RunState, random_letters, read_state
from hunchlab.webapp.payments.ledger import record_debt
from hunchlab.webapp.protocol import Checking, Ending, Response, Saved, Saving, Signed
from hunchlab.webapp.signing import Token
from hunchlab.webapp.store.database import insert_if_new
from hunchlab.webapp.store.history import recording
from hunchlab.webapp.store.participants import (
    Participant,
    change_participant,
    lock_by_pseudonym,
)
from hunchlab.webapp.store.prepared import change, fetch
from hunchlab.webapp.store.schema import trials
from hunchlab.webapp.store.slots import keep_slot, release_slot

_CLAIMS = select(trials.c.trial, *(trials.c[field.name] for field in fields(Claim))).where(
    trials.c.participant_id == bindparam("row")
)
# The same judgment and time tell this response from another browser's to the same trial.
_ANSWER_PROBE = update(trials).where(
    trials.c.participant_id == bindparam("row"),
    trials.c.trial == bindparam("number"),
    trials.c.probe_answer.is_(None),
    trials.c.judgment.is_not_distinct_from(bindparam("judged")),
    trials.c.rt_ms.is_not_distinct_from(bindparam("judged_in_ms")),
)
_PROBE_COLUMNS = ("probe_answer", "probe_correct", "probe_rt_ms", "bonus_cents", "flags")
_NOT_THEIRS = (
    "Nothing was deleted, because the study was also open in another tab or browser. "
    "To withdraw, please use that one or contact the researcher."
)


def check(context: Context, body: Checking) -> RunState:
    """Mark one attempt at the comprehension check. A repeated attempt is not counted again."""
    token = _authorise(context, body)
    with context.store.writing() as db:
        participant = _lock(db, token)
        _require_newest_tab(participant, token)
        if participant.stage == "check" and body.attempt > participant.check_attempts:
            participant = _mark(context, db, participant, body.answers)
        return read_state(context, db, participant, token)


def save(context: Context, body: Saving) -> Saved:
    """Score and store each response whose trial has none yet, or lacks only its probe's answer."""
    token = _authorise(context, body)
    with context.store.writing() as db:
        participant = _lock(db, token)
        _require_trials(participant)
        numbers = [response.trial for response in body.responses]
        if max([*numbers, body.begun or 0]) > len(participant.timeline):
            raise Refusal("malformed", "This run has no trial with that number.")
        if participant.stage == "trials":
            participant = _store(context, db, participant, body)
    return Saved(bonus_cents=participant.bonus_cents, stale=participant.tab != token.tab)


def finish(context: Context, body: Ending) -> RunState:
    """End the run and fix its pay, but only if every trial is stored."""
    token = _authorise(context, body)
    with context.store.writing() as db:
        participant = _lock(db, token)
        _require_trials(participant)
        _require_newest_tab(participant, token)
        if participant.stage == "trials":
            participant = _complete(context, db, participant, body)
        return read_state(context, db, participant, token)


def withdraw(context: Context, body: Signed) -> RunState:
    """Delete the participant's answers. Their ID and earnings stay, so that they can be paid."""
    token = _authorise(context, body)
    with (
        recording(context.store, context.workspace.folder, "withdrawal"),
        context.store.writing() as db,
    ):
        participant = _lock(db, token)
        if not may_withdraw(participant, token):
            is_gone = participant.stage == "withdrawn"
            raise Refusal("gone") if is_gone else Refusal("stale_tab", _NOT_THEIRS)
        participant = withdraw_run(db, change_participant(db, participant, tab=token.tab))
        return read_state(context, db, participant, token)


def _authorise(context: Context, body: Signed) -> Token:
    token = context.signatures.read_token(body.token)
    context.run_limit.count(token.participant)
    return token


def _lock(db: Connection, token: Token) -> Participant:
    participant = lock_by_pseudonym(db, token.participant)
    if participant is None:
        raise Refusal("gone")
    return participant


def _require_newest_tab(participant: Participant, token: Token) -> None:
    if participant.tab != token.tab:
        raise Refusal("stale_tab")


def _require_trials(participant: Participant) -> None:
    if participant.stage == "withdrawn":
        raise Refusal("gone")
    if participant.stage in ("check", "failed"):
        raise Refusal("wrong_stage")


def _mark(
    context: Context, db: Connection, participant: Participant, answers: list[int]
) -> Participant:
    served = context.catalog.version(db, participant.study, participant.version)
    if len(answers) != len(served.check_answers):
        raise Refusal("malformed", "The check needs one answer to each question.")
    now, attempts = context.now(), participant.check_attempts + 1
    changes: dict[str, Any] = {"check_attempts": attempts, "last_seen_at": now}
    # Bots always pass, since telling them the answers would tell everyone.
    if answers == served.check_answers or participant.kind == "bot":
        changes |= {"stage": "trials", "started_at": context.clock.run_time(participant)}
    elif attempts >= served.study.comprehension.attempts:
        changes |= {"stage": "failed"}
        release_slot(db, participant.id)
    return change_participant(db, participant, **changes)


def _store(context: Context, db: Connection, participant: Participant, body: Saving) -> Participant:
    served = context.catalog.version(db, participant.study, participant.version)
    now, bonus_cents = context.clock.run_time(participant), participant.bonus_cents
    for response in body.responses:
        trial = served.trial(participant.timeline, response.trial)
        row = _trial_row(served.study, trial, response)
        if insert_if_new(db, trials, participant_id=participant.id, received_at=now, **row):
            bonus_cents += row["bonus_cents"]
        elif _add_probe_answer(db, participant, row) and row["probe_correct"]:
            bonus_cents += served.study.pay.probe_cents
    begun = max(participant.begun or 0, body.begun or 0) or None
    return change_participant(
        db, participant, bonus_cents=bonus_cents, begun=begun, last_seen_at=context.now()
    )


def _add_probe_answer(db: Connection, participant: Participant, row: dict[str, Any]) -> bool:
    """Whether `row` completed a trial that was stored before its probe was answered."""
    if row["probe_answer"] is None:
        return False
    trial = {"row": participant.id, "number": row["trial"]}
    judgment = {"judged": row["judgment"], "judged_in_ms": row["rt_ms"]}
    answer = {column: row[column] for column in _PROBE_COLUMNS}
    return change(db, _ANSWER_PROBE, trial | judgment | answer) > 0


def _trial_row(study: Study, trial: Trial, response: Response) -> dict[str, Any]:
    outcome = score(
        study,
        trial,
        judgment=response.judgment,
        rt_ms=response.rt_ms,
        timed_out=response.timed_out,
        probe_answer=response.probe_answer,
    )
    slider = response.slider_at_timeout if response.judgment is None else response.judgment
    has_probe = trial.probe is not None
    return vars(outcome) | {
        "trial": trial.trial,
        "item": trial.question.item,
        "condition": trial.question.condition,
        "cue_set": trial.question.cue_set,
        "unpacking": trial.question.unpacking,
        "rt_ms": None if outcome.judgment is None else response.rt_ms,
        "slider_at_timeout": slider if outcome.timed_out else None,
        "digits": " ".join(map(str, trial.digits)),
        "probe": trial.probe,
        "probe_answer": response.probe_answer if has_probe else None,
        "probe_rt_ms": response.probe_rt_ms if has_probe else None,
        "digit_ms": " ".join(f"{ms:.1f}" for ms in response.digit_ms),
        "flags": " ".join(flag for flag in BROWSER_FLAGS if getattr(response, flag)),
        "input": response.input,
        "cue_ms": response.cue_ms,
        "question_ms": response.question_ms,
        "frame_ms": response.frame_ms,
    }


def _complete(
    context: Context, db: Connection, participant: Participant, body: Ending
) -> Participant:
    stored = {
        number: Claim(*claim) for number, *claim in fetch(db, _CLAIMS, {"row": participant.id})
    }
    if missing := [n for n in range(1, len(participant.timeline) + 1) if n not in stored]:
        raise Refusal("missing_trials", missing=missing)
    study = context.catalog.version(db, participant.study, participant.version).study
    claimed_ms = sum(claim.duration_ms for claim in stored.values())
    finished_at, elapsed_ms = context.clock.time_finish(participant, claimed_ms)
    if participant.kind == "bot":
        elapsed_ms = None  # Its times are simulated, so there is no clock to hold them against.
    keep_slot(db, participant.id)
    finished = change_participant(
        db,
        participant,
        stage="finished",
        base_cents=study.pay.base_cents,
        completion_code=random_letters(8) if participant.kind == "person" else None,
        flags=" ".join(run_flags(list(stored.values()), elapsed_ms=elapsed_ms)),
        finished_at=finished_at,
        last_seen_at=context.now(),
        **{field: getattr(body, field) or None for field in study.questionnaire},
    )
    record_debt(db, participant.id)
    return finished
