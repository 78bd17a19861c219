"""Find the frozen plan that a dataset was collected under, and hold its analysis to it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from hunchlab.analysis.data.adherence import EVERYTHING, NOTHING, Adherence, Deviation
from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.data.reading import Source
from hunchlab.analysis.preregistration.deviations import plan_deviations, study_deviations
from hunchlab.analysis.preregistration.stopping import stopping_deviations, with_pilot_marked
from hunchlab.errors import HunchlabError
from hunchlab.experiments.preregistration import (
    PLAN_FILES,
    FrozenPlan,
    altered,
    plan_file_name,
    plans_folder,
    read_plan,
)


def hold_to_plans(
    datasets: Sequence[Dataset],
    sources: Sequence[Source],
    plan_files: Iterable[Path],
    workspace: Path,
) -> list[Dataset]:
    """The datasets, each with its `adherence` if it has a frozen plan.

    The hash recorded with the participants decides which plan that is. Data that record none take
    their study's plan from `plan_files`, or if simulated, the workspace's latest.
    """
    given = {path: read_plan(path) for path in plan_files}
    folders = list(dict.fromkeys(folder for source in sources for folder in source.folders))
    held = []
    for dataset in datasets:
        stored = [plans_folder(workspace, dataset.study_name)] if dataset.study else []
        own = [plan for plan in given.values() if plan.contents.study.name == dataset.study_name]
        if dataset.plan.exclude.pilot:
            dataset = with_pilot_marked(dataset, _carried_plans(dataset, own, folders + stored))
        held.append(replace(dataset, adherence=_adherence(dataset, own, folders, stored)))
    used = {d.adherence.plan.hash for d in held if d.adherence and d.adherence.plan}
    for path, plan in given.items():
        if plan.hash not in used:
            raise HunchlabError(
                f"{path} is a plan of {plan.contents.study.name}, but not the one that these data "
                "were collected under. Leave out --plan, or give the right file."
            )
    return held


def _carried_plans(
    dataset: Dataset, given: list[FrozenPlan], folders: list[Path]
) -> list[FrozenPlan]:
    """The plans that anyone enrolled under, oldest first. Empty if one of them is lost."""
    people = dataset.participants
    hashes = (
        set(people["plan_hash"].dropna()) if people is not None and "plan_hash" in people else set()
    )
    found = [_find(plan_hash, given, folders) for plan_hash in hashes - {""}]
    return sorted(filter(None, found), key=_frozen_at) if all(found) else []


def _adherence(
    dataset: Dataset, given: list[FrozenPlan], folders: list[Path], stored: list[Path]
) -> Adherence | None:
    if (hashes := _recorded_hashes(dataset)) is None:
        return _without_record(dataset, given, folders, stored)
    plans = []
    for plan_hash in hashes[hashes != ""].unique():
        if (plan := _find(plan_hash, given, folders + stored)) is None:
            lost = Deviation("plan file", plan_file_name(plan_hash), "not found", EVERYTHING)
            return Adherence(None, [lost], "Keep it with the export, or name it with --plan.")
        plans.append(plan)
    plans = sorted(plans, key=_frozen_at) or given or _plans_in(folders, dataset.study_name)[-1:]
    if not plans:
        return None
    early = (hashes == "").sum()
    timing = f"Of {len(hashes):,} participants, {early or 'none'} enrolled before it was frozen."
    return _held_to(plans[0], dataset, timing, list(_timing_deviations(plans, hashes)))


def _without_record(
    dataset: Dataset, given: list[FrozenPlan], beside: list[Path], stored: list[Path]
) -> Adherence | None:
    """For data that do not say what was frozen when each participant enrolled."""
    unknown = "These data do not record whether it was frozen before they were collected."
    if given:
        return _held_to(given[0], dataset, unknown, [])
    if dataset.simulated and (plans := _plans_in(beside + stored, dataset.study_name)):
        return _held_to(plans[-1], dataset, "Simulated data only rehearse the latest plan.", [])
    if plans := _plans_in(beside, dataset.study_name):
        lost = Deviation("record of enrolment", "participants.csv", "not found", EVERYTHING)
        return _held_to(plans[0], dataset, unknown, [lost])
    return None


def _recorded_hashes(dataset: Dataset) -> pd.Series | None:
    """The hash, or "", of each participant who is not excluded. None if there is no record."""
    people = dataset.participants
    if people is None or "plan_hash" not in people:
        return None
    present = people["participant"].isin(dataset.filtered.trials["participant"].unique())
    return people["plan_hash"][present].fillna("")


def _find(plan_hash: str, given: list[FrozenPlan], folders: list[Path]) -> FrozenPlan | None:
    if not re.fullmatch("[0-9a-f]{64}", plan_hash):
        raise HunchlabError(
            f"participants.csv has the plan_hash {plan_hash[:70]!r}, which is not a hash. "
            "Export the data again."
        )
    for path in (folder / plan_file_name(plan_hash) for folder in folders):
        if path.is_file():
            if (plan := read_plan(path)).hash != plan_hash:
                raise altered(str(path))
            return plan
    return next((plan for plan in given if plan.hash == plan_hash), None)


def _plans_in(folders: list[Path], study: str) -> list[FrozenPlan]:
    """The study's plans in these folders, oldest first."""
    paths = (path for folder in folders for path in folder.glob(PLAN_FILES))
    plans = [plan for plan in map(read_plan, paths) if plan.contents.study.name == study]
    return sorted(plans, key=_frozen_at)


def _frozen_at(plan: FrozenPlan) -> float:
    return plan.contents.frozen_at.timestamp()


def _timing_deviations(plans: list[FrozenPlan], hashes: pd.Series) -> Iterator[Deviation]:
    """Only the first plan came before all the data, so a later one cannot make a result planned."""
    if early := (hashes == "").sum():
        yield Deviation("enrolled before the freeze", "0", f"{early:,}", EVERYTHING)
    for later in plans[1:]:
        yield Deviation("plan frozen again", plans[0].hash[:12], later.hash[:12], NOTHING)


def _held_to(plan: FrozenPlan, dataset: Dataset, timing: str, found: list[Deviation]) -> Adherence:
    frozen = plan.contents
    compared = {frozen.study.version, dataset.study.version if dataset.study else "", ""}
    unseen = [
        Deviation("version", frozen.study.version, version, EVERYTHING)
        for version in dataset.trials["version"].unique()
        if version not in compared
    ]
    deviations = [
        *found,
        *unseen,
        *stopping_deviations(frozen.study, dataset, datetime.now(UTC).date()),
        *plan_deviations(frozen, dataset),
        *study_deviations(frozen, dataset.study),
    ]
    return Adherence(plan, deviations, timing)
