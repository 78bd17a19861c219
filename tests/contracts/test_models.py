"""What every model must do. A new one is tested here once it is in the registry.

It needs a template that names it. The manual's example is loaded from its file, as a researcher's
own model is.
"""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import hunchlab
from hunchlab.analysis.modeling.predictions import as_outcome
from hunchlab.analysis.overlay import fit_model
from hunchlab.analysis.study_model import model_of, stimuli_of, with_model
from hunchlab.errors import StudyError
from hunchlab.experiments.loading import dump_study, load_study, study_templates
from hunchlab.model.registry import DEFAULT_MODEL, MODELS
from hunchlab.webapp.data.study_files import write_study_file

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "updating.py"
# The models that read events are fitted person by person: see tests/model/events.
GROUP_MODELS = [name for name, kind in MODELS.items() if not kind.reads_events]


def study_of(name):
    for path in study_templates().values():
        study = load_study(path)
        if study.model is not None and study.model.get("name", DEFAULT_MODEL) == name:
            return study
    pytest.fail(f"No study uses the model {name!r}. Name it in a template.")


def planning(study, tests):
    kept = study.analysis.model_dump(include={"outcome", "transform"})
    return study.revised(analysis=kept | {"tests": tests})


@pytest.fixture(scope="module", params=[*GROUP_MODELS, EXAMPLE.stem])
def study(request):
    if request.param in MODELS:
        return planning(study_of(request.param), [])
    return planning(hunchlab.load_study(study_templates()["urns"], model=EXAMPLE), [])


@pytest.fixture(scope="module")
def model(study):
    return model_of(study)


@pytest.fixture(scope="module")
def trials(study):
    return hunchlab.simulate(study, 200)


def saved(study, folder, **settings):
    path = folder / f"{study.name}.toml"
    if study.pictures:
        pictures = study_templates()[study.name].with_suffix("")
        shutil.copytree(pictures, folder / study.name, dirs_exist_ok=True)
    path.write_text(dump_study(study.revised(model=study.model | settings)), encoding="utf-8")
    return path


def text_of(report):
    return re.sub('base64,[^"]*', "", report.read_text(encoding="utf-8"))


def test_its_bounds_and_choices_are_valid_settings(study, model):
    for name, parameter in model.parameters.items():
        assert parameter.low <= getattr(model, name) <= parameter.high
        for end in parameter[:2]:
            assert getattr(model_of(with_model(study, **{name: end})), name) == end
    for settings in (*model.combinations(), *model.rivals().values()):
        assert model_of(with_model(study, **settings)) == model.at(**settings)
    assert model.effort in (None, *model.parameters)


def test_a_bad_setting_is_refused_by_name_wherever_the_file_is_read(cli, study, model, tmp_path):
    name = next(iter(model.parameters))
    assert cli("check", saved(study, tmp_path)).output
    for settings, message in (
        ({name: "many"}, f'model.{name} is "many". Use a'),
        ({f"{name}x": 1}, f"model.{name}x is not a setting. Did you mean {name!r}?"),
        ({"name": "scense"}, "model.name is 'scense'. Did you mean 'scenes'?"),
    ):
        path = saved(study, tmp_path, **settings)
        assert message in " ".join(cli("check", path, ok=False).output.split())
        for read in (hunchlab.load_study, hunchlab.predict, lambda p: hunchlab.simulate(p, 1)):
            with pytest.raises(StudyError, match=re.escape(f"{path}: {message}")):
                read(path)


def test_its_grid_holds_its_predictions(study, model):
    stimuli = stimuli_of(study)
    axes = {name: [values[0], getattr(model, name)] for name, values in model.axes.items()}
    grid = as_outcome(study, stimuli, model.predict_grid(stimuli, axes)).reshape(len(stimuli), -1)
    np.testing.assert_allclose(grid[:, -1], hunchlab.predict(study)["prediction"], atol=1e-8)
    lowest = model.at(**{name: values[0] for name, values in axes.items()})
    np.testing.assert_allclose(
        grid[:, 0], as_outcome(study, stimuli, lowest.predict(stimuli)), atol=1e-8
    )


