"""What a participant is told of their answers in practice: the one way that a key reaches them."""

from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import Any

from sqlalchemy import Connection

from hunchlab.experiments.keys import key_of
from hunchlab.experiments.markup import words
from hunchlab.experiments.responses.question import Question
from hunchlab.experiments.scoring import Answer, score
from hunchlab.experiments.timeline import Cell, Trial
from hunchlab.webapp.errors import Refusal
from hunchlab.webapp.protocol import Feedback, Practising
from hunchlab.webapp.store.participants import Participant, assigned_trials, stored_trials
from hunchlab.webapp.studies.versions import StudyVersion


def give_feedback(
    db: Connection, served: StudyVersion, participant: Participant, body: Practising
) -> Feedback:
    """A line for each keyed question that was answered, or whose time ran out."""
    trial = _reached_trial(db, served, participant, body)
    try:
        return Feedback(lines=list(feedback_lines(served, trial, body.answers)))
    except ValueError:
        raise Refusal("malformed", "This is an answer that its question cannot give.") from None


def _reached_trial(
    db: Connection, served: StudyVersion, participant: Participant, body: Practising
) -> Trial:
    blocks = served.route(participant.slot).blocks
    block = next((b for b in blocks if b.name == body.block and b.practice), None)
    practice = served.practice_trials(block, participant.slot) if block else []
    if body.trial > len(practice):
        raise Refusal("malformed", "This run has no such practice trial.")
    earlier = {other.name for other in takewhile(lambda other: other is not block, blocks)}
    assigned = enumerate(assigned_trials(db, participant), start=1)
    if {n for n, trial in assigned if trial.block in earlier} - {*stored_trials(db, participant)}:
        raise Refusal("wrong_stage")
    return practice[body.trial - 1]


def feedback_lines(
    served: StudyVersion, trial: Trial, answers: Mapping[str, Answer]
) -> Iterator[str]:
    cell = served.study.timeline.cell(trial)
    n_asked = sum(question.is_answered for question in cell.block.questions)
    for question in (q for q in cell.block.keyed if q.name in answers):
        key = key_of(question, cell)
        marked = score(question, answers[question.name], trial.shown, key)
        if "value" in marked or "timed_out" in marked:
            verdict = _verdict(served, question, marked, _key_text(served, question, key, cell))
            asked = words(served.presenter.text(question.text, cell.fields))
            yield f"{asked} {verdict}" if n_asked > 1 else verdict


def _verdict(served: StudyVersion, question: Question, marked: dict[str, Any], key: str) -> str:
    word = served.study.lexicon.word
    if question.rule != "exact":
        return word("feedback_scored", points=round(100 * marked.get("accuracy", 0), 2), key=key)
    return word("feedback_right") if marked.get("correct") else word("feedback_key", key=key)


def _key_text(served: StudyVersion, question: Question, key: Any, cell: Cell) -> str:
    if question.scale:
        return served.study.lexicon.write(key)
    return words(served.presenter.text(question.key_text(key), cell.fields))
