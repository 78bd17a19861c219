"""lme4-style formulas: checking one, and building its design matrices from a table."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd
from formulaic import Formula as TermList
from formulaic import model_matrix
from formulaic.errors import FormulaicError
from numpy.typing import NDArray

from hunchlab.errors import HunchlabError
from hunchlab.tables import fold

MAX_CHARACTERS = 1000
MAX_COLUMNS = 200
GROUPS = ("participant", "item")
_NAME = r"[^\W\d_]\w*"
_COLUMN = re.compile(rf"\b{_NAME}\b(?! *\()")
# A formula may come in someone else's study file, and both formulaic and R evaluate it as code.
# So it may hold only names, numbers, operators and these functions.
_FUNCTIONS = ("I", "abs", "exp", "factor", "log", "log10", "log2", "scale", "sqrt")
_TOKEN = re.compile(rf"{_NAME}|\d+(?:\.\d+)?|[-+*/:^|~() ]")
_CONTEXT = {"abs": np.abs, "sqrt": np.sqrt, "factor": lambda values: values.astype("category")}


@dataclass(frozen=True)
class RandomTerm:
    """`(effects | group)`, where the group is one column or several joined by `:`."""

    effects: str
    group: str

    def __str__(self) -> str:
        return f"({self.effects} | {self.group})"

    @property
    def is_by_condition(self) -> bool:
        """Whether it has slopes, all of them for `condition` or its `indicators`."""
        return {name.partition("_")[0] for name in _COLUMN.findall(self.effects)} == {"condition"}


@dataclass(frozen=True)
class Formula:
    """A formula whose `||` and nested groups are written out, as lme4 expands them."""

    response: str
    fixed: str
    random: tuple[RandomTerm, ...]

    def __str__(self) -> str:
        return f"{self.response} ~ " + " + ".join([self.fixed, *map(str, self.random)])

    def columns(self) -> list[str]:
        return list(dict.fromkeys(_COLUMN.findall(str(self))))

    def effect_columns(self) -> list[str]:
        """The columns that are more than a grouping."""
        effects = [self.response, self.fixed, *(term.effects for term in self.random)]
        return _COLUMN.findall(" + ".join(effects))

    def fixed_terms(self) -> dict[str, set[str]]:
        """Each fixed term, with `*` and the like expanded, and the factors that it multiplies."""
        return _terms(self, self.fixed)

    def renamed(self, names: Mapping[str, str]) -> "Formula":
        return parse_formula(_COLUMN.sub(lambda found: names[found[0]], str(self)))

    def folded(self) -> "Formula":
        """The same formula with its columns spelled as a table's headers are once read."""
        return self.renamed({name: fold(name) for name in self.columns()})

    def with_equal_slopes(self, group: str) -> "Formula":
        """The same formula with `cell_intercepts` in place of `group`'s slopes for conditions."""
        terms = (
            cell_intercepts(group) if term.group == group and term.is_by_condition else [term]
            for term in self.random
        )
        return replace(self, random=tuple(dict.fromkeys(chain(*terms))))

    def without_slopes(self, group: str) -> "Formula":
        """The same formula with only an intercept for `group`."""
        intercept, by_cell = cell_intercepts(group)
        terms = (intercept if t.group == group or t == by_cell else t for t in self.random)
        return replace(self, random=tuple(dict.fromkeys(terms)))


def cell_intercepts(group: str) -> tuple[RandomTerm, RandomTerm]:
    """Effects of condition that vary by `group`, all with one variance (compound symmetry)."""
    return RandomTerm("1", group), RandomTerm("1", f"{group}:condition")


def indicators(conditions: Sequence[str]) -> dict[str, str]:
    """For each condition, the name of a derived column that is 1 in it and 0 elsewhere."""
    plain = all(re.fullmatch("[a-z0-9_]+", condition) for condition in conditions)
    return {c: f"condition_{c if plain else n}" for n, c in enumerate(conditions, start=1)}


