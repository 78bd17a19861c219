"""`freeze`: fix a study's design, tests and predictions before its data exist."""

from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from sqlalchemy import func, select

from hunchlab.analysis.modeling.predictions import predictions_by_item
from hunchlab.analysis.report.preregistration_text import preregistration_text
from hunchlab.analysis.stats.default_model import planned_formula
from hunchlab.analysis.study_model import full_settings, load_study, model_of
from hunchlab.checking import plan_advice
from hunchlab.errors import HunchlabError
from hunchlab.experiments.preregistration import (
    Contents,
    FrozenPlan,
    parse_plan,
    plan_file_name,
    plans_folder,
    public_part,
    seal,
    write_plan,
)
from hunchlab.experiments.study import Study
from hunchlab.webapp.store.controls import read_controls
from hunchlab.webapp.store.database import hold_lock
from hunchlab.webapp.store.migrate import open_store
from hunchlab.webapp.store.plans import adopt_plan, plan_texts
from hunchlab.webapp.store.schema import participants
from hunchlab.webapp.workspace import Workspace, is_workspace, open_workspace


@dataclass(frozen=True)
class Frozen:
    """A frozen plan, the file that holds it, and anything that its owner should know.

    `preregistration` is the file that says it in prose.
    """

    plan: FrozenPlan
    path: Path
    notes: list[str]
    preregistration: Path

    @property
    def hash(self) -> str:
        return self.plan.hash

    @property
    def predictions(self) -> pd.DataFrame:
        """As the plan holds them. Empty for a study without a model."""
        by_item = self.plan.contents.predictions
        rows = [(item, *cell) for item, cells in by_item.items() for cell in cells.items()]
        return pd.DataFrame(rows, columns=["item", "condition", "prediction"])

    def __repr__(self) -> str:
        return f"<Frozen plan {self.hash} in {self.path}>"


def freeze(
    study: Study | str | Path,
    out: str | Path | None = None,
    *,
    model: str | Path | None = None,
    workspace: str | Path = ".",
) -> Frozen:
    """Write the study's design, exclusions, tests, model options and predictions under one hash.

    A workspace keeps the file, and records the hash with everyone who enrols from now on. `out`
    gets a copy, and is needed outside a workspace. Beside each is the preregistration in prose.
    Freezing an unchanged study keeps its hash.
    """
    folder, copy = Path(workspace), None if out is None else Path(out)
    loaded = load_study(study, folder, model=model)
    slips = list(plan_advice(loaded))  # Fixing one once there are data would be a deviation.
    contents = _contents(loaded)
    for path in [] if copy is None else [copy, _prose_path(copy)]:
        if path.exists():
            raise HunchlabError(f"{path} exists, and a plan never replaces a file. Name another.")
    if not is_workspace(folder):
        if copy is None:
            raise HunchlabError(
                f"{folder.resolve()} is not a workspace, so no database can record the plan. Run "
                "this in the study's workspace, or write only the file with --out FILE."
            )
        unrecorded = (
            "This is not a workspace, so no participant will carry the hash. "
            f"Give `analyze` the file with --plan {copy}."
        )
        plan = seal(contents)
        write_plan(plan.text, copy)
        return Frozen(plan, copy, [*slips, unrecorded], _write_prose(plan, copy, None))
    plan, path, notes, enrolled = _adopt(contents, open_workspace(folder))
    prose = _write_prose(plan, path, enrolled)
    if copy is not None:
        write_plan(plan.text, copy)
        prose = _write_prose(plan, copy, enrolled)
    return Frozen(plan, copy or path, [*slips, *notes], prose)


def _prose_path(plan_file: Path) -> Path:
    return plan_file.with_name(f"{plan_file.stem}-preregistration.md")


def _write_prose(plan: FrozenPlan, plan_file: Path, enrolled: int | None) -> Path:
    """One from an earlier freeze of the same plan is kept, since its owner may have added to it."""
    if not (path := _prose_path(plan_file)).exists():
        write_plan(preregistration_text(plan, enrolled), path)
    return path


def _contents(study: Study) -> Contents:
    predictions, hashes = {}, {}
    if study.model is not None:
        study = study.revised(model=full_settings(study))  # A default is a choice too.
        predictions, hashes = predictions_by_item(study), model_of(study).hashes()
    return Contents(
        frozen_at=datetime.now(UTC),
        hunchlab=version("hunchlab"),
        hashes=hashes,
        default_formula=str(planned_formula(study)),
        study=public_part(study),
        predictions=predictions,
    )


def _adopt(contents: Contents, workspace: Workspace) -> tuple[FrozenPlan, Path, list[str], int]:
    """The plan in force, its file, any notes, and how many people came before it."""
    name, notes = contents.study.name, []
    with open_store(workspace) as store, store.writing() as db:
        hold_lock(db, f"freeze {name}")
        plan = seal(contents)
        if text := plan_texts(db, name).get(read_controls(db, name).plan_hash or ""):
            current = parse_plan(text, f"The stored plan of {name}")
            if current.contents.says_the_same_as(contents):
                plan = current
                notes.append("Nothing has changed since the last freeze, so its hash is kept.")
        adopt_plan(db, plan)
        before = select(func.count()).where(
            participants.c.study == name,
            participants.c.kind == "person",
            participants.c.plan_hash.is_distinct_from(plan.hash),
        )
        enrolled = db.scalar(before) or 0
        earlier = db.scalar(before.where(participants.c.version == contents.study.version))
        path = plans_folder(workspace.folder, name) / plan_file_name(plan.hash)
        write_plan(plan.text, path)
    if earlier and not contents.study.analysis.exclude.pilot:
        notes.append(
            f"{earlier:,} of the participants enrolled before this plan. An analysis that includes "
            "them is held to the plan that they enrolled under, or is exploratory without one. "
            "If they were a pilot, set pilot = true in [analysis.exclude] and freeze again."
        )
    return plan, path, notes, enrolled
