"""Add the columns that a dataset's models and rules use, beyond those of every analysis."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from hunchlab.analysis.data.covariates import factor_column, further_column
from hunchlab.analysis.data.extensions import moderators_of
from hunchlab.analysis.data.formula import GROUPS, Formula, bad_formula, indicators, parse_formula
from hunchlab.analysis.data.options import ReadingOptions
from hunchlab.analysis.data.rating_scores import covariate_header, rated_scales
from hunchlab.analysis.data.reading import Source
from hunchlab.analysis.data.variables import (
    Variables,
    formula_names,
    variables_of,
)
from hunchlab.analysis.study_model import cell_keys
from hunchlab.errors import HunchlabError
from hunchlab.experiments.schema.analysis import Plan
from hunchlab.experiments.scores import score_column
from hunchlab.experiments.study import Study
from hunchlab.tables import fold


@dataclass
class ModelColumns:
    """It adds them to `rows` in place.

    `scores` names the scale of each column that must wait for the answers to be read, and `notes`
    say which spellings were merged.
    """

    rows: pd.DataFrame
    inputs: Mapping[int, Source]
    versions: Mapping[str, Study | None]
    study: Study | None
    variables: Variables
    options: ReadingOptions
    notes: list[str] = field(default_factory=list)
    scores: dict[str, str] = field(default_factory=dict)
    _covariates: dict[str, str] = field(default_factory=dict)
    _written: dict[str, str] = field(default_factory=dict)

    def add(self, plan: Plan, conditions: Sequence[str]) -> Plan:
        """Returns the plan with its formula in our names, and a mixed model if that is implied."""
        self._add_factors()
        # Each further column of the model: its header, and whether it may hold numbers.
        wanted = {name: (header, True) for name, header in self._covariate_headers()}
        if text := self.options.formula or plan.formula:
            formula = self._formula(text)
            for column in self._given_columns(formula, plan, conditions):
                header = fold((self.options.columns or {}).get(column, column))
                wanted.setdefault(column, (header, column in formula.effect_columns()))
            plan = plan.model_copy(update={"formula": str(formula)})
        if wanted:
            tests = list(dict.fromkeys([*plan.tests, "mixed_model"]))
            plan = plan.model_copy(update={"tests": tests})
        self._add_predictors(wanted)
        for column in map(score_column, plan.exclude.min_score):
            self._read(column, fold(column), "The rule analysis.exclude.min_score needs", True)
        self._add_cell_keys()
        return plan

    def named_in(self, variables: Variables) -> Variables:
        """`variables` with the covariates, and with each column's name as it was written."""
        spellings = {**self._written, **self._covariates, **variables.spellings}
        return replace(variables, spellings=spellings, covariates=tuple(self._covariates))

    def _add_factors(self) -> None:
        for factor in self.variables.others:
            header = self.variables.spelled(factor)
            _refuse_role(header, "another factor", self.variables, self.options.columns or {})
            self.rows[factor], merges = factor_column(self.rows, header, self.inputs, self.versions)
            self.notes += merges

    def _covariate_headers(self) -> Iterator[tuple[str, str]]:
        self._covariates = formula_names(self.options.added_covariates, "covariate")
        for covariate, header in self._covariates.items():
            _refuse_role(header, "a covariate", self.variables, self.options.columns or {})
            if covariate in self.variables.others:
                raise HunchlabError(f"{header} is a factor, so it cannot be a covariate as well.")
            yield covariate, covariate_header(header, self.study, self.inputs.values())

    def _formula(self, text: str) -> Formula:
        formula = _in_our_names(text, self.options.columns or {}, self.variables, self.study)
        if not formula.random and not self.rows["participant"].is_unique:
            reason = "it has no random effect, though participants have several answers"
            raise bad_formula(text, f"{reason}. Add one, such as (1 | participant)")
        self._written = {fold(column): column for column in parse_formula(text).columns()}
        return formula.with_covariates(self._covariates)

    def _given_columns(self, formula: Formula, plan: Plan, conditions: Sequence[str]) -> list[str]:
        """The formula's columns, but for those that the analysis derives."""
        derived = moderators_of(plan.tests) + [
            column
            for column in indicators(conditions, self.variables.factor).values()
            if not any(column in source.cells for source in self.inputs.values())
        ]
        return [column for column in formula.columns() if column not in derived]

    def _add_predictors(self, wanted: Mapping[str, tuple[str, bool]]) -> None:
        scales = rated_scales(self.study, self.inputs.values())
        for column, (header, numbers) in wanted.items():
            if header in scales:
                self.scores[column] = scales[header]
            elif column not in self.rows or column == "trial":
                user = "The covariate is" if column in self._covariates else "The formula uses"
                self.notes += self._read(column, header, user, numbers)

    def _read(self, column: str, header: str, user: str, numbers: bool) -> Iterable[str]:
        """Returns the notes on merged spellings."""
        self.rows[column], merges = further_column(
            self.rows, header, self.inputs, self.versions, user=user, numbers=numbers
        )
        return merges

    def _add_cell_keys(self) -> None:
        """Those beside item and condition in which a model's cells differ."""
        sources = self.inputs.items()
        for key in cell_keys(self.study)[2:] if self.study else ():
            if key not in self.rows and all(fold(key) in source.cells for _, source in sources):
                levels = {index: source.cells[fold(key)].text for index, source in sources}
                self.rows[key] = pd.concat(levels).reindex(self.rows.index)


def _refuse_role(header: str, use: str, variables: Variables, columns: Mapping[str, str]) -> None:
    for role in (*GROUPS, "condition", "judgment"):
        if fold(header) in (role, fold(columns.get(role, variables.by_role.get(role, role)))):
            raise HunchlabError(f"{header} is the {role}, so it cannot be {use} as well.")


def _in_our_names(
    text: str, columns: Mapping[str, str], variables: Variables, study: Study | None
) -> Formula:
    """The formula, which may call a column by its header or by its role."""
    formula = parse_formula(text)
    roles = {fold(header).replace(".", "_"): role for role, header in columns.items()}
    roles[variables.outcome] = "judgment"
    if study and study.analysis.formula == text:  # It then serves for any outcome.
        roles[variables_of(study).outcome] = "judgment"
    names = {name: roles.get(fold(name), fold(name)) for name in formula.columns()}
    ours = {name: variables.by_role.get(to, to) for name, to in names.items()}
    answered = replace(formula, fixed="1", random=()).columns()
    # After the ~, `judgment` is that column, even when the outcome is another.
    for name, to in ours.items():
        if to == variables.outcome and name not in answered and fold(name) == "judgment":
            ours[name] = "judgment"
    return formula.renamed(ours)