@dataclass(frozen=True)
class RandomBlock:
    """One random term's effects, shape (trials, effects), and each trial's level of its group."""

    group: str
    names: list[str]
    values: NDArray[np.float64]
    levels: NDArray[np.intp]

    @property
    def n_levels(self) -> int:
        return int(self.levels.max()) + 1


@dataclass(frozen=True)
class Design:
    """A formula's matrices. `aliased` names fixed effects left out as copies of the others."""

    response: NDArray[np.float64]
    fixed: NDArray[np.float64]
    names: list[str]
    aliased: list[str]
    random: list[RandomBlock]


def parse_formula(text: str) -> Formula:
    """The formula that `text` writes in lme4's syntax."""
    if len(text) > MAX_CHARACTERS:
        raise HunchlabError(f"The formula is longer than {MAX_CHARACTERS} characters. Shorten it.")
    text = " ".join(text.split())
    _check_vocabulary(text)
    response, _, right = text.partition("~")
    if not response.strip() or not right.strip() or "~" in right:
        raise _bad(text, "it needs one ~ with the response before it and the effects after it")
    parts = list(_summands(text, right))
    random = [term for part in parts if "|" in part for term in _random_terms(text, part)]
    if not random:
        raise _bad(text, "it has no random effect. Add one, such as (1 | participant)")
    fixed = " + ".join(part for part in parts if "|" not in part).replace("+ -", "-")
    return Formula(response.strip(), fixed or "1", tuple(random))


def _bad(text: object, reason: str) -> HunchlabError:
    return HunchlabError(f"Cannot use the formula {str(text)!r}: {reason}.")


def _check_vocabulary(text: str) -> None:
    if stray := _TOKEN.sub("", text):
        raise _bad(text, f"{stray[0]!r} is not a name, a number or one of + - * / : ^ | ~ ( )")
    for function in re.findall(rf"({_NAME}|\)) *\(", text):
        if function not in _FUNCTIONS:
            raise _bad(text, f"{function}( is not one of the functions {', '.join(_FUNCTIONS)}")
    if re.search(r"(\^|\*\*)(?! ?\d(?!\d| ?(\^|\*\*)))", text):
        raise _bad(text, "a power must be a number below 10")


def _summands(text: str, right: str) -> Iterator[str]:
    """The parts between top-level signs. A subtracted part keeps its minus."""
    depth, start = 0, 0
    for position, character in enumerate(right + "+"):
        depth += (character == "(") - (character == ")")
        if depth < 0:
            break
        if depth == 0 and character in "+-":
            if part := right[start:position].strip():
                yield part
            start = position + (character == "+")
    if depth:
        raise _bad(text, "its brackets do not match")


def _random_terms(text: str, part: str) -> list[RandomTerm]:
    found = re.fullmatch(rf"\(([^|]+)(\|\|?) ?({_NAME}(?: ?[:/] ?{_NAME})*) ?\)", part)
    if not found:
        raise _bad(text, f"write the random effect {part} as (effects | group)")
    effects, bars, nesting = found[1].strip(), found[2], found[3].replace(" ", "").split("/")
    groups = [":".join(nesting[: depth + 1]) for depth in range(len(nesting))]
    pieces = [effects]
    if bars == "||":
        pieces = [term if term == "1" else f"0 + {term}" for term in _terms(text, effects)]
    return [RandomTerm(piece, group) for group in groups for piece in pieces]


def _terms(formula: object, effects: str) -> dict[str, set[str]]:
    try:
        terms = TermList(_pythonic(effects))
    except (FormulaicError, SyntaxError) as error:
        raise _bad(formula, f"{effects} is not a list of effects") from error
    return {str(term).replace("**", "^"): set(map(str, term.factors)) for term in terms}


def _pythonic(terms: str) -> str:
    return terms.replace("^", "**")


