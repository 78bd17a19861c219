"""The steps of an enrolled participant's run. Each is one transaction, and safe to repeat."""

from collections.abc import Sequence
from typing import Any, TypeVar

from sqlalchemy import Connection, bindparam, select, update

from hunchlab.experiments.incentives import earned_cents
from hunchlab.experiments.keys import key_of
from hunchlab.experiments.languages.lexicon import Phrase
from hunchlab.experiments.languages.money import payable_cents
from hunchlab.experiments.scoring import score
from hunchlab.experiments.study import Study
from hunchlab.experiments.timeline import Timeline, Trial
from hunchlab.webapp.data.redaction import MASK
from hunchlab.webapp.data.withdrawal import withdraw_run
from hunchlab.webapp.errors import Refusal
from hunchlab.webapp.participant.context import Context
from hunchlab.webapp.participant.feedback import give_feedback
from hunchlab.webapp.participant.ownership import may_withdraw
from hunchlab.webapp.participant.quality import (
    BROWSER_FLAGS,
    claimed_ms,
    run_flags,
    signs_of_a_program,
)
from hunchlab.webapp.participant.replies import RunState, read_state
from hunchlab.webapp.participant.settlement import (
    own_code,
    pay_by_key,
    pay_finished,
    pay_unfinished,
)
from hunchlab.webapp.protocol import (
    Activity,
    Checking,
    Feedback,
    Practising,
    Response,
    Saved,
    Saving,
    Signed,
)
from hunchlab.webapp.signing import Token
from hunchlab.webapp.store.database import insert_if_new
from hunchlab.webapp.store.history import recording
from hunchlab.webapp.store.participants import (
    Participant,
    assigned_trial,
    change_participant,
    lock_by_pseudonym,
    lock_with_timeline,
)
from hunchlab.webapp.store.prepared import change, fetch
from hunchlab.webapp.store.schema import trials
from hunchlab.webapp.store.slots import keep_slot, release_slot

T = TypeVar("T")

_OWN = trials.c.participant_id == bindparam("row")
_ANSWERS = select(*trials.c["trial", "answers"]).where(_OWN)
_EARLIER = _ANSWERS.where(trials.c.trial == bindparam("number"))
_COUNTS = tuple(Activity.model_fields)
_RUN = _ANSWERS.add_columns(*trials.c[_COUNTS]).order_by(trials.c.trial)
_EXTEND = update(trials).where(_OWN, trials.c.trial == bindparam("number"))


def check(context: Context, body: Checking) -> RunState:
    """Mark one attempt at the comprehension check. A repeated attempt is not counted again."""
    token = _authorise(context, body)
    with context.store.writing() as db:
        participant, timeline = _found(lock_with_timeline(db, token.participant))
        _require_newest_tab(participant, token)
        if participant.stage == "check" and body.attempt > participant.check_attempts:
            participant = _mark(context, db, participant, body.answers)
            return read_state(context, db, participant, token, stored=[], timeline=timeline)
        return read_state(context, db, participant, token)


def save(context: Context, body: Saving) -> Saved:
    """Score and store each response whose trial has none yet, or that only adds answers."""
    token = _authorise(context, body)
    is_single = len(body.responses) == 1 and not body.begun and not context.store.is_sqlite
    if is_single and (saved := _save_single(context, token, body.responses[0])):
        return saved
    with context.store.writing() as db:
        participant = _found(lock_by_pseudonym(db, token.participant))
        _require_trials(participant)
        study = context.catalog.version(db, participant.study, participant.version).study
        if participant.stage == "trials":
            participant = _store(context, db, study, participant, body)
    return _saved(study, token, participant.bonus_cents, participant.tab)


def feedback(context: Context, body: Practising) -> Feedback:
    """Mark the answers in a practice trial. Nothing is stored."""
    token = _authorise(context, body)
    with context.store.writing() as db:
        participant = _found(lock_by_pseudonym(db, token.participant))
        _require_trials(participant)
        _require_newest_tab(participant, token)
        served = context.catalog.version(db, participant.study, participant.version)
        return give_feedback(db, served, participant, body)


def finish(context: Context, body: Signed) -> RunState:
    """End the run and fix its pay, but only if every trial is stored."""
    token = _authorise(context, body)
    with context.store.writing() as db:
        participant, timeline = _found(lock_with_timeline(db, token.participant))
        _require_trials(participant)
        _require_newest_tab(participant, token)
        if participant.stage == "trials":
            rows = fetch(db, _RUN, {"row": participant.id})
            participant = _complete(context, db, participant, timeline, rows)
            return read_state(context, db, participant, token, stored=[row[0] for row in rows])
        return read_state(context, db, participant, token)


def withdraw(context: Context, body: Signed) -> RunState:
    """Delete the participant's answers. Their ID and earnings stay, so that they can be paid."""
    token = _authorise(context, body)
    with (
        recording(context.store, context.workspace.folder, "withdrawal"),
        context.store.writing() as db,
    ):
        participant = _found(lock_by_pseudonym(db, token.participant))
        if not may_withdraw(participant, token):
            is_gone = participant.stage == "withdrawn"
            raise Refusal("gone") if is_gone else Refusal("stale_tab", Phrase("not_deleted"))
        participant = withdraw_run(db, change_participant(db, participant, tab=token.tab))
        return read_state(context, db, participant, token)


def _authorise(context: Context, body: Signed) -> Token:
    token = context.signatures.read_token(body.token)
    context.run_limit.count(token.participant)
    return token


def _found(run: T | None) -> T:
    if run is None:
        raise Refusal("gone")
    return run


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
        cents = served.study.pay.screened_out_cents
        participant = pay_unfinished(db, participant, "screened_out", cents, now=now)
    return change_participant(db, participant, **changes)


