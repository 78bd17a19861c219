"""The versions in which a study ran: when, for whom, and what changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pandas as pd

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.preregistration.deviations import differences
from hunchlab.analysis.report.page import Block, Heading, Table
from hunchlab.analysis.report.sections.preregistration import excerpts
from hunchlab.analysis.report.sections.sample import dates
from hunchlab.experiments.study import BACKSTAGE, Study

MOST_CHANGES = 12


@dataclass(frozen=True)
class Version:
    """`began` has a time, or a gap, for each participant with a trial."""

    name: str
    study: Study | None
    began: pd.Series


def version_blocks(datasets: Sequence[Dataset]) -> Iterator[Block]:
    """Nothing for a study that ran in one version."""
    studies: dict[tuple[str, bool], list[Version]] = {}
    for dataset in (each.origin or each for each in datasets):
        studies.setdefault((dataset.study_name, dataset.simulated), []).extend(_versions(dataset))
    for (name, simulated), versions in studies.items():
        if len(versions) > 1:
            if all(each.began.notna().any() for each in versions):
                versions.sort(key=lambda each: each.began.min())
            if len(studies) > 1:
                yield Heading(name + " (simulated)" * simulated)
            yield _dates_table(name, versions)
            yield from _changes_table(versions)


def _versions(dataset: Dataset) -> Iterator[Version]:
    if dataset.background is None:
        return
    for name, people in dataset.trials.groupby("version", sort=False)["participant"]:
        study = dataset.pooled.get(name, dataset.study)
        ran = study if study and study.version == name else None
        began = dataset.background["began"].reindex(people.astype(str).unique())
        yield Version(name or "unknown", ran, began)


def _dates_table(name: str, versions: Sequence[Version]) -> Table:
    shown = pd.DataFrame(
        [(each.name, dates(each.began) or None, len(each.began)) for each in versions],
        columns=["Version", "Dates (UTC)", "Participants"],
    )
    notes = ["Participants are counted before exclusions."]
    if shown["Dates (UTC)"].isna().any():
        notes.append("The data lack dates, so the order is that of the rows.")
    notes += [
        f"No study file was found for {each.name}, so its changes are not known."
        for each in versions
        if each.study is None
    ]
    return Table(shown.dropna(axis=1, how="all"), f"The versions of {name}.", note=" ".join(notes))


def _changes_table(versions: Sequence[Version]) -> Iterator[Table]:
    rows = []
    for before, after in pairwise(each.study for each in versions if each.study):
        changes = list(differences("", _settings(before), _settings(after)))
        rows += [(after.version, each.setting, *excerpts(each)) for each in changes[:MOST_CHANGES]]
        if rest := changes[MOST_CHANGES:]:
            rows.append((after.version, f"and {len(rest):,} more", "", ""))
    if rows:
        yield Table(
            pd.DataFrame(rows, columns=["Version", "Setting", "Before", "After"]),
            "What each version changed from the one before it.",
            note="The study-VERSION.toml files beside the data have each version whole.",
        )


def _settings(study: Study) -> dict[str, Any]:
    return dict(_by_name(study.model_dump(mode="json", exclude=BACKSTAGE)))


def _by_name(value: Any) -> Any:
    """Lists of items, blocks or questions as tables, so that a change is found where it is."""
    if isinstance(value, dict):
        return {key: _by_name(each) for key, each in value.items()}
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        return {each.get("name", str(n)): _by_name(each) for n, each in enumerate(value, start=1)}
    return value
