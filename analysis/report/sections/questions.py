"""The parts of the report on a question's options, the study's other questions and its scales."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from markupsafe import Markup

from hunchlab.analysis.data.questions import Answers
from hunchlab.analysis.report import apa
from hunchlab.analysis.report.page import Block, Bullets, Heading, Illustrate, Table
from hunchlab.analysis.report.plots.option_figure import plot_options
from hunchlab.analysis.report.plots.style import COLORS
from hunchlab.analysis.stats.options import ALIKE, BETWEEN, WITHIN, Summaries

# Further questions have a table but no figure, which takes most of a report's time.
MOST_FIGURES = 4
# With more groups than this, each has a row and the options are the columns.
MOST_GROUPS = 5
_MEANS = {
    "choice": "proportion chosen",
    "multiple choice": "proportion chosen",
    "rank": "mean rank (1 is first)",
    "allocation": "mean amount",
}
_TESTS = {
    "Pearson": "Pearson’s test of fit",
    "Cochran": "Cochran’s Q",
    "Friedman": "Friedman’s test",
    ALIKE: "score test on participants’ means",
    BETWEEN: "score test between participants",
    WITHIN: "score test within participants",
}


def option_answers(summaries: Summaries) -> Iterator[Block]:
    """For the summary, the tests of the outcome's options, if it has any."""
    for answers in summaries.answers:
        if answers.is_outcome and answers.kind and (tests := _sentences(answers, summaries)):
            yield Heading(f"Answers to “{answers.name}”, over participants only")
            yield Bullets(tests)


def option_blocks(summaries: Summaries, illustrate: Illustrate) -> Iterator[Block]:
    """The outcome's options, if it has any."""
    for answers in summaries.answers:
        if answers.is_outcome and answers.kind:
            yield Heading(f"Answers to “{answers.name}”")
            yield from _options(answers, summaries, illustrate)


def question_blocks(summaries: Summaries, illustrate: Illustrate) -> Iterator[Block]:
    """The scales, and then every other question."""
    if summaries.scales:
        yield Heading("Scales")
        yield _scales_table(summaries)
    numbers = [each.name for each in summaries.answers if not each.kind]
    options = [each for each in summaries.answers if each.kind and not each.is_outcome]
    if numbers or options:
        yield Heading("Other questions")
        yield "For the full analysis of one, run hunchlab analyze on the data with --outcome NAME."
    if numbers:
        yield _numbers_table(summaries.means[summaries.means["question"].isin(numbers)], summaries)
    for place, answers in enumerate(options):
        yield from _options(answers, summaries, illustrate if place < MOST_FIGURES else None)


def _sentences(answers: Answers, summaries: Summaries) -> list[Markup]:
    tests = summaries.tests[summaries.tests["question"] == answers.name]
    # For a choice between two, the outcome's own tests ask the same of each factor.
    if answers.is_outcome and answers.kind == "choice" and answers.values.shape[1] == 2:
        tests = tests[tests["factor"] == ""]
    return [
        _sentence(test, _MEANS[answers.kind or "choice"])
        for test in tests.dropna(subset="p").itertuples()
    ]