def test_simulated_answers_average_to_the_predictions(study, model):
    stimuli = stimuli_of(study)
    asked = np.tile(np.arange(len(stimuli)), (400, 1))
    answers, again = (model.simulate(stimuli, asked, np.random.default_rng(0)) for _ in range(2))
    np.testing.assert_array_equal(answers, again)
    errors = np.abs(answers.mean(axis=0) - model.predict(stimuli))
    assert (errors <= 4.5 * answers.std(axis=0) / 20 + 1e-9).all()
    if (own := model.log_likelihood(stimuli, asked, answers)) is not None:
        for name, parameter in model.parameters.items():
            far = max(parameter[:2], key=lambda end: abs(end - getattr(model, name)))
            assert model.at(**{name: far}).log_likelihood(stimuli, asked, answers).sum() < own.sum()


def test_a_fit_to_its_predictions_gives_back_its_parameters(study, model):
    truth = {name: values[len(values) // 3] for name, values in model.axes.items()}
    cells = hunchlab.predict(with_model(study, **truth)).rename(columns={"prediction": "judgment"})
    fit = fit_model(cells.assign(study=study.name, participant="p"), study)
    assert fit.values == pytest.approx(truth)


def test_analyze_fits_it_and_holds_it_to_its_frozen_plan(study, model, trials, tmp_path):
    frozen = hunchlab.freeze(study, tmp_path / "plan.toml", workspace=tmp_path)
    assert len(frozen.predictions) == len(stimuli_of(study))
    write_study_file(tmp_path, study.version, study)
    exported = tmp_path / f"study-{study.version}.toml"
    results = hunchlab.analyze(trials, tmp_path / "out", study=exported, plan=frozen.path)
    (fit,) = results.fit.to_dict("records")
    assert (fit["status"], len(results.deviations)) == ("planned", 0)
    for name in model.axes:
        parameter = model.parameters[name]
        assert fit[f"{name}_low"] <= fit[name] <= fit[f"{name}_high"]
        assert abs(fit[name] - getattr(model, name)) <= (parameter.high - parameter.low) / 8
    assert results.comparison["endorsed"].iloc[0]
    assert results.frozen_predictions[["frozen", "judgment"]].corr().min(axis=None) > 0.95
    assert not re.search(r"\bnan\b", text_of(results.report))


def test_a_changed_choice_is_a_deviation_and_a_changed_parameter_is_harmless(
    study, model, trials, tmp_path
):
    plan = hunchlab.freeze(study, tmp_path / "plan.toml", workspace=tmp_path).path
    name, values = next(iter(model.axes.items()))
    changed = with_model(study, fit_on="conditions", **{name: values[1]})
    found = hunchlab.analyze(trials, study=changed, plan=plan).deviations
    reach = dict(zip(found["setting"], found["exploratory"], strict=True))
    assert reach == {"model.fit_on": "model", f"model.{name}": "nothing"}


def test_power_simulates_from_it(study):
    table = hunchlab.power(planning(study, ["contrasts"]), [30], simulations=20)
    means = hunchlab.predict(study).groupby("condition")["prediction"].mean()
    assert (table["power"].max() > 0.5) == (np.ptp(means) > 0)


def test_the_audit_crosses_its_choices(study, model, trials, tmp_path):
    audit = hunchlab.robustness(trials, tmp_path, study=study, exact_only=True)
    assert {*model.choices, *model.axes} <= set(audit.specifications)
    assert set(audit.specifications["fit_on"]) == {"items", "conditions"}
    n_conditions = len({stimulus.condition for stimulus in stimuli_of(study)})
    assert audit.conclusions["holds_in_own"].tolist() == [True] * (n_conditions - 1)
    assert not re.search(r"\bnan\b", text_of(audit.report))
