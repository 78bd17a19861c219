import io
import subprocess
import sys
from dataclasses import fields
from typing import get_type_hints

import numpy as np
import pandas as pd
import pytest

import hunchlab
from hunchlab.analysis.modeling.predictions import GRIDS, prediction_grid
from hunchlab.analysis.study_model import (
    model_notes,
    model_of,
    stimuli_of,
    with_model,
)
from hunchlab.errors import StudyError
from hunchlab.experiments.schema.simulation import model_files
from hunchlab.experiments.study import Study
from hunchlab.model.options import MAX_HIDDEN, MAX_SAMPLES, Options
from hunchlab.model.scenes.sampler import SceneSampler
from hunchlab.model.scenes.space import SIMULATED
from hunchlab.model.scenes.topics import shipped_scene_model

EXP1, EXP2 = hunchlab.load_study("exp1"), hunchlab.load_study("exp2")


def with_first_item(study, **changes):
    return study.revised(items=[study.items[0] | changes, *study.items[1:]])


def axes(hiddens, max_samples):
    return {"hidden": hiddens, "samples": range(1, max_samples + 1)}


def condition_means(table):
    return table.groupby("condition").prediction.mean()


def test_typical_examples_raise_the_judgment_and_atypical_ones_lower_it(cli):
    table = pd.read_csv(io.StringIO(cli("predict", "exp1", "--hidden", 6, "--samples", 230).stdout))
    assert list(table) == ["item", "condition", "prediction"]
    assert len(table) == 36
    means = condition_means(table)
    assert 100 > means.typical > means.packed > means.atypical > 1
    np.testing.assert_allclose(table.prediction, prediction_grid(EXP1)[:, 5, 229], atol=1e-8)


def test_the_cue_decides_which_unpacking_is_judged_likelier():
    labels = pd.DataFrame(cell.labels for cell in EXP2.timeline.cells)
    table = labels.assign(prediction=hunchlab.predict(EXP2).prediction)
    means = table.groupby(["cue_set", "unpacking"]).prediction.mean()
    assert means["cue1", "unpacking1"] > means["cue1", "unpacking2"]
    assert means["cue2", "unpacking1"] < means["cue2", "unpacking2"]


def test_superadditivity_needs_packed_chains_to_start_in_the_focal_set():
    means = condition_means(hunchlab.predict(with_model(EXP1, packed_start="prior")))
    assert means.atypical > means.packed - 1


def test_exact_bayes_ignores_the_wording():
    table = hunchlab.predict(with_model(EXP1, sampler="bayes"), hidden=4).set_index("item")
    scenes = shipped_scene_model()
    given = dict(zip(scenes.objects, scenes.given("rug"), strict=False))
    chance = sum(p for name, p in given.items() if name.startswith("b"))
    np.testing.assert_allclose(table.prediction["rug"], 100 * (1 - (1 - chance) ** 4))


def test_a_sampled_option_predicts_the_same_alone_and_in_the_grid():
    study = with_model(EXP2, sampler="mcmc_global", hidden=2, samples=30)
    alone = hunchlab.predict(study).prediction
    np.testing.assert_allclose(alone, prediction_grid(study, axes([1, 2], 40))[:, 1, 29])
    assert not np.allclose(alone, prediction_grid(EXP2, axes([1, 2], 40))[:, 1, 29], atol=1)


def test_a_packed_question_runs_as_many_chains_as_its_twin():
    for study, n_chains in ((EXP1, 3), (EXP2, 2)):
        item = next(model_of(study).queries(stimuli_of(study)))
        assert item.queries[0].n_packed_chains == n_chains


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("An  Alarm clock", "alarm clock"),
        ("some shelves", "shelf"),
        ("airplane", "airplane"),
        ("a cafe\u0301", "caf\u00e9"),
    ],
)
def test_articles_and_case_are_dropped_before_spellings_apply(text, name):
    assert model_of(EXP1).corpus.name(text) == name


def test_notes_name_absent_misranked_and_off_letter_examples():
    study = with_first_item(EXP1, cue="a bed", letter="P", typical="a palm", atypical="a pillow")
    notes = model_notes(with_model(study, spellings={"a canoe": "boat"}))
    assert "end table" in notes[0]
    assert "shelves" in notes[0]
    assert any("typical palm less likely than the atypical pillow" in note for note in notes)
    assert any("'boat' does not start with C" in note for note in notes)
    assert not any("Item rug" in note for note in notes)
    assert model_notes(EXP1.revised(model=None)) == []


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (
            with_first_item(EXP1, cue="a pilow"),
            "item 'pillow'.*'pilow'.*nearest names are 'pillow'",
        ),
        (EXP1.revised(model=None), r"has no \[model\] section"),
        (with_model(EXP1, scenes="nowhere.npz"), "nowhere.npz, which does not exist"),
    ],
)
def test_a_study_that_cannot_be_predicted_says_why(study, message):
    with pytest.raises(StudyError, match=message):
        hunchlab.predict(study)


