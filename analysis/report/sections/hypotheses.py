"""The part of the report that answers each hypothesis."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from hunchlab.analysis.findings import Findings
from hunchlab.analysis.preregistration import labels
from hunchlab.analysis.report import apa
from hunchlab.analysis.report.page import Block, Bullets, Heading, Note, Table
from hunchlab.analysis.report.sections.preregistration import labelled
from hunchlab.analysis.stats.combinations import IDENTITIES

ALPHA = 0.05
# More than this many are left to the table.
MOST_SENTENCES = 8


def hypothesis_blocks(found: Findings) -> Iterator[Block]:
    table = found.hypotheses.table
    for family in table["analysis"].unique():
        rows, status = (
            table[table["analysis"] == family],
            labels.of_hypotheses(found.dataset, family),
        )
        if rows["mixed_p"].notna().any():
            mixed = labels.of_hypotheses(found.dataset, family, in_mixed_model=True)
            status = status if mixed == status else f"t-tests {status}, mixed model {mixed}"
        yield from labelled(_family(family, rows), status)


def leading_tests(rows: pd.DataFrame) -> pd.DataFrame:
    """Each hypothesis's test in the model that allows for items, or else on participants' means."""
    with_items = rows["mixed_p"].notna()
    names = [name for name in rows if f"mixed_{name}" in rows]
    chosen = {name: rows[f"mixed_{name}"].where(with_items, rows[name]) for name in names}
    return rows.assign(**chosen, with_items=with_items)


def verdict(test: Any) -> str:
    """What a row's test shows. A test of equality can reject it, but never confirm it."""
    if np.isnan(test.p):
        return "not tested"
    rejected = test.p_holm < ALPHA
    if test.alternative != "two.sided":
        return "supported" if rejected else "no significant support"
    side = f"significantly {'above' if test.estimate > 0 else 'below'}"
    if np.isnan(test.bound):
        return side if rejected else "no significant departure"
    if test.p_equivalence < ALPHA:
        return f"{side}, but within the bound" if rejected else "within the bound"
    return side if rejected else "inconclusive"


def _family(family: str, rows: pd.DataFrame) -> Iterator[Block]:
    yield Heading("Probabilistic identities" if family == IDENTITIES else family.capitalize())
    leading = leading_tests(rows)
    if family == IDENTITIES:
        yield " ".join(_identity_sentences(rows))
    elif len(rows) <= MOST_SENTENCES:
        yield Bullets(list(map(_sentence, leading.itertuples(), rows.itertuples())))
    else:
        verdicts = {"Hypothesis": rows["term"], "Result": list(map(verdict, leading.itertuples()))}
        yield Table(pd.DataFrame(verdicts), "Results, allowing for items where that is possible.")
    if leading["with_items"].any():
        caption = "Tests in the mixed model, which generalise over participants and items."
        yield _table(leading[leading["with_items"]], caption, on_means=False)
    caption = "Tests on participants’ means, which generalise over participants only."
    yield _table(rows, caption, on_means=True)
    if family == IDENTITIES or len(rows) > MOST_SENTENCES:
        yield from (Note(f"{row.term}: {row.note}") for row in rows.itertuples() if row.note)


def _identity_sentences(rows: pd.DataFrame) -> Iterator[str]:
    yield "Coherent judgments would satisfy each identity below."
    for basis, p in [("Allowing for items", "mixed_p_holm"), ("On participants’ means", "p_holm")]:
        if n_tested := rows[p].count():
            n_broken = (rows[p] < ALPHA).sum()
            yield f"{basis}, they departed significantly from {n_broken} of the {n_tested} tested."
    yield (
        "Each is averaged over the pairs of events that have all its terms, where A is the first "
        "of “A and B”."
    )


def _sentence(test: Any, on_means: Any) -> Markup:
    opening = Markup("<code>{}</code>: {}.").format(test.term, verdict(test))
    if np.isnan(test.p):
        return Markup("{} {}").format(opening, test.note)
    text = Markup(
        "{} {} left side minus the right was {}, 95% CI {}, <i>t</i>({}) = {}, {}"
    ).format(
        opening,
        "Allowing for items, the" if test.with_items else "The",
        apa.number(test.estimate),
        apa.interval(test.ci_low, test.ci_high),
        apa.degrees(test.df),
        apa.number(test.t),
        apa.p_clause(test.p_holm, "Holm"),
    )
    text += " (one-sided)" * (test.alternative != "two.sided")
    if not np.isnan(test.bound):
        text += Markup("; for equivalence, {}").format(apa.p_clause(test.p_equivalence))
    if test.with_items and verdict(on_means) != verdict(test):
        text += f". On participants’ means alone: {verdict(on_means)}"
    return Markup("{}.").format(text)


def _table(rows: pd.DataFrame, caption: str, *, on_means: bool) -> Table:
    columns = {
        "Hypothesis": rows["term"],
        "Estimate": rows["estimate"],
        "95% CI": list(map(apa.interval, rows["ci_low"], rows["ci_high"])),
        "t": rows["t"],
        "df": rows["df"],
        "p, Holm": rows["p_holm"],
    }
    note = "The estimate is the left side minus the right."
    if (rows["alternative"] != "two.sided").any():
        note += " A hypothesis with < or > has one-sided tests, but a two-sided interval."
    if rows["bound"].notna().any():
        columns["p, TOST"] = rows["p_equivalence"]
        note += " Two one-sided tests (TOST) show equivalence, and their p is not adjusted."
    if on_means:
        columns |= {"n": rows["participants"], "BF₁₀": rows["bf10"], "p, ranks": rows["rank_p"]}
        note += (
            " BF₁₀ above 1 favours an effect, under a Cauchy prior of scale 0.707. Wilcoxon’s "
            "rank test is not adjusted."
        )
    formats: dict[str, Any] = {name: apa.p_value for name in columns if name.startswith("p,")}
    formats |= {"95% CI": str, "df": apa.degrees, "BF₁₀": _bayes_factor}
    return Table(pd.DataFrame(columns), caption, formats, note)


def _bayes_factor(value: float) -> str:
    if value < 0.001:
        return "< 0.001"
    return "> 10,000" if value > 10_000 else apa.number(value, 3 if value < 1 else 1)
