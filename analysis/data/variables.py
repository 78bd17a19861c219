"""Which columns hold a study's outcome and its conditions."""

import keyword
import re
from dataclasses import dataclass

from hunchlab.errors import HunchlabError
from hunchlab.experiments.schema.blocks import Block
from hunchlab.experiments.study import Study

PERCENT = (0, 100)
# The one condition of a study that has no factor.
EVERYONE = "all"


@dataclass(frozen=True)
class Variables:
    """The names that a dataset's trials and formulas use. The defaults suit anyone's table.

    `between` has the study's other factors that never change within a participant.
    """

    outcome: str = "judgment"
    factor: str = "condition"
    scale: tuple[float, float] = PERCENT
    between: tuple[str, ...] = ()

    @property
    def by_role(self) -> dict[str, str]:
        return {"judgment": self.outcome, "condition": self.factor}


DEFAULT_VARIABLES = Variables()


def variables_of(study: Study | None) -> Variables:
    if study is None:
        return DEFAULT_VARIABLES
    if study.outcome.scale is None:
        raise HunchlabError(
            f"The outcome of {study.name}, {study.outcome.name}, is not a number, so it has no "
            "means to compare. Name the question that you want analysed judgment."
        )
    return Variables(
        outcome=_formula_name(study.outcome.name) or DEFAULT_VARIABLES.outcome,
        factor=_formula_name(study.main_factor or "") or DEFAULT_VARIABLES.factor,
        scale=study.outcome.scale,
        between=tuple(name for name in study.timeline.between if name != study.main_factor),
    )


def _formula_name(name: str) -> str | None:
    """The name as a table's header is read, if a formula can hold it."""
    name = name.lower()
    return name if re.fullmatch("[a-z][a-z0-9_]*", name) and not keyword.iskeyword(name) else None


def export_headers(study: Study) -> dict[str, str]:
    """For each role that the study has a name for, its header in the study's exports."""
    name = study.outcome.name
    timing = {role: f"{name}_{role}" for role in ("rt_ms", "timed_out")}
    return {"judgment": name, "condition": study.main_factor or "condition", **timing}


def conditions_of(study: Study) -> list[str]:
    return study.condition_names or [EVERYONE]


def outcome_blocks(study: Study) -> list[Block]:
    """The blocks that ask for the outcome in some condition. The others' trials are not used."""
    return [
        block
        for block in study.timeline.analysed
        if study.outcome.name in (question.name for question in block.questions)
        and study.main_factor in (None, *block.factors, *study.timeline.between)
    ]
