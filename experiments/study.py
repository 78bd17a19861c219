"""The schema of a study file."""

import hashlib
import json
from collections import Counter
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from hunchlab.errors import StudyError
from hunchlab.experiments.diagnostics import explain
from hunchlab.experiments.pages import Pages, fill_pages
from hunchlab.experiments.questions import Question, word_question, word_questions
from hunchlab.experiments.schema.analysis import Plan
from hunchlab.experiments.schema.recruitment import Recruitment
from hunchlab.experiments.schema.simulation import ModelSettings, Simulation
from hunchlab.experiments.section import Line, Name, Problem, Prose, Section, suggest

MAX_ITEMS = 5_000
MAX_TRIALS = 500
# These sections change nothing that a participant sees or earns, so they leave the version alone.
BACKSTAGE = {"analysis", "model", "simulation", "recruitment"}


def _as_text(value: Any) -> Any:
    parts = value if isinstance(value, list) else [value]
    if all(type(part) in (str, int, float) for part in parts):
        return ", ".join(map(str, parts))
    return value


def _require_name(item: dict[str, str]) -> dict[str, str]:
    if "name" not in item:
        raise Problem("name", 'is missing. Give each item its own, such as name = "pillow".')
    return item


Item = Annotated[
    dict[str, Annotated[Line, BeforeValidator(_as_text)]], AfterValidator(_require_name)
]
Cents = Annotated[int, Field(ge=0, le=100_000)]


class Design(Section):
    """How items and conditions are dealt to participants."""

    assignment: Literal["within", "between"] = "within"
    trials_per_condition: int | None = Field(None, ge=1)


class Condition(Section):
    """One wording of the question. `examples` names the item field that it unpacks into."""

    question: Line
    examples: Line | None = None


class TrialSettings(Section):
    """The screen before each question, and the time to answer."""

    cue_intro: Line | None = None
    cue: Line | None = None
    deadline_ms: int | None = Field(None, ge=500, le=3_600_000)


class DigitLoad(Section):
    """Digits to hold in mind while answering."""

    length: int = Field(3, ge=1, le=100)
    digit_ms: int = Field(1_000, ge=100, le=10_000)
    probe_match_rate: float = Field(0.5, ge=0, le=1)


class Scale(Section):
    """The labels at 0 and at 100."""

    low_label: Line = "Not at all likely"
    high_label: Line = "Certain"


class Pay(Section):
    """Base pay, and the bonuses of one trial, in the currency's hundredths."""

    currency: str = Field("USD", pattern="^[A-Z]{3}$")
    base_cents: Cents = 0
    in_time_cents: Cents = 0
    speed_cents: Cents = 0
    probe_cents: Cents = 0


class Practice(Section):
    """An unpaid first trial."""

    condition: Name | None = None
    item: Item


class CheckQuestion(Section):
    """One multiple-choice question about the instructions."""

    question: Line
    options: list[Line] = Field(min_length=2, max_length=10)
    answer: Line

    @model_validator(mode="after")
    def _answer_is_an_option(self) -> Self:
        if self.answer not in self.options:
            raise Problem("answer", f"is not an option. {suggest(self.answer, self.options)}")
        return self


class Comprehension(Section):
    """The check that follows the instructions."""

    attempts: int = Field(2, ge=1, le=10)
    questions: list[CheckQuestion] = Field([], max_length=20)


class Text(Section):
    """What participants read around the trials. See `pages` for the placeholders."""

    contact: Line = "the researcher who invited you"
    consent: Prose
    instructions: Prose
    debrief: Prose = "Thank you for taking part."


