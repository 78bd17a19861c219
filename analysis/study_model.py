"""The model that a study's `[model]` table names, and the stimuli that the study gives it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from hunchlab.analysis.event_sets import event_queries
from hunchlab.errors import StudyError
from hunchlab.experiments import loading
from hunchlab.experiments.diagnostics import explain
from hunchlab.experiments.section import suggest
from hunchlab.experiments.study import Study
from hunchlab.experiments.wording import format_count
from hunchlab.model.errors import ModelError
from hunchlab.model.interface import Model, Stimulus
from hunchlab.model.registry import DEFAULT_MODEL, MODELS


def load_study(study: Study | str | Path, workspace: str | Path = ".") -> Study:
    """The validated study of that name or file, its `[model]` included."""
    loaded = loading.load_study(study, workspace)
    if loaded.model is not None:
        source = (
            loaded.name if isinstance(study, Study) else loading.find_study(study, Path(workspace))
        )
        validate_model(loaded.model, str(source))
    return loaded


def model_of(study: Study) -> Model:
    if study.model is None:
        raise StudyError(f"{study.name} has no [model] section. Add one: see docs/model.md.")
    return validate_model(study.model, study.name)


def with_model(study: Study, **settings: Any) -> Study:
    """The study with some of its `[model]` settings replaced. None leaves a setting alone."""
    changes = {
        name: value.item() if isinstance(value, np.generic) else value  # As a fit's table gives.
        for name, value in settings.items()
        if value is not None
    }
    if not changes:
        return study
    return load_study(study.revised(model=full_settings(study) | changes))


def full_settings(study: Study) -> dict[str, Any]:
    """`[model]` with every default written out, and its name unless that is the default."""
    settings = model_of(study).model_dump(exclude_none=True)
    name = (study.model or {}).get("name", DEFAULT_MODEL)
    return settings if name == DEFAULT_MODEL else {"name": name} | settings


def stimuli_of(study: Study) -> list[Stimulus]:
    """In the order of `study.timeline.cells`, with their events if the study's model reads them."""
    main, cells = study.main_factor or "", study.timeline.cells
    phrases = [cell.labels.get("event", "") for cell in cells]
    events = {}
    if study.model is not None and model_of(study).reads_events:
        events = event_queries(
            filter(None, phrases), lambda p: f"{study.name}, item {cells[phrases.index(p)].item!r}"
        )
    return [
        Stimulus(cell.item, cell.levels.get(main, ""), cell.levels, cell.fields, events.get(phrase))
        for cell, phrase in zip(cells, phrases, strict=True)
    ]


def cell_keys(study: Study) -> list[str]:
    """The labels that tell the cells apart: item, condition, and any that those leave open."""
    cells, names = study.timeline.cells, ["item", study.main_factor or "condition"]

    def n_distinct(names: list[str]) -> int:
        return len({tuple(map(cell.labels.get, names)) for cell in cells})

    for name in (*study.timeline.factors, "block"):
        if n_distinct([*names, name]) > n_distinct(names):
            names.append(name)
    return ["item", "condition", *names[2:]]


@contextmanager
def modelling(study: Study) -> Iterator[tuple[Model, list[Stimulus]]]:
    """The study's model and stimuli. What the model refuses is a fault of that study."""
    model = model_of(study)
    if model.scale and model.scale != study.outcome.scale:
        raise StudyError(
            f"{study.name}: the model answers from {model.scale[0]} to {model.scale[1]}, and the "
            f"question {study.outcome.name!r} does not. Change the question, or remove [model]."
        )
    try:
        yield model, stimuli_of(study)
    except ModelError as error:
        raise StudyError(f"{study.name}: {error}") from error


def model_notes(study: Study) -> list[str]:
    """Sentences on the stimuli that the model serves badly. One that it cannot serve raises."""
    if study.model is None:
        return []
    with modelling(study) as (model, stimuli):
        return model.notes(stimuli)


def describe_model(study: Study) -> str:
    """Its parameters as the study states them."""
    model = model_of(study)
    return describe_values(model, {name: getattr(model, name) for name in model.parameters})


def describe_values(model: Model, values: Mapping[str, float]) -> str:
    """`3 chains and noise = 0.25`."""
    nouns = {name: parameter.counts for name, parameter in model.parameters.items()}
    clauses = (
        format_count(value, nouns[name]) if nouns[name] else f"{name} = {value:.3g}"
        for name, value in values.items()
    )
    return " and ".join(clauses)


def validate_model(table: Mapping[str, Any], source: str) -> Model:
    settings = dict(table)
    if (name := str(settings.pop("name", DEFAULT_MODEL))) not in MODELS:
        raise StudyError(f"{source}: model.name is {name!r}. {suggest(name, MODELS)}")
    known = ["name", *MODELS[name].model_fields]
    if unknown := [key for key in settings if key not in known]:
        found = f"{source}: model.{unknown[0]} is not a setting."
        raise StudyError(f"{found} {suggest(unknown[0], known)}")
    return validated(MODELS[name], settings, source)


def validated(kind: type[Model], settings: Mapping[str, Any], source: str) -> Model:
    try:
        return _in_file(kind).validate_python({"model": settings})["model"]
    except ValidationError as error:
        raise StudyError(explain(error, source)) from error


@cache
def _in_file(kind: type[Model]) -> TypeAdapter[dict[str, Model]]:
    """Validates a table under its key, so that a fault is located as in the file."""
    return TypeAdapter(dict[str, kind])  # type: ignore[valid-type]