def with_blocks(question):
    levels = {"plain": {"examples": ""}, "listed": {"examples": "a book, a box"}}
    block = {"name": "main", "factors": ["wording"], "questions": [{"name": "chance"} | question]}
    return Study(
        name="blocks",
        title="Blocks",
        text={"consent": "Agree?", "instructions": "Answer."},
        model={},
        factors={"wording": {"assignment": "within", "levels": levels}},
        blocks=[block | {"items": [{"name": n, "cue": n, "letter": "B"} for n in ("rug", "lamp")]}],
    )


def test_a_study_with_blocks_is_predicted_on_the_models_scale_alone():
    means = condition_means(
        hunchlab.predict(with_blocks({"type": "slider", "text": "{examples}?"}))
    )
    assert means.listed > means.plain
    with pytest.raises(StudyError, match="answers from 0 to 100, and the question 'chance'"):
        hunchlab.predict(with_blocks({"type": "number", "text": "{examples}?", "min": 1, "max": 7}))


@pytest.mark.parametrize(
    ("text", "is_file"),
    [
        ("a.npz", True),
        ("./a", True),
        ("/a/b", True),
        ("prior", False),
        ("0.5", False),
        ("1/3", False),
    ],
)
def test_a_setting_names_a_file_if_it_is_spelled_as_a_path(text, is_file):
    assert model_files({"name": "a.py", "setting": text}) == ({"setting": text} if is_file else {})


def test_study_files_offer_exactly_what_the_model_accepts(cli):
    offered, accepted = get_type_hints(SceneSampler), get_type_hints(Options)
    for option in fields(Options):
        assert offered[option.name] == accepted[option.name]
        assert SceneSampler.model_fields[option.name].default == option.default
    for flag, most in (("--hidden", MAX_HIDDEN), ("--samples", MAX_SAMPLES)):
        assert f"{most:,} or less" in cli("predict", "exp2", flag, most + 1, ok=False).output
    assert hunchlab.predict(EXP2, MAX_HIDDEN, MAX_SAMPLES).prediction.between(0, 100).all()


def test_checking_needs_no_pandas_and_fitting_no_numba():
    script = """
import sys, hunchlab
from hunchlab.analysis.study_model import model_notes
study = hunchlab.load_study("exp2")
model_notes(study)
assert "pandas" not in sys.modules
from hunchlab.analysis.overlay import fit_model
trials = hunchlab.predict(study).rename(columns={"prediction": "judgment"})
fit = fit_model(trials.assign(study="exp2", participant="p"), study)
assert (fit.hidden, fit.samples) == (6, 230)
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_reused_simulations_give_what_fresh_ones_do():
    variants = [
        with_model(EXP2, sampler="mcmc_global", packed_start=start, decision=decision, fill=fill)
        for start in ("focal", "prior")
        for decision in ("share", "maximise")
        for fill in ("prior", "uniform")
    ]
    reused = [prediction_grid(study, axes([2], 9)) for study in variants]
    assert len({grid.tobytes() for grid in reused}) == len(variants)
    for study, grid in zip(variants, reused, strict=True):
        GRIDS.clear()
        SIMULATED.clear()
        np.testing.assert_array_equal(prediction_grid(study, axes([2], 9)), grid)


def test_notes_do_not_depend_on_what_the_conditions_are_called():
    study = with_first_item(EXP1, cue="a bed", letter="P", typical="a palm", atypical="a pillow")
    conditions = study.model_dump()["conditions"]
    swapped = dict(zip(("packed", "atypical", "typical"), conditions.values(), strict=True))
    notes = model_notes(study.revised(conditions=swapped))
    assert any("the atypical palm less likely than the typical pillow" in note for note in notes)


def test_a_grid_is_cached_until_a_setting_that_it_rests_on_changes():
    grid = prediction_grid(EXP2)
    assert prediction_grid(with_model(EXP2, samples=7, fit_on="conditions")) is grid
    assert prediction_grid(with_first_item(EXP2, letter="S")) is not grid
    assert not grid.flags.writeable
    assert grid.nbytes <= GRIDS.currsize <= GRIDS.maxsize


def test_predict_reports_its_progress_item_by_item():
    ticks = []
    hunchlab.predict("exp2", progress=lambda *tick: ticks.append(tick))
    assert ticks == [(done, 18) for done in range(3, 19, 3)]