class Study(Section):
    """A whole study. Change one with `revised`: `model_copy` would keep stale derived values."""

    name: Name
    title: Line
    duration_minutes: float | None = Field(None, gt=0, le=600)
    questionnaire: list[Literal["age", "gender", "comments"]] = ["age", "gender", "comments"]
    design: Design = Field(default_factory=Design)
    trial: TrialSettings = Field(default_factory=TrialSettings)
    digit_load: DigitLoad | None = None
    scale: Scale = Field(default_factory=Scale)
    pay: Pay = Field(default_factory=Pay)
    conditions: dict[Name, Condition] = Field(min_length=1, max_length=50)
    cue_sets: dict[Name, dict[str, Line]] = Field({}, max_length=50)
    items: list[Item] = Field(min_length=1, max_length=MAX_ITEMS)
    practice: Practice | None = None
    text: Text
    comprehension: Comprehension = Field(default_factory=Comprehension)
    recruitment: Recruitment = Field(default_factory=Recruitment)
    analysis: Plan = Field(default_factory=Plan)
    model: ModelSettings | None = None
    simulation: Simulation = Field(default_factory=Simulation)

    @cached_property
    def version(self) -> str:
        """A hash of everything that a participant sees or earns."""
        shown = self.model_dump(exclude=BACKSTAGE, exclude_defaults=True)
        # The order of these tables decides who is dealt what; that of other keys is cosmetic.
        order = [list(self.conditions), list(self.cue_sets)]
        return hashlib.sha256(json.dumps([shown, order], sort_keys=True).encode()).hexdigest()[:12]

    @cached_property
    def questions(self) -> tuple[Question, ...]:
        """Every cell of the design, by cue set, then item, then condition."""
        return tuple(word_questions(self))

    @cached_property
    def practice_question(self) -> Question | None:
        if self.practice is None:
            return None
        return word_question(self, self.practice.item, self.practice.condition or self.baseline)

    @cached_property
    def pages(self) -> Pages:
        """Consent, instructions and debrief, with their placeholders filled."""
        return fill_pages(self)

    @property
    def baseline(self) -> str:
        """The condition that the others are compared with."""
        return self.analysis.baseline or next(iter(self.conditions))

    @property
    def conditions_per_participant(self) -> int:
        return len(self.conditions) if self.design.assignment == "within" else 1

    @property
    def trials_per_condition(self) -> int:
        as_many_as_fit = max(1, len(self.items) // self.conditions_per_participant)
        return self.design.trials_per_condition or as_many_as_fit

    @property
    def n_trials(self) -> int:
        """Trials per participant, without the practice."""
        return self.trials_per_condition * self.conditions_per_participant

    def revised(self, **sections: Any) -> "Study":
        """A validated copy in which the given top-level keys are replaced."""
        try:
            return Study.model_validate(dict(self.model_dump(), **sections))
        except ValidationError as error:
            raise StudyError(explain(error, self.name)) from error

    def overlaps(self, other: "Study") -> bool:
        """Whether someone who took `other` may have met one of this study's questions."""
        seen = {(question.cue_text, question.text) for question in other.questions}
        return any((question.cue_text, question.text) in seen for question in self.questions)

    @model_validator(mode="after")
    def _check_across_sections(self) -> Self:
        self._check_design()
        self._check_pay()
        self._check_condition_names()
        # Wording every screen now makes a bad placeholder fail here, not before a participant.
        _ = self.questions, self.practice_question, self.pages
        return self

    def _check_design(self) -> None:
        name, count = Counter(item["name"] for item in self.items).most_common(1)[0]
        if count > 1:
            raise Problem("items", f"has {count} items named {name!r}. Give each its own name.")
        if len(self.items) < self.conditions_per_participant:
            raise Problem(
                "items",
                f"has fewer than the {len(self.conditions)} conditions, and nobody sees an item "
                'twice. Add items, or set assignment = "between" under [design].',
            )
        if self.n_trials > (most := min(len(self.items), MAX_TRIALS)):
            raise Problem(
                "design.trials_per_condition",
                f"makes {self.n_trials} trials, and the most is {most}: nobody sees an item twice, "
                f'or more than {MAX_TRIALS}. Lower it, add items, or set assignment = "between".',
            )

    def _check_pay(self) -> None:
        if self.pay.speed_cents and self.trial.deadline_ms is None:
            raise Problem(
                "pay.speed_cents", "needs a deadline. Set trial.deadline_ms, or remove it."
            )
        if self.pay.probe_cents and self.digit_load is None:
            raise Problem("pay.probe_cents", "needs a probe. Add [digit_load], or remove it.")

    def _check_condition_names(self) -> None:
        uses = [("analysis.baseline", self.analysis.baseline)]
        uses += [("practice.condition", self.practice.condition if self.practice else None)]
        uses += [("simulation.means", name) for name in self.simulation.means]
        for key, name in uses:
            if name and name not in self.conditions:
                raise Problem(
                    key, f"names no condition: {name!r}. {suggest(name, self.conditions)}"
                )
        means = self.simulation.means
        if means and (missing := [name for name in self.conditions if name not in means]):
            raise Problem("simulation.means", f"lacks {missing[0]!r}. Give every condition a mean.")
