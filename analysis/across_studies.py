"""What needs several studies: comparisons of their effects, and joint fits of the model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.findings import Findings
from hunchlab.analysis.overlay import Difference, Fit, fit_model, samples_difference
from hunchlab.analysis.stats.contrasts import Contrast, study_contrasts
from hunchlab.analysis.stats.ttests import run_ttests


@dataclass(frozen=True)
class Comparison:
    """One study's effects, and its fitted effort, minus those of `other`."""

    found: Findings
    other: Findings
    contrasts: list[Contrast]
    ttests: pd.DataFrame
    effort: Difference | None

    @property
    def datasets(self) -> tuple[Dataset, Dataset]:
        return self.found.dataset, self.other.dataset


@dataclass(frozen=True)
class JointFit:
    """One set of parameters for several studies."""

    members: list[Findings]
    fit: Fit

    @property
    def datasets(self) -> list[Dataset]:
        return [found.dataset for found in self.members]

    @property
    def name(self) -> str:
        return "+".join(found.dataset.name for found in self.members)


@dataclass(frozen=True)
class Across:
    """`gaps` says which of the planned analyses these inputs do not allow."""

    comparisons: list[Comparison]
    joint_fits: list[JointFit]
    gaps: list[str]


def examine_across(findings: Sequence[Findings], *, seed: int) -> Across:
    """The analyses that the plans ask for with `compare_with` and `joint_fit_with`."""
    gaps: list[str] = []
    comparisons = [each for found in findings for each in _comparisons(found, findings, gaps)]
    groups = {
        frozenset(member.dataset for member in members): members
        for found in reversed(findings)
        if (members := _joint_members(found, findings, gaps))
    }
    joint_fits = [_joint_fit(members, seed) for members in reversed(groups.values())]
    return Across(comparisons, joint_fits, list(dict.fromkeys(gaps)))


def _named(name: str, like: Findings, findings: Sequence[Findings]) -> list[Findings]:
    """Each version of the study `name`. People are never set against simulated participants."""
    return [
        found
        for found in findings
        if found.dataset.study_name == name and found.dataset.simulated == like.dataset.simulated
    ]


def _absent(found: Findings, analysis: str, name: str) -> str:
    kind = "simulated" if found.dataset.simulated else "real"
    return (
        f"The plan of {found.dataset.study_name} has a {analysis} with {name}, but no {kind} data "
        f"of {name} were given."
    )


def _comparisons(
    found: Findings, findings: Sequence[Findings], gaps: list[str]
) -> Iterator[Comparison]:
    for name in found.dataset.plan.compare_with:
        others = [other for other in _named(name, found, findings) if other is not found]
        if not others:
            gaps.append(_absent(found, "comparison", name))
        for other in others:
            contrasts = list(study_contrasts(found.dataset, other.dataset))
            effort = None
            # Versions of one study share a random stream, so their resamples are not independent.
            if (
                found.fit
                and other.fit
                and found.dataset.study_name != name
                and found.fit.shares_effort(other.fit)
            ):
                effort = samples_difference(found.fit, other.fit)
            yield Comparison(found, other, contrasts, run_ttests(contrasts), effort)


def _joint_members(
    found: Findings, findings: Sequence[Findings], gaps: list[str]
) -> list[Findings]:
    members: list[Findings] = []
    names = dict.fromkeys([found.dataset.study_name, *found.dataset.plan.joint_fit_with])
    if len(names) == 1:
        return []
    lacking = f"The joint fit of {found.dataset.study_name} was not made:"
    for name in names:
        versions = _named(name, found, findings)
        if not versions:
            gaps.append(_absent(found, "joint fit", name))
        elif len(versions) > 1:
            gaps.append(f"{lacking} {name} has several versions. Pool them, or give one.")
        elif versions[0].fit is None:
            gaps.append(f"{lacking} the model was not fitted to {name}.")
        elif (
            members
            and members[0].fit
            and type(members[0].fit.model) is not type(versions[0].fit.model)
        ):
            gaps.append(f"{lacking} {name} has another model.")
        else:
            members.append(versions[0])
    return members if len(members) == len(names) else []


def _joint_fit(members: list[Findings], seed: int) -> JointFit:
    datasets = [found.dataset for found in members]
    answers = pd.concat([dataset.judgments for dataset in datasets], ignore_index=True)
    return JointFit(members, fit_model(answers, [d.study for d in datasets if d.study], seed=seed))
