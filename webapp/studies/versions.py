"""One version of a study, with the parts of it that a browser is allowed to see."""

import re
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any

from hunchlab.experiments.loading import dump_study
from hunchlab.experiments.questions import Question
from hunchlab.experiments.schema.recruitment import Service
from hunchlab.experiments.study import Study
from hunchlab.experiments.timeline import Trial, make_timeline
from hunchlab.webapp.protocol import CheckQuestion, Design, StudyView, TrialView

# A trial as stored with its participant: item, condition, digits and probe.
StoredTrial = list[Any]

_UNPAID = "You will get no payment, bonus or credit for this study."
_WAYS_OUT: dict[Service, str] = {
    "link": "You may close this page.",
    "prolific": "Please go back to Prolific and return your submission.",
    "mturk": "Please return the HIT on MTurk.",
    "connect": "Please go back to Connect and return the project.",
    "sona": "Please go back to Sona and cancel your sign-up.",
}


@dataclass(frozen=True, eq=False)
class StudyVersion:
    """`version` is the hash as first stored, which a later release might compute differently."""

    version: str
    study: Study

    @property
    def name(self) -> str:
        return self.study.name

    def draw_timeline(
        self, slot: int, rng: Random, condition: str | None = None
    ) -> list[StoredTrial]:
        """The paid trials of `slot`. They are stored, so no later change can reorder them.

        A preview may ask for all of them in one `condition`.
        """
        return [
            [trial.question.item, condition or trial.question.condition, trial.digits, trial.probe]
            for trial in make_timeline(self.study, slot, seed=self.version, rng=rng)
            if not trial.is_practice
        ]

    def trial(self, timeline: list[StoredTrial], number: int) -> Trial:
        item, condition, digits, probe = timeline[number - 1]
        return Trial(number, self._questions[item, condition], tuple(digits), probe)

    def show_trial(self, trial: Trial, design: Design | None = None) -> TrialView:
        load = self.study.digit_load
        return TrialView(
            trial=trial.trial,
            cue=trial.question.cue_text,
            question=trial.question.text,
            deadline_ms=self.study.trial.deadline_ms,
            digits=list(trial.digits),
            digit_ms=load.digit_ms if load else None,
            probe=trial.probe,
            design=design,
        )

    @cached_property
    def view(self) -> StudyView:
        study = self.study
        first = make_timeline(study, 0, seed=self.version, rng=Random(self.version))[0]
        return StudyView(
            version=self.version,
            title=study.title,
            contact=study.text.contact,
            consent=_paragraphs(study.pages.consent),
            instructions=_paragraphs(study.pages.instructions),
            if_unfinished=f"{_UNPAID} {_WAYS_OUT[study.recruitment.service]}",
            check=[
                CheckQuestion(question=question.question, options=question.options)
                for question in study.comprehension.questions
            ],
            check_attempts=study.comprehension.attempts,
            cue_intro=study.trial.cue_intro or "",
            scale_low=study.scale.low_label,
            scale_high=study.scale.high_label,
            practice=self.show_trial(first) if first.is_practice else None,
            survey=study.questionnaire,
            n_trials=study.n_trials,
            currency=study.pay.currency,
        )

    @cached_property
    def debrief(self) -> list[str]:
        return _paragraphs(self.study.pages.debrief)

    @cached_property
    def check_answers(self) -> list[int]:
        return [q.options.index(q.answer) for q in self.study.comprehension.questions]

    @cached_property
    def file_for_bots(self) -> str:
        """Anyone can enter as a bot, so this has no check answers and no completion codes."""
        return dump_study(self.study.revised(comprehension={}, recruitment={}, analysis={}))

    @cached_property
    def _questions(self) -> dict[tuple[str, str], Question]:
        return {(question.item, question.condition): question for question in self.study.questions}


def _paragraphs(text: str) -> list[str]:
    return re.split(r"\n\s*\n", text)
