"""A logistic model's tests, odds ratios and fitted proportions."""

from collections.abc import Iterator

import pandas as pd
from markupsafe import Markup
from scipy import special

from hunchlab.analysis.data.variables import Variables
from hunchlab.analysis.report import apa
from hunchlab.analysis.report.page import Block, Heading, Illustrate, Note, Table
from hunchlab.analysis.report.sections.factorial import effect_blocks, named_contrasts
from hunchlab.analysis.stats.marginal import Margins
from hunchlab.analysis.stats.mixed import MixedFit, with_odds_ratios
from hunchlab.analysis.stats.planned import Tests

# With fewer members, Wald's test takes their poorly known variance too much on trust.
FEW_MEMBERS = 12


def logistic_blocks(
    tests: Tests, fit: MixedFit, variables: Variables, illustrate: Illustrate
) -> Iterator[Block]:
    yield Heading("Logistic mixed model" if fit.formula.random else "Logistic model")
    if fit.design and fit.optimum:
        method = "the Laplace approximation" if fit.formula.random else "maximum likelihood"
        yield Markup(
            "We fitted <code>{}</code> to the log odds, by {}. Its tests are Wald’s."
        ).format(fit.formula, method)
        yield from effect_blocks(tests, variables, illustrate)
        if tests.margins and tests.margins.levels:
            yield from _margin_tables(tests.margins, variables)
        sds = (f"{r.group} {r.term} {apa.number(r.sd)}" for r in fit.variances().itertuples())
        note = f"SDs of the random effects: {'; '.join(sds)}." * bool(fit.formula.random)
        caption = "Coefficients in log odds. The intercept’s ratio is the odds themselves."
        note = note.replace("(Intercept)", "intercept")
        yield _odds_table(fit.coefficients(), caption, note, tested=False)
        yield from map(Note, few_members(fit))
    yield from map(Note, fit.notes)


def few_members(fit: MixedFit) -> Iterator[str]:
    blocks = fit.design.random if fit.design else ()
    for group, count in {block.group: block.n_levels for block in blocks}.items():
        if count < FEW_MEMBERS and ":" not in group:
            yield (
                f"With only {count} {group}s, the logistic model’s tests reject too often where an "
                f"effect varies by {group}. Stating the effect as a hypothesis gives a test that "
                "allows for so few."
            )


def _margin_tables(margins: Margins, variables: Variables) -> Iterator[Table]:
    means = margins.means()
    mean, low, high = (special.expit(means[name]) for name in ("estimate", "ci_low", "ci_high"))
    shown = means.iloc[:, : len(margins.levels)].map(str).rename(columns=variables.spelled)
    yield Table(
        shown.assign(**{"Proportion": mean, "95% CI": list(map(apa.interval, low, high))}),
        f"The model’s {variables.outcome_label}.",
        {"95% CI": str},
        "These are for a typical participant and item, so they tend to lie further from one half "
        "than the observed proportions." * bool(margins.design.random),
    )
    table = with_odds_ratios(named_contrasts(margins, variables, "against"))
    notes = ["A row that names no level of another factor is averaged over it, in log odds."]
    notes *= len(margins.levels) > 1
    if apa.P_HOLM in apa.p_column(table):
        notes.append("Holm’s correction covers the rows of each factor.")
    yield _odds_table(table, "Odds ratios.", " ".join(notes), tested=True)


def _odds_table(tests: pd.DataFrame, caption: str, note: str, *, tested: bool) -> Table:
    ends = zip(tests["odds_ratio_low"], tests["odds_ratio_high"], strict=True)
    shown = {
        "Term": tests["term"],
        "Odds ratio": tests["odds_ratio"],
        "95% CI": [
            apa.GAP if pd.isna(low) else f"[{_ratio(low)}, {_ratio(high)}]" for low, high in ends
        ],
        "b": tests["estimate"],
        "SE": tests["se"],
    }
    if tested:
        shown |= {"z": tests["t"], **apa.p_column(tests)}
    return Table(pd.DataFrame(shown), caption, {"95% CI": str, "Odds ratio": _ratio}, note)


def _ratio(value: float) -> str:
    """A ratio is never zero, and a huge one's digits mean nothing."""
    return "< 0.01" if value < 0.01 else "> 1,000" if value > 1000 else apa.number(value)