def complete_rows(formula: Formula, trials: pd.DataFrame) -> pd.DataFrame:
    """The formula's columns, without the rows that lack one of them."""
    for condition, name in indicators(list(trials["condition"].cat.categories)).items():
        if name in formula.columns() and name not in trials:
            trials = trials.assign(**{name: (trials["condition"] == condition).astype(float)})
    if absent := [name for name in formula.columns() if name not in trials]:
        known = ", ".join(map(str, trials.columns))
        raise _bad(formula, f"the data have no column {absent[0]!r}. They have {known}")
    rows = trials[formula.columns()].dropna()
    for name in rows.select_dtypes("category"):
        rows[name] = rows[name].cat.remove_unused_categories()
    return rows


def still_correlated(formula: Formula, rows: pd.DataFrame) -> list[RandomTerm]:
    """The terms such as `||` leaves of a factor: one term, whose several effects are correlated."""
    return [
        term
        for term in formula.random
        if term.effects != "1"
        and len(_terms(formula, term.effects)) == 1
        and len(_matrix(formula, term.effects, rows)[1]) > 1
    ]


def build_design(formula: Formula, rows: pd.DataFrame) -> Design:
    """The matrices of `formula` on `complete_rows`, with R's treatment coding.

    A level of `condition` is named by itself and that of another factor as `factor[level]`.
    """
    response, _ = _matrix(formula, f"0 + I({formula.response})", rows)
    if response.shape[1] != 1:
        raise _bad(formula, f"the response {formula.response} is not a column of numbers")
    fixed, names = _matrix(formula, formula.fixed, rows)
    kept = _independent_columns(fixed)
    random = []
    for term in formula.random:
        values, effects = _matrix(formula, term.effects, rows)
        levels = rows.groupby(term.group.split(":"), observed=True).ngroup().to_numpy()
        random.append(RandomBlock(term.group, effects, values, levels))
    return Design(
        response=response[:, 0],
        fixed=fixed[:, kept],
        names=[name for name, keep in zip(names, kept, strict=True) if keep],
        aliased=[name for name, keep in zip(names, kept, strict=True) if not keep],
        random=sorted(random, key=lambda block: -block.n_levels),
    )


def _matrix(
    formula: Formula, terms: str, rows: pd.DataFrame
) -> tuple[NDArray[np.float64], list[str]]:
    try:
        with np.errstate(all="ignore"):
            matrix = model_matrix(
                _pythonic(terms), rows, context=_CONTEXT, na_action="ignore", output="sparse"
            )
    except (FormulaicError, SyntaxError, TypeError, ValueError) as error:
        raise _bad(formula, str(error).splitlines()[0].rstrip(".")) from error
    if not 0 < matrix.shape[1] <= MAX_COLUMNS:
        raise _bad(formula, f"{terms} makes {matrix.shape[1]} columns; use 1 to {MAX_COLUMNS}")
    values = matrix.toarray().astype(np.float64)
    if not np.isfinite(values).all():
        raise _bad(formula, f"{terms} is infinite or undefined for some trials, as log(0) is")
    return values, [_term_name(name) for name in matrix.model_spec.column_names]


def _term_name(column: str) -> str:
    if column == "Intercept":
        return "(Intercept)"
    column = re.sub(r"(?<![^:])condition\[(?:T\.)?(.*?)\](?=:|$)", r"\1", column)
    return column.replace("[T.", "[").replace(" ** ", "^")


def _independent_columns(matrix: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which columns add something to those before them, which is how R drops aliased ones."""
    triangle = np.asarray(np.linalg.qr(matrix, mode="r"))
    kept = np.zeros(matrix.shape[1], dtype=bool)
    basis = np.empty((len(triangle), 0))
    for index, column in enumerate(triangle.T):
        rest = column - basis @ (basis.T @ column)
        if np.linalg.norm(rest) > 1e-7 * np.linalg.norm(column):
            kept[index] = True
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
    return kept
