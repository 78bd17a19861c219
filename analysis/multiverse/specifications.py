"""Every way to combine the open choices of a model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hunchlab.analysis.study_model import model_of, modelling, with_model
from hunchlab.experiments.study import Study

OWN_FILE = "own"


class OtherFile(NamedTuple):
    """A file to try in place of the study's own, for the choice called `setting`."""

    setting: str
    label: str
    path: Path


@dataclass(frozen=True)
class Specification:
    """A level of each choice, by name, and perhaps one other file."""

    levels: frozenset[tuple[str, str]]
    file: OtherFile | None = None

    @property
    def name(self) -> str:
        """For a message."""
        levels = (f"{name} = {level}" for name, level in sorted(self.levels))
        return self.file.label if self.file else ", ".join(levels)

    def labels(self, study: Study) -> dict[str, str]:
        """Its columns in `robustness.csv`."""
        labels = dict.fromkeys(model_of(study).choices, OWN_FILE) | dict(self.levels)
        return labels | {self.file.setting: self.file.label} if self.file else labels

    def apply(self, study: Study) -> Study:
        file = {self.file.setting: str(self.file.path)} if self.file else {}
        return with_model(study, **dict(self.levels), **file)

    def form(self, study: Study) -> str:
        """`exact` or `sampled`, or `refitted` if it uses another file."""
        if self.file:
            return "refitted"
        with modelling(study) as (model, stimuli):
            return "exact" if model.at(**dict(self.levels)).is_exact(stimuli) else "sampled"


def own_specification(study: Study) -> Specification:
    model = model_of(study)
    return _specify({n: getattr(model, n) for n, choice in model.choices.items() if choice.levels})


def specifications(
    studies: Sequence[Study], files: Sequence[OtherFile] = (), *, exact_only: bool
) -> list[Specification]:
    """Every combination with the studies' own files, and the exact ones with each of `files`.

    A study's own choices are always among them, even if they have no exact form.
    """
    own = list(map(own_specification, studies))
    crossed = list(map(_specify, model_of(studies[0]).combinations()))
    exact = [each for each in crossed if each.form(studies[0]) == "exact"]
    elsewhere = [Specification(each.levels, file) for file in files for each in [*own, *exact]]
    return list(dict.fromkeys([*own, *(exact if exact_only else crossed), *elsewhere]))


def unvaried_choices(study: Study, tried: Sequence[Specification]) -> Iterator[str]:
    """The choices that have a level which no specification tried."""
    levels = {level for each in tried for level in each.levels}
    for name, choice in model_of(study).choices.items():
        if any((name, level) not in levels for level in choice.levels):
            yield name


def _specify(levels: Mapping[str, str]) -> Specification:
    return Specification(frozenset(levels.items()))
