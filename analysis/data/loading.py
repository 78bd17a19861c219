"""Sort the inputs' trials into datasets, and find the study file that each one ran under."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from hunchlab.analysis.data.background import read_background
from hunchlab.analysis.data.covariates import covariate_notes
from hunchlab.analysis.data.dataset import Dataset, make_dataset
from hunchlab.analysis.data.labels import one_spelling
from hunchlab.analysis.data.measures import option_measures
from hunchlab.analysis.data.model_columns import ModelColumns
from hunchlab.analysis.data.options import ReadingOptions
from hunchlab.analysis.data.predicted import is_predictable, predicted_measure
from hunchlab.analysis.data.questions import read_answers
from hunchlab.analysis.data.rating_scores import with_scores
from hunchlab.analysis.data.reading import ROLES, Data, Source, read_sources, study_beside
from hunchlab.analysis.data.validation import (
    check_rule_columns,
    likely_slips,
    refuse_other_variables,
    refuse_repeats,
)
from hunchlab.analysis.data.variables import (
    Variables,
    conditions_of,
    export_headers,
    outcome_question,
    variables_of,
)
from hunchlab.analysis.study_model import load_study, missing_model, model_of
from hunchlab.errors import HunchlabError, TableError
from hunchlab.experiments.schema.analysis import Plan
from hunchlab.experiments.section import suggest
from hunchlab.experiments.study import Study
from hunchlab.tables import fold

MAX_DATASETS = 50
MAX_CONDITIONS = 50


def read_datasets(data: Data | Iterable[Data], options: ReadingOptions) -> list[Dataset]:
    return split_datasets(read_sources(data, options), options)


def split_datasets(sources: Sequence[Source], options: ReadingOptions) -> list[Dataset]:
    """One dataset for each study, version and kind of participant, in the order met.

    Files without a `study` column are separate studies, unless a study is given or each
    holds one participant.
    """
    asked = options.given_study
    names = [asked.name] * len(sources) if asked else _file_labels(sources)
    pooling = []
    if not asked and _one_participant_each(sources):
        names = ["data"] * len(sources)
        pooling = [f"The {len(sources):,} files hold one participant each, so they are pooled."]
    trials = pd.concat(
        [
            source.trials.assign(
                study=source.trials.get("study", name), version=source.trials.get("version", "")
            )
            for source, name in zip(sources, names, strict=True)
        ],
        keys=range(len(sources)),
    )
    studies = list(trials["study"].unique())
    if asked and len(studies) > 1 and asked.name not in studies:
        raise HunchlabError(
            f"The data hold the studies {', '.join(studies)}, and none is {asked.name}. "
            "Analyse one of them with this study file, or leave it out."
        )
    datasets = []
    for name, rows, notes in _groups(trials, options.pool_versions):
        inputs = {index: sources[index] for index in rows.index.unique(level=0)}
        refuse_repeats(rows, inputs)
        notes += pooling
        notes += dict.fromkeys(note for source in inputs.values() for note in source.notes)
        given = asked
        if given and len(studies) > 1 and given.name != rows["study"].iloc[0]:
            given = None
        versions = {
            version: _find_study(part, inputs, given, options, notes)
            for version, part in rows.groupby("version", sort=False)
        }
        datasets.append(_dataset(name, rows, inputs, versions, options, notes))
    return datasets


def _one_participant_each(sources: Sequence[Source]) -> bool:
    """Whether these are the files of one study, as a program that saves each session leaves it."""
    if len(sources) == 1 or any("study" in source.trials for source in sources):
        return False
    crowded = [source for source in sources if source.trials["participant"].nunique() > 1]
    if 0 < len(crowded) < len(sources) / 2 and len(sources) > 3:
        raise TableError(
            f"{crowded[0].name} holds several participants, but most of the files hold one each. "
            "Leave it out, or to pool them all, name their study with --study or join the files."
        )
    return not crowded


def _file_labels(sources: Sequence[Source]) -> list[str]:
    stems = [source.path.stem if source.path else "data" for source in sources]
    uses = Counter(stems)
    return [stem if uses[stem] == 1 else f"{stem}-{n}" for n, stem in enumerate(stems, start=1)]


def _groups(trials: pd.DataFrame, pool: bool) -> Iterator[tuple[str, pd.DataFrame, list[str]]]:
    keys = ["study", "simulated"] if pool else ["study", "simulated", "version"]
    if len(trials.drop_duplicates(keys)) > MAX_DATASETS:
        raise HunchlabError(
            f"The data fall into more than {MAX_DATASETS} parts, since each study and version is "
            "one, and so is each file without a study column. Rename those columns if they mean "
            "something else, join the files of one study, or analyse fewer at once."
        )
    for study, of_study in trials.groupby("study", sort=False):
        both_kinds = of_study["simulated"].nunique() > 1
        for simulated, of_kind in of_study.groupby("simulated"):
            name = f"{study}-simulated" if both_kinds and simulated else study
            notes = []
            if both_kinds:
                notes.append(f"Real and simulated participants of {study} are analysed apart.")
            versions = [version or "unknown" for version in of_kind["version"].unique()]
            ran = f"{study} ran in {len(versions)} versions ({', '.join(versions)})."
            if len(versions) == 1:
                yield name, of_kind, notes
            elif pool:
                yield name, of_kind, [*notes, f"{ran} They are pooled here, as was asked."]
            else:
                apart = f"{ran} Each is analysed by itself; --pool-versions would join them."
                for version, rows in of_kind.groupby("version", sort=False):
                    yield f"{name}@{version or 'unknown'}", rows, [*notes, apart]


def _find_study(
    rows: pd.DataFrame,
    inputs: Mapping[int, Source],
    given: Study | None,
    options: ReadingOptions,
    notes: list[str],
) -> Study | None:
    """The design that participants saw, under the plan and the model of `given` if there is one."""
    name, version = rows["study"].iloc[0], rows["version"].iloc[0]
    if ran := study_beside((f for source in inputs.values() for f in source.folders), version):
        return options.under_given_plan(ran) if given else ran
    if given:
        if version and version != given.version:
            notes.append(
                f"The data are from version {version}, but the study file is at {given.version}. "
                "The method below may differ from what participants saw."
            )
        return given
    named = any("study" in source.trials for source in inputs.values())
    study = options.study_named(name) if named else None
    if study and study.version == version:
        return study
    if study and not version and _could_have_run(study, rows):
        notes.append(f"The data name no version, so today's {name} file describes them.")
        return study
    if version:
        notes.append(
            f"No study file was found for version {version} of {name}, so its plan and its model "
            "are not used. Keep an export's files together, or name one with --study."
        )
    return None


def _known_labels(*studies: Study | None) -> dict[str, list[str]]:
    """The labels that these studies give, by role."""
    cells = [
        (export_headers(study), cell) for study in studies if study for cell in study.timeline.cells
    ]
    return {
        role: list(dict.fromkeys(c.labels.get(own.get(role, role), "") for own, c in cells))
        for role in ("condition", "item", "cue_set", "unpacking")
    }


def _could_have_run(study: Study, rows: pd.DataFrame) -> bool:
    known = _known_labels(study)
    return all(
        role in rows and {*map(fold, rows[role].unique())} <= {*map(fold, known[role])}
        for role in ("condition", "item")
    )


def _dataset(
    name: str,
    rows: pd.DataFrame,
    inputs: Mapping[int, Source],
    versions: Mapping[str, Study | None],
    options: ReadingOptions,
    notes: list[str],
) -> Dataset:
    by_use = rows["version"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    study = next(filter(None, map(versions.get, by_use.index)), None)
    if study and options.model:
        study = load_study(study, model=options.model)
    elif options.model:
        raise HunchlabError(f"The model needs the stimuli of {name}. Name its file with --study.")
    if study and len(versions) > 1:
        notes.append(f"The plan and the model's items are those of version {study.version}.")
    for each in filter(None, versions.values()):
        refuse_other_variables(inputs, each, options)
    # Joining the files added the columns that only other studies have.
    own = {"study", "version"}.union(*(source.trials for source in inputs.values()))
    rows = rows[[column for column in rows if column in own]].copy()
    notes += _settle_labels(rows, inputs, _known_labels(*versions.values()))
    plan = options.plan_for(study)
    conditions = _conditions(rows, inputs, study, plan)
    if rows["judgment"].map(type).eq(str).sum() == rows["judgment"].count() > 0 and not study:
        rows["judgment"], merges = one_spelling(rows["judgment"], (), rows["participant"])
        notes += merges
    if options.baseline is not None:
        plan = plan.model_copy(update={"baseline": _baseline(options.baseline, conditions, name)})
    people = _participants(rows, inputs)
    if people is not None:  # Its record stands in for a column that was dropped from the trials.
        rows["finished"] &= rows["participant"].isin(people["participant"][people["finished"]])
    notes += check_rule_columns(rows, inputs, plan.exclude, versions, people)
    notes += likely_slips(rows, inputs, study, plan)
    variables = variables_of(study, plan)
    study = _for_outcome(study, variables, notes)
    rows = _with_variables(rows, variables)
    model = ModelColumns(rows, inputs, versions, study, variables, options)
    plan = model.add(plan, conditions)
    notes += model.notes
    dataset = make_dataset(rows, study, plan=plan, name=name, participants=people, notes=notes)
    dataset = replace(dataset, variables=model.named_in(dataset.variables))
    if study and study.blocks:
        dataset = replace(dataset, all_answers=read_answers(study, plan, rows, inputs, people))
        dataset = with_scores(dataset, model.scores) if model.scores else dataset
    dataset.notes.extend([*outcome_notes(dataset), *covariate_notes(dataset)])
    dataset = replace(dataset, background=read_background(rows, inputs, people))
    return replace(dataset, pooled=versions) if len(versions) > 1 else dataset


def outcome_notes(dataset: Dataset) -> Iterator[str]:
    """Whose answers and which option the means are of, where the researcher has not said."""
    measure, study = dataset.variables.measure, dataset.study
    if study and (unasked := [c for c in study.condition_names if c not in dataset.conditions]):
        yield (
            f"{outcome_question(study, dataset.plan).name} is not asked in {', '.join(unasked)}, "
            "so its counts and tests leave out those participants."
        )
    if measure is None or measure.option is None:
        return
    if study is None:
        others = " or ".join(repr(label) for label in measure.labels if label != measure.option)
        yield f"In {measure.name}, {measure.option!r} counts as 1, and {others} as 0."
        return
    question = outcome_question(study, dataset.plan)
    names = [each.name for each in option_measures(question) if each.option != measure.option]
    if fold(dataset.plan.outcome or question.name) == fold(question.name):
        yield (
            f"The conditions' means and tests are about the option {measure.option!r} of "
            f"{question.name}. For another, name an outcome such as {names[0]}."
        )


def _for_outcome(study: Study | None, variables: Variables, notes: list[str]) -> Study | None:
    """The study, without a model that predicts something other than this outcome."""
    if variables.transform:
        notes.append(
            f"The outcome is {variables.outcome_label}, the natural logarithm. Every mean, "
            "difference and tested value is in its units."
        )
    if study is None or study.model is None:
        return study
    if missing := missing_model(study):
        notes.append(f"The model {missing!r} is not fitted. Name its file with --model.")
        return study.revised(model=None)
    is_log, measure = model_of(study).answers == "log", variables.measure
    planned = predicted_measure(study)
    if variables.transform == ("log" if is_log else None):
        if measure == planned:
            return study
        is_column = measure and measure.name in [each.name for each in study.codebook.trials]
        if measure and is_column and is_predictable(study.outcome, measure):
            return study.revised(analysis=study.analysis.model_dump() | {"outcome": measure.name})
    predicted = f"log({planned.name})" if is_log else planned.name
    notes.append(f"The model predicts {predicted}, so it is not fitted to this outcome.")
    return study.revised(model=None)


def _with_variables(rows: pd.DataFrame, variables: Variables) -> pd.DataFrame:
    if variables.outcome == "rt_ms":
        rows = rows.drop(columns="rt_ms", errors="ignore")
    rows = rows.rename(columns=variables.by_role)
    if rows.columns.has_duplicates and variables.outcome in ROLES:
        raise HunchlabError(f"{variables.outcome} has a role of its own. Name another outcome.")
    return rows


def _settle_labels(
    rows: pd.DataFrame, inputs: Mapping[int, Source], known: Mapping[str, list[str]]
) -> list[str]:
    """Give each label in `rows` one spelling, and return a note of each that changed."""
    notes = []
    for role in filter(rows.__contains__, known):
        labels = {}
        for index, source in inputs.items():
            if (cells := source.roles.get(role)) is None:
                if role == "item":
                    raise TableError(
                        f"{source.name} has no column called item, unlike the files that it is "
                        "pooled with. Add it, or analyse the file by itself."
                    )
            elif role in ("condition", "item"):
                cells.of_rows(rows.loc[index].index).refuse_gaps(known[role])
                labels[index] = cells.text
            else:  # These are empty where they do not apply.
                labels[index] = cells.levels(known[role])
        column = pd.concat(labels).reindex(rows.index).fillna("").rename(role)
        rows[role], merges = one_spelling(column, known[role], rows["participant"])
        notes += merges
    return notes


def _baseline(asked: str, conditions: list[str], name: str) -> str:
    alike = [condition for condition in conditions if fold(condition) == fold(asked)]
    if asked in conditions or len(alike) == 1:
        return asked if asked in conditions else alike[0]
    raise HunchlabError(
        f"The baseline {asked!r} is not a condition of {name}. {suggest(asked, conditions)}"
    )


def _conditions(
    rows: pd.DataFrame, inputs: Mapping[int, Source], study: Study | None, plan: Plan
) -> list[str]:
    if study is None:
        conditions = sorted(rows["condition"].unique())
        if len(conditions) > MAX_CONDITIONS:
            raise TableError(
                f"The condition column has {len(conditions)} levels, and the most is "
                f"{MAX_CONDITIONS}. Name the right column with --column condition=NAME, or "
                "give --wide a narrower pattern."
            )
        return conditions
    if (strange := ~rows["condition"].isin(conditions_of(study, plan))).any():
        index, row = strange.idxmax()
        found = rows["condition"][strange].iloc[0]
        raise TableError(
            f"{inputs[index].name}, row {row}: {found!r} is not a condition of {study.name}. "
            f"{suggest(found, conditions_of(study, plan))}"
        )
    if study.main_factor in study.timeline.between:
        seen = rows.groupby("participant")["condition"].nunique()
        if seen.max() > 1:
            raise TableError(
                f"Participant {seen.idxmax()!r} has several conditions, but {study.name} gives "
                "each participant one. Check the participant column and the study file."
            )
    return conditions_of(study, plan)


def _participants(rows: pd.DataFrame, inputs: Mapping[int, Source]) -> pd.DataFrame | None:
    """The dataset's rows of participants.csv, if every input has one that covers its trials."""
    tables = [source.participants for source in inputs.values()]
    if any(table is None for table in tables):
        return None
    people = pd.concat(tables, ignore_index=True)
    ours = people["version"].isin(rows["version"].unique())
    people = people[ours & (people["simulated"] == rows["simulated"].iloc[0])]
    people = people.drop_duplicates("participant", keep="last")
    return people if rows["participant"].isin(people["participant"]).all() else None
