"""`freeze`: fix a study's design, tests and predictions before its data exist."""

from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from sqlalchemy import func, select

from hunchlab.analysis.modeling.predictions import predictions_by_item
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
    """A frozen plan, the file that holds it, and anything that its owner should know."""

    plan: FrozenPlan
    path: Path
    notes: list[str]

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
    study: Study | str | Path, out: str | Path | None = None, *, workspace: str | Path = "."
) -> Frozen:
    """Write the study's design, exclusions, tests, model options and predictions under one hash.

    A workspace keeps the file, and records the hash with everyone who enrols from now on. `out`
    gets a copy, and is needed outside a workspace. Freezing an unchanged study keeps its hash.
    """
    folder, copy = Path(workspace), None if out is None else Path(out)
    loaded = load_study(study, folder)
    slips = list(plan_advice(loaded))  # Fixing one once there are data would be a deviation.
    contents = _contents(loaded)
    if copy is not None and copy.exists():
        raise HunchlabError(f"{copy} exists, and a plan never replaces a file. Name another.")
    if not is_workspace(folder):
        if copy is None:
            raise HunchlabError(
                f"{folder.resolve()} is not a workspace, so no database can record the plan. Run "
                "this in the study's workspace, or write only the file with --out FILE."
            )
        plan = seal(contents)
        write_plan(plan.text, copy)
        unrecorded = (
            "This is not a workspace, so no participant will carry the hash. "
            f"Give `analyze` the file with --plan {copy}."
        )
        return Frozen(plan, copy, [*slips, unrecorded])
    frozen = _adopt(contents, open_workspace(folder))
    if copy is not None:
        write_plan(frozen.plan.text, copy)
    return Frozen(frozen.plan, copy or frozen.path, [*slips, *frozen.notes])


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


def _adopt(contents: Contents, workspace: Workspace) -> Frozen:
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
        earlier = db.scalar(
            select(func.count()).where(
                participants.c.study == name,
                participants.c.version == contents.study.version,
                participants.c.kind == "person",
                participants.c.plan_hash.is_distinct_from(plan.hash),
            )
        )
        path = plans_folder(workspace.folder, name) / plan_file_name(plan.hash)
        write_plan(plan.text, path)
    if earlier:
        notes.append(
            f"{earlier:,} of the participants enrolled before this plan. An analysis that includes "
            "them is held to the plan that they enrolled under, or is exploratory without one."
        )
    return Frozen(plan, path, notes)