def _options(
    answers: Answers, summaries: Summaries, illustrate: Illustrate | None
) -> Iterator[Block]:
    means = summaries.means[summaries.means["question"] == answers.name]
    label, n_options = _MEANS[answers.kind or "choice"], answers.values.shape[1]
    shares = answers.values.mean()
    if answers.kind == "choice" and shares.max() == 1:
        yield f"Every analysed answer to “{answers.name}” was “{shares.idxmax()}”."
        return
    if not answers.is_outcome and (tests := _sentences(answers, summaries)):
        yield Markup(" ").join(tests)
    if illustrate:
        few = (f for f in answers.factors if answers.design[f].nunique() <= len(COLORS))
        limits = (1, n_options) if answers.kind == "rank" else (0, 1)
        if answers.kind == "allocation":
            limits = (0, answers.values.sum(axis=1).max())
        figure = plot_options(means[means["factor"] == next(few, "")], label.capitalize(), limits)
        caption = f"Each option’s {label} in “{answers.name}”, with 95% intervals."
        yield illustrate(figure, f"options {answers.name}", caption)
    wide = means.assign(group=_groups(means))
    shown = {"Option": list(answers.values)}
    for group, rows in wide.groupby("group", sort=False):
        shown[f"{group} (n\xa0=\xa0{rows['participants'].iloc[0]:,})"] = rows["mean"].tolist()
    note = "Each participant counts once, by their mean."
    own = summaries.tests[summaries.tests["question"] == answers.name]
    if own["p"].count():
        note += " The tests are not adjusted, and generalise over participants only."
    for test in own[own["p"].isna()].itertuples():
        what = f"across {test.factor}" if test.factor else "between the options"
        note += f" There is no test {what}. {test.note}"
    table = pd.DataFrame(shown)
    if len(shown) - 1 > max(n_options, MOST_GROUPS):
        table = table.set_index("Option").T.reset_index(names="Group")
    yield Table(table, f"Each option’s {label}, in “{answers.name}”.", note=note)


def _groups(means: pd.DataFrame) -> list[str]:
    return [f"{row.factor}: {row.level}" if row.factor else "All" for row in means.itertuples()]


def _sentence(test: Any, label: str) -> Markup:
    label = label.partition(" (")[0]
    verb = "differed" if test.p < apa.ALPHA else "did not differ significantly"
    claim = f"In “{test.question}”, the options {verb} in {label}"
    if test.factor:
        claim = f"The pattern over the options {verb} by “{test.factor}”"
    numbers = apa.chi2_clause(test.chi2, test.df, test.p)
    return Markup("{}, {} ({}, <i>n</i> = {:,}).").format(
        claim, numbers, _TESTS[test.test], test.participants
    )


def _numbers_table(means: pd.DataFrame, summaries: Summaries) -> Table:
    """By the levels of each question's first factor, if those are few."""
    first = {
        each.name: next((f for f in each.factors[:1] if each.design[f].nunique() <= 4), "")
        for each in summaries.answers
    }
    rows = means[means["factor"] == means["question"].map(first)]
    shown = {
        "Question": rows["question"],
        "Group": _groups(rows),
        "Participants": rows["participants"],
        "Mean": rows["mean"],
        "SD": rows["sd"],
        "95% CI": list(map(apa.interval, rows["ci_low"], rows["ci_high"])),
    }
    note = "The mean of a name that ends in _correct is the proportion right."
    note *= bool(rows["question"].str.endswith("_correct").any())
    return Table(pd.DataFrame(shown), "Participants’ means.", {"95% CI": str}, note)


def _alpha_interval(scale: Any) -> str:
    ends = scale.alpha_low, scale.alpha_high
    return apa.interval(*ends) if pd.isna(ends[0]) else f"[{', '.join(map(apa.bounded, ends))}]"


def _scales_table(summaries: Summaries) -> Table:
    table = summaries.reliability
    shown = {
        "Scale": table["scale"],
        "Score": ["mean rating" if s.is_rated else "sum right" for s in summaries.scales],
        "Items": table["parts"],
        "Reversed": table["reversed"],
        "Participants": table["participants"],
        "Mean": table["mean"],
        "SD": table["sd"],
        "α": table["alpha"],
        "95% CI of α": [_alpha_interval(row) for row in table.itertuples()],
    }
    if not table["reversed"].any():
        del shown["Reversed"]
    notes = ["Cronbach’s α uses the participants who have every item."]
    if table["alpha"].isna().any():
        notes.append("It needs two items, and three such participants whose scores differ.")
    if (table["alpha"] < 0).any():
        notes.append("A negative α means that items disagree: see whether one needs reversing.")
    formats: dict[str, Any] = {"α": apa.bounded, "95% CI of α": str}
    return Table(pd.DataFrame(shown), "Scores and their reliability.", formats, " ".join(notes))