def _save_single(context: Context, token: Token, response: Response) -> Saved | None:
    """None, with nothing changed, unless all there is to do is to add a trial and its bonus."""
    with context.store.autocommitting() as db:
        if (found := context.single_trials.find(db, token.participant, response.trial)) is None:
            return None
        taker, trial = found
        study = context.catalog.version(db, taker.study, taker.version).study
        if study.pay.stopped_cents and not taker.base_cents:
            return None
        row = _identified(taker.id, trial, response, context.clock.run_time(taker))
        row |= _scored(study, trial, response)
        after = context.single_trials.add(db, taker, row, now=context.now())
    return _saved(study, token, *after) if after else None


def _saved(study: Study, token: Token, bonus_cents: int, tab: str) -> Saved:
    return Saved(bonus_cents=payable_cents(bonus_cents, study.pay.currency), stale=tab != token.tab)


def _store(
    context: Context, db: Connection, study: Study, participant: Participant, body: Saving
) -> Participant:
    now, bonus_cents = context.clock.run_time(participant), participant.bonus_cents
    for response in body.responses:
        trial = _assigned(db, participant, response.trial)
        scored = _scored(study, trial, response)
        answers = scored["answers"]
        if insert_if_new(db, trials, **_identified(participant.id, trial, response, now), **scored):
            bonus_cents += scored["bonus_cents"]
            continue
        key = {"row": participant.id, "number": response.trial}
        [(_, earlier)] = fetch(db, _EARLIER, key)
        if _goes_on_from(earlier, answers):
            change(db, _EXTEND, key | scored | {"answers": answers | earlier})
            bonus_cents += earned_cents(answers) - earned_cents(earlier)
    if body.responses:
        participant = pay_unfinished(db, participant, "stopped", study.pay.stopped_cents, now=now)
    begun = participant.begun
    if body.begun and body.begun > (begun or 0):
        _assigned(db, participant, body.begun)
        begun = body.begun
    return change_participant(
        db, participant, bonus_cents=bonus_cents, begun=begun, last_seen_at=context.now()
    )


def _identified(participant_id: int, trial: Trial, response: Response, now: int) -> dict[str, Any]:
    """The columns of a trial's row that its first save fixes."""
    key = {"participant_id": participant_id, "trial": response.trial}
    return {**key, "received_at": now, **trial._asdict()}


def _scored(study: Study, trial: Trial, response: Response) -> dict[str, Any]:
    answers = _score(study.timeline, trial, response)
    return {
        "answers": answers,
        "bonus_cents": earned_cents(answers),
        "flags": " ".join(flag for flag in BROWSER_FLAGS if flag in response.flags),
        "frame_ms": response.frame_ms,
        "onset_method": response.onset_method,
        **{name: getattr(response.activity, name, None) for name in _COUNTS},
    }


def _goes_on_from(earlier: dict[str, Any], answers: dict[str, Any]) -> bool:
    """The same earlier answers, to the millisecond, tell this browser's trial from another's.

    An erasure may have masked an ID in what was typed, and the browser still has the ID.
    """
    return earlier.keys() < answers.keys() and all(
        stored.keys() == answers[name].keys()
        and all(value == answers[name][key] or MASK in str(value) for key, value in stored.items())
        for name, stored in earlier.items()
    )


def _assigned(db: Connection, participant: Participant, number: int) -> Trial:
    if trial := assigned_trial(db, participant, number):
        return trial
    raise Refusal("malformed", "This run has no trial with that number.")


def _score(timeline: Timeline, trial: Trial, response: Response) -> dict[str, dict[str, Any]]:
    block = timeline.blocks[trial.block]
    questions = {question.name: question for question in block.questions}
    keys = {question.name: key_of(question, timeline.cell(trial)) for question in block.keyed}
    try:
        return {
            name: score(questions[name], answer, trial.shown, keys.get(name))
            for name, answer in response.answers.items()
        }
    except (KeyError, ValueError):
        problem = f"Trial {response.trial} has an answer that its questions cannot give."
        raise Refusal("malformed", problem) from None


def _activity(counts: Sequence[Any]) -> Activity | None:
    return None if None in counts else Activity(**dict(zip(_COUNTS, counts, strict=True)))


def _complete(
    context: Context,
    db: Connection,
    participant: Participant,
    timeline: list[Trial],
    rows: Sequence[Sequence[Any]],
) -> Participant:
    stored = {row[0]: row[1] for row in rows}
    assigned = dict(enumerate(timeline, start=1))
    if missing := [number for number in assigned if number not in stored]:
        raise Refusal("missing_trials", missing=missing)
    study = context.catalog.version(db, participant.study, participant.version).study
    run = [(study.timeline.blocks[trial.block], stored[n]) for n, trial in assigned.items()]
    finished_at, elapsed_ms = context.clock.time_finish(participant, claimed_ms(run))
    if participant.kind == "bot":
        elapsed_ms = None  # Its times are simulated, so there is no clock to hold them against.
    flags = run_flags(run, study.main_question.name, elapsed_ms=elapsed_ms)
    flags += signs_of_a_program(run, [_activity(row[2:]) for row in rows])
    bonus_cents = participant.bonus_cents + pay_by_key(db, participant, run, study.pay.currency)
    keep_slot(db, participant.id)
    finished = change_participant(
        db,
        participant,
        stage="finished",
        base_cents=study.pay.base_cents,
        bonus_cents=payable_cents(bonus_cents, study.pay.currency),
        completion_code=own_code(participant),
        flags=" ".join(flags),
        finished_at=finished_at,
        last_seen_at=context.now(),
    )
    return pay_finished(db, finished, now=finished_at)
