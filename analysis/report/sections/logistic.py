"""A logistic model's tests, odds ratios and fitted proportions."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from markupsafe import Markup
from scipy import special

from hunchlab.analysis.data.variables import Variables
from hunchlab.analysis.report import apa
from hunchlab.analysis.report.page import Block, Heading, Illustrate, Note, Table
from hunchlab.analysis.report.sections.factorial import effect_blocks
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
        yield _odds_table(fit.coefficients(), caption, note.replace("(Intercept)", "intercept"))
        for group, count in {block.group: block.n_levels for block in fit.design.random}.items():
            if count < FEW_MEMBERS and ":" not in group:
                yield Note(
                    f"With only {count} {group}s, Wald’s tests reject too often where an effect "
                    f"varies by {group}. A hypothesis is tested in a way that allows for so few."
                )
    yield from map(Note, fit.notes)


def _margin_tables(margins: Margins, variables: Variables) -> Iterator[Table]:
    means = margins.means()
    mean, low, high = (special.expit(means[name]) for name in ("estimate", "ci_low", "ci_high"))
    shown = means.iloc[:, : len(margins.levels)].map(str).rename(columns=variables.spelled)
    yield Table(
        shown.assign(**{"Proportion": mean, "95% CI": list(map(apa.interval, low, high))}),
        f"The model’s {variables.outcome_label}.",
        {"95% CI": str},
        "These are for a typical participant and item, so they lie further from one half than the "
        "observed proportions do." * bool(margins.design.random),
    )
    table = margins.contrasts()
    table["term"] = [
        f"{variables.spelled(row.factor)}: {row.level} against {row.reference}"
        + f", where {row.held}" * bool(row.held)
        for row in table.itertuples()
    ]
    note = "A row that names no level of another factor is averaged over it, in log odds."
    note = f"{note * (len(margins.levels) > 1)} Holm’s correction covers the rows of each factor."
    yield _odds_table(with_odds_ratios(table), "Odds ratios.", note.strip())


def _odds_table(tests: pd.DataFrame, caption: str, note: str) -> Table:
    b, se, z, p = map(Markup("<i>{}</i>").format, ("b", "SE", "z", "p"))
    holm = p + Markup("<sub>Holm</sub>")
    shown = {
        "Term": tests["term"],
        "Odds ratio": tests["odds_ratio"],
        "95% CI": list(map(apa.interval, tests["odds_ratio_low"], tests["odds_ratio_high"])),
        b: tests["estimate"],
        se: tests["se"],
        z: tests["t"],
        p: tests["p"],
        holm: tests["p_holm"],
    }
    formats: dict[str, Any] = {"95% CI": str, p: apa.p_value, holm: apa.p_value}
    return Table(pd.DataFrame(shown, columns=pd.Index(shown, dtype=object)), caption, formats, note)
