"""Which columns hold a study's outcome and its conditions."""

import keyword
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from hunchlab.errors import HunchlabError
from hunchlab.experiments.responses.question import Question
from hunchlab.experiments.schema.analysis import Plan
from hunchlab.experiments.schema.blocks import Block
from hunchlab.experiments.study import Study
from hunchlab.tables import fold

PERCENT = (0, 100)
UNBOUNDED = (-math.inf, math.inf)
# Each is the natural logarithm of the outcome plus so much.
LOG_SHIFTS = {"log": 0, "log1p": 1}
# The one condition of a study that has no factor.
EVERYONE = "all"


@dataclass(frozen=True)
class Variables:
    """The names that a dataset's trials and formulas use. The defaults suit anyone's table.

    `others` are the factors that are crossed with the conditions. `between` has the factors beside
    the conditions that never change within a participant. With a `transform`, the outcome's column
    holds logarithms, and `scale` is unbounded. `spellings` has names as the researcher wrote them.
    """

    outcome: str = "judgment"
    factor: str = "condition"
    scale: tuple[float, float] = PERCENT
    between: tuple[str, ...] = ()
    transform: str | None = None
    others: tuple[str, ...] = ()
    spellings: Mapping[str, str] = field(default_factory=dict, hash=False)

    @property
    def factors(self) -> tuple[str, ...]:
        return self.factor, *self.others

    def spelled(self, name: str) -> str:
        return self.spellings.get(name, name)

    def respelled(self, term: str) -> str:
        return re.sub(r"\w+", lambda name: self.spelled(name[0]), term)

    @property
    def outcome_label(self) -> str:
        """The outcome as an axis or a sentence should call it."""
        if self.transform is None:
            return self.outcome
        return f"log({'1 + ' * LOG_SHIFTS[self.transform]}{self.outcome})"

    @property
    def by_role(self) -> dict[str, str]:
        return {"judgment": self.outcome, "condition": self.factor}


DEFAULT_VARIABLES = Variables()


def variables_of(study: Study | None, plan: Plan | None = None) -> Variables:
    """Here and below, `plan` takes the place of the study's own."""
    plan = plan or (study.analysis if study else Plan())
    transform = plan.transform if plan.transform in LOG_SHIFTS else None
    name = plan.outcome or (study.outcome.name if study else "")
    scale, factor = answer_scale(study, plan), study.main_factor if study else None
    others = {
        _formula_name(re.sub("[-.]", "_", fold(header))) or f"factor{number}": header
        for number, header in enumerate(other_factors(study, plan), start=2)
    }
    names = {header: name for name, header in others.items()}
    between = study.timeline.between if study else []
    return Variables(
        outcome=_formula_name(fold(name).replace(".", "_")) or DEFAULT_VARIABLES.outcome,
        factor=_formula_name(factor or "") or DEFAULT_VARIABLES.factor,
        scale=UNBOUNDED if transform else scale,
        between=tuple(names.get(name, name) for name in between if name != factor),
        transform=transform,
        others=tuple(others),
        spellings=others,
    )


def other_factors(study: Study | None, plan: Plan) -> list[str]:
    """Beside the conditions: the plan's, or else the `[factors]` of all the outcome's trials."""
    declared = {fold(name): name for name in (study.timeline.factors if study else ())}
    named = plan.factors or []
    if study and plan.factors is None:
        blocks, between = outcome_blocks(study, plan), study.timeline.between
        named = [
            name
            for name, factor in study.factors.items()
            if len(factor.levels) > 1 and all(name in (*b.factors, *between) for b in blocks)
        ]
    main = {"condition", fold(study.main_factor or "") if study else ""}
    unique = {fold(name): declared.get(fold(name), name) for name in named}
    return [name for key, name in unique.items() if key not in main]


def answer_scale(study: Study | None, plan: Plan) -> tuple[float, float]:
    """The range of the outcome as it was given, before any transform."""
    if plan.scale is not None:
        return UNBOUNDED if plan.scale == "none" else (plan.scale[0], plan.scale[1])
    if study is None:
        return PERCENT if fold(plan.outcome or "judgment") == "judgment" else UNBOUNDED
    question = outcome_question(study, plan)
    if plan.outcome and fold(plan.outcome) != fold(question.name):
        return UNBOUNDED
    if question.scale is None:
        raise HunchlabError(
            f"The outcome of {study.name}, {question.name}, is not a number, so it has no "
            "means to compare. Name another question with --outcome."
        )
    return question.scale


def outcome_question(study: Study, plan: Plan | None = None) -> Question:
    """The question that is the outcome, or that fills the column which is, such as its time."""
    name = fold((plan or study.analysis).outcome or "")
    for question in (q for block in study.timeline.analysed for q in block.questions):
        if name in (fold(each.name) for each in [question, *question.columns()]):
            return question
    return study.outcome


def _formula_name(name: str) -> str | None:
    """The name as a table's header is read, if a formula can hold it."""
    name = name.lower()
    return name if re.fullmatch("[a-z][a-z0-9_]*", name) and not keyword.iskeyword(name) else None


def export_headers(study: Study, plan: Plan | None = None) -> dict[str, str]:
    """For each role that the study has a name for, its header in the study's exports."""
    name = outcome_question(study, plan).name
    timing = {role: f"{name}_{role}" for role in ("rt_ms", "timed_out")}
    outcome = (plan or study.analysis).outcome or name
    return {"judgment": outcome, "condition": study.main_factor or "condition", **timing}


def conditions_of(study: Study) -> list[str]:
    return study.condition_names or [EVERYONE]


def outcome_blocks(study: Study, plan: Plan | None = None) -> list[Block]:
    """The blocks that ask for the outcome in some condition. The others' trials are not used."""
    name = outcome_question(study, plan).name
    return [
        block
        for block in study.timeline.analysed
        if name in (question.name for question in block.questions)
        and study.main_factor in (None, *block.factors, *study.timeline.between)
    ]
