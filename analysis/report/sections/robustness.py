"""What the audit found, in sentences."""

from collections.abc import Iterator

import pandas as pd

from hunchlab.analysis.modeling.cross_validation import CrossValidation
from hunchlab.analysis.multiverse.conclusions import (
    Alternative,
    alternatives,
    by_conclusion,
    conclusion_names,
    shows,
)
from hunchlab.analysis.multiverse.refits import Subject
from hunchlab.analysis.overlay import Fit
from hunchlab.analysis.report import apa
from hunchlab.analysis.report.audit_names import SCORES, candidate_name, conclusion_title
from hunchlab.model.interface import Model


def audit_sentences(
    table: pd.DataFrame, subject: Subject, validation: CrossValidation
) -> Iterator[str]:
    """One study's conclusions, then the verdict on its model."""
    for _, rows in by_conclusion(table[table["study"] == subject.dataset.name]):
        yield conclusion_sentence(rows, subject.fit)
    yield verdict(validation)


def conclusion_sentence(rows: pd.DataFrame, fit: Fit) -> str:
    """How often one conclusion holds, and which choice decides that."""
    holding, total = rows["holds"].sum(), len(rows)
    text = f"{conclusion_title(rows)} holds in {holding} of {total} specifications"
    text += f" ({holding / total:.0%}).{_dependence(rows, fit.model)}"
    return f"{text}{_against_the_data(rows, fit)}"


def _dependence(rows: pd.DataFrame, model: Model) -> str:
    if rows["holds"].nunique() == 1:
        return ""
    tried = list(alternatives(rows, model.choices))
    decisive = [_with_count(a) for a in tried if a.reverses]
    if not rows["holds"][rows["own"]].all():
        fails = " It fails under the study’s own choices"
        return (
            f"{fails}, but one change makes it hold: {'; '.join(decisive)}."
            if decisive
            else f"{fails}."
        )
    if decisive:
        return f" One change is enough to break it: {'; '.join(decisive)}."
    worst = min(tried, key=lambda each: each.holding / each.specifications)
    return f" No single change breaks it. It is weakest with {_with_count(worst)}."


def _with_count(alternative: Alternative) -> str:
    return f"{alternative.name} (holds in {alternative.holding} of {alternative.specifications})"


def _against_the_data(rows: pd.DataFrame, fit: Fit) -> str:
    conclusion, observed = rows[["conclusion", "observed"]].iloc[0]
    signs = [sign for sign, name in conclusion_names(fit.model).items() if name == conclusion]
    if not all(shows(observed, sign, fit.unit.least) for sign in signs):
        effect = apa.number(observed) + fit.unit.suffix
        return f" The data themselves do not show it: their effect is {effect}."
    return ""


def verdict(validation: CrossValidation) -> str:
    """How the study's own model did on held-out data, and every rival that predicts better."""
    if validation.table.empty:
        return " ".join(["The model’s predictions could not be tested.", *validation.gaps])
    own = validation.table["model"].iloc[0]
    rows = validation.table[validation.table["model"] == own]
    judged = rows[rows["score"] == "judgments"]
    beaten, unbeaten = (judged["held_out"][judged["beats_grand_mean"] == b] for b in (True, False))
    if len(unbeaten):
        claim = f"does not clearly beat the grand mean on held-out {apa.series(unbeaten, 'or')}"
    else:
        claim = f"clearly beats the grand mean on held-out {apa.series(beaten)}"
    parts = [f"The model ({candidate_name(own)}) {claim}."]
    parts += _losses(rows, "loses_to", "It loses to {} on {}.")
    parts += _losses(rows, "trails", "It loses narrowly, within the interval, to {} on {}.")
    best = candidate_name(str(validation.best))
    parts.append(f"Of those compared, the best predictor of new participants is {best}.")
    if validation.endorses_own:
        parts.append("Another account that was not compared may predict as well.")
    return " ".join(parts + validation.gaps)


def _losses(rows: pd.DataFrame, column: str, sentence: str) -> Iterator[str]:
    """A sentence for each set of rivals in `column`, with the tests on which they did better."""
    for winners, lost in rows[rows[column] != ""].groupby(column, sort=False):
        where = (
            f"the {SCORES[score]} of held-out {apa.series(tests['held_out'])}"
            for score, tests in lost.groupby("score", sort=False)
        )
        names = apa.series(map(candidate_name, winners.split()))
        yield sentence.format(names, ", and on ".join(where))
