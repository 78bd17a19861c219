"""The steps of an enrolled participant's run. Each is one transaction, and safe to repeat."""

from dataclasses import fields
from typing import Any

from sqlalchemy import Connection, bindparam, delete, select

from hunchlab.experiments.scoring import score
from hunchlab.experiments.study import Study
from hunchlab.experiments.timeline import Trial
from hunchlab.webapp.payments.ledger import record_debt
from hunchlab.webapp.protocol import Checking, Ending, Response, Saved, Saving, Signed
from hunchlab.webapp.quality import BROWSER_FLAGS, Claim, run_flags
from hunchlab.webapp.refusals import Refusal
from hunchlab.webapp.signing import Token
from hunchlab.webapp.site import Site
from hunchlab.webapp.standing import Standing, random_letters, read_standing
from hunchlab.webapp.store.database import insert_if_new
from hunchlab.webapp.store.participants import (
    Participant,
    change_participant,
    lock_by_pseudonym,
)
from hunchlab.webapp.store.prepared import fetch
from hunchlab.webapp.store.schema import trials
from hunchlab.webapp.store.scrub import note_deletion
from hunchlab.webapp.store.slots import keep_slot, release_slot

_CLAIMS = select(trials.c.trial, *(trials.c[field.name] for field in fields(Claim))).where(
    trials.c.participant_id == bindparam("row")
)


def check(site: Site, body: Checking) -> Standing:
    """Mark one attempt at the comprehension check. A repeated attempt is not counted again."""
    token = _authorise(site, body)
    with site.store.writing() as db:
        participant = _lock(db, token)
        if participant.stage == "check":
            _require_newest_tab(participant, token)
            if body.attempt > participant.check_attempts:
                participant = _mark(site, db, participant, body.answers)
        elif participant.stage == "trials":
            _require_newest_tab(participant, token)
        return read_standing(site, db, participant, token.tab)


def save(site: Site, body: Saving) -> Saved:
    """Score and store each response whose trial has none yet."""
    token = _authorise(site, body)
    with site.store.writing() as db:
        participant = _lock(db, token)
        _require_trials(participant)
        numbers = [response.trial for response in body.responses]
        if max([*numbers, body.begun or 0]) > len(participant.timeline):
            raise Refusal("malformed", "This run has no trial with that number.")
        if participant.stage == "trials":
            participant = _store(site, db, participant, body)
    return Saved(bonus_cents=participant.bonus_cents, stale=participant.tab != token.tab)


def finish(site: Site, body: Ending) -> Standing:
    """End the run and fix its pay, but only if every trial is stored."""
    token = _authorise(site, body)
    with site.store.writing() as db:
        participant = _lock(db, token)
        _require_trials(participant)
        if participant.stage == "trials":
            _require_newest_tab(participant, token)
            participant = _complete(site, db, participant, body)
        return read_standing(site, db, participant, token.tab)


def withdraw(site: Site, body: Signed) -> Standing:
    """Delete the participant's answers. Their ID and earnings stay, so that they can be paid."""
    token = _authorise(site, body)
    with site.store.writing() as db:
        participant = _lock(db, token)
        db.execute(delete(trials).where(trials.c.participant_id == participant.id))
        release_slot(db, participant.id)
        if participant.kind == "person" and participant.stage != "withdrawn":
            note_deletion(db)
        cleared = dict.fromkeys(["age", "gender", "comments", "begun"])
        participant = change_participant(
            db, participant, stage="withdrawn", timeline=[], flags="", **cleared
        )
        return read_standing(site, db, participant, token.tab)


def _authorise(site: Site, body: Signed) -> Token:
    token = site.signatures.read_token(body.token)
    site.run_limit.count(token.participant)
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


def _mark(site: Site, db: Connection, participant: Participant, answers: list[int]) -> Participant:
    edition = site.catalog.edition(db, participant.study, participant.version)
    if len(answers) != len(edition.check_answers):
        raise Refusal("malformed", "The check needs one answer to each question.")
    now, attempts = site.now(), participant.check_attempts + 1
    changes: dict[str, Any] = {"check_attempts": attempts, "last_seen_at": now}
    # Bots always pass, since telling them the answers would tell everyone.
    if answers == edition.check_answers or participant.kind == "bot":
        changes |= {"stage": "trials", "started_at": now}
    elif attempts >= edition.study.comprehension.attempts:
        changes |= {"stage": "failed"}
        release_slot(db, participant.id)
    return change_participant(db, participant, **changes)


def _store(site: Site, db: Connection, participant: Participant, body: Saving) -> Participant:
    edition = site.catalog.edition(db, participant.study, participant.version)
    now, bonus_cents = site.now(), participant.bonus_cents
    for response in body.responses:
        trial = edition.trial(participant.timeline, response.trial)
        row = _trial_row(edition.study, trial, response)
        if insert_if_new(db, trials, participant_id=participant.id, received_at=now, **row):
            bonus_cents += row["bonus_cents"]
    begun = max(participant.begun or 0, body.begun or 0) or None
    return change_participant(
        db, participant, bonus_cents=bonus_cents, begun=begun, last_seen_at=now
    )


def _trial_row(study: Study, trial: Trial, response: Response) -> dict[str, Any]:
    outcome = score(
        study,
        trial,
        judgment=None if response.timed_out else response.judgment,
        rt_ms=response.rt_ms,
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
        "rt_ms": None if outcome.timed_out else response.rt_ms,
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


def _complete(site: Site, db: Connection, participant: Participant, body: Ending) -> Participant:
    stored = {
        number: Claim(*claim) for number, *claim in fetch(db, _CLAIMS, {"row": participant.id})
    }
    if missing := [n for n in range(1, len(participant.timeline) + 1) if n not in stored]:
        raise Refusal("missing_trials", missing=missing)
    study, now = site.catalog.edition(db, participant.study, participant.version).study, site.now()
    # A bot's times are simulated, so there is no clock to hold them against.
    elapsed_ms = None if participant.kind == "bot" else now - (participant.started_at or now)
    keep_slot(db, participant.id)
    finished = change_participant(
        db,
        participant,
        stage="finished",
        base_cents=study.pay.base_cents,
        completion_code=random_letters(8) if participant.kind == "person" else None,
        flags=" ".join(run_flags(list(stored.values()), elapsed_ms=elapsed_ms)),
        finished_at=now,
        last_seen_at=now,
        **{field: getattr(body, field) or None for field in study.questionnaire},
    )
    record_debt(db, participant.id)
    return finished
