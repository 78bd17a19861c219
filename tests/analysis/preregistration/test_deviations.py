import hashlib
import re
import tomllib
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hunchlab
from hunchlab.analysis.data.dataset import make_dataset
from hunchlab.analysis.preregistration import labels
from hunchlab.analysis.preregistration.plans import hold_to_plans
from hunchlab.experiments.preregistration import parse_plan, read_plan, seal
from hunchlab.model.scenes.topics import shipped_scene_model

STUDY = hunchlab.load_study("exp1").revised(analysis={"tests": ["contrasts", "mixed_model"]})
ALL = {"contrasts", "mixed_model", "fit"}


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plan")
    return hunchlab.freeze(STUDY, folder / "plan.toml", workspace=folder).path


@pytest.fixture(scope="module")
def trials():
    return hunchlab.simulate(STUDY, 12)


def changed(section, **settings):
    return STUDY.revised(**{section: STUDY.model_dump()[section] | settings})


def held(study, trials, plan):
    dataset = make_dataset(trials.assign(version=study.version), study)
    (dataset,) = hold_to_plans([dataset], [], [plan], plan.parent)
    status = {test: labels.of_test(dataset, test) for test in ("contrasts", "mixed_model")}
    status["fit"] = labels.of_fit(dataset)
    exploratory = {name for name, label in status.items() if label == "exploratory"}
    return [each.setting for each in dataset.adherence.deviations], exploratory


FIRST, SECOND, *REST = STUDY.items


@pytest.mark.parametrize(
    ("study", "setting", "exploratory"),
    [
        (changed("analysis", tests=["contrasts"]), "analysis.tests", set()),
        (
            changed("analysis", formula="judgment ~ condition + (1|item)"),
            "analysis.formula",
            {"mixed_model"},
        ),
        (changed("analysis", baseline="typical"), "analysis.baseline", ALL - {"fit"}),
        (changed("analysis", exclude={"max_timeouts": 2}), "analysis.exclude.max_timeouts", ALL),
        (changed("analysis", compare_with=["exp4"]), "analysis.compare_with", set()),
        (changed("model", packed_start="prior"), "model.packed_start", {"fit"}),
        (changed("model", samples=50), "model.samples", set()),
        (changed("trial", deadline_ms=9000), "trial.deadline_ms", ALL),
        (changed("text", debrief="Thanks."), "text.debrief", set()),
        (changed("recruitment", participants=90), "recruitment.participants", set()),
        (
            STUDY.revised(items=[FIRST | {"letter": "B"}, SECOND, *REST]),
            f"items.{FIRST['name']}.letter",
            ALL,
        ),
        (STUDY.revised(items=[SECOND, FIRST, *REST]), "items (order)", ALL),
        (STUDY.revised(model=None), "model", {"fit"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_change_is_one_deviation_and_touches_only_what_rests_on_it(
    trials, plan, study, setting, exploratory
):
    assert held(study, trials, plan) == ([setting], exploratory)


@pytest.mark.parametrize(
    "study",
    [
        changed("analysis", tests=["mixed_model", "contrasts"], baseline="packed"),
        changed("simulation", residual_sd=3.0),
        changed("recruitment", service="prolific"),
    ],
)
def test_saying_the_same_thing_otherwise_is_no_deviation(trials, plan, study):
    assert held(study, trials, plan) == ([], set())


def test_a_frozen_formula_is_the_same_however_it_is_spaced(trials, tmp_path):
    study = changed("analysis", formula="Judgment~condition+(1|participant)", tests=[])
    plan = hunchlab.freeze(study, tmp_path / "plan.toml", workspace=tmp_path).path
    results = hunchlab.analyze(trials, study=study, plan=plan)
    assert results.deviations.empty
    assert set(results.mixed["status"]) == {"planned"}


MAXIMAL = "judgment ~ condition + (condition | participant) + (condition | item)"
COLUMNS = ["setting", "frozen", "used"]


@pytest.mark.parametrize(
    ("design", "random"),
    [
        ({}, "(condition | participant) + (condition | item)"),
        ({"assignment": "between"}, "(1 | participant) + (condition | item)"),
        ({"trials_per_condition": 1}, "(1 | participant) + (condition | item)"),
    ],
)
def test_a_plan_holds_the_formula_that_the_default_resolves_to(tmp_path, design, random):
    study = changed("design", **design).revised(model=None)
    plan = hunchlab.freeze(study, tmp_path / "plan.toml", workspace=tmp_path).path
    formula = tomllib.loads(plan.read_text(encoding="utf-8"))["default_formula"]
    assert formula == f"judgment ~ condition + {random}"
    for named in (None, formula):
        results = hunchlab.analyze(
            hunchlab.simulate(study, 60), study=study, plan=plan, formula=named
        )
        assert set(results.mixed["formula"]) == {formula}
        assert results.deviations.empty


def test_a_sample_too_small_for_the_frozen_default_is_a_deviation(plan):
    results = hunchlab.analyze(hunchlab.simulate(STUDY, 3), study=STUDY, plan=plan)
    used = results.mixed["formula"].iloc[0]
    assert results.deviations[COLUMNS].to_numpy().tolist() == [["analysis.formula", MAXIMAL, used]]


def test_under_a_plan_without_its_formula_a_default_that_now_differs_is_a_deviation(
    trials, plan, tmp_path
):
    seal_line, body = plan.read_text(encoding="utf-8").split("\n", 1)
    body = re.sub("default_formula = .*\n", "", body)
    older = tmp_path / "older.toml"
    older.write_bytes(
        f"{seal_line[:-64]}{hashlib.sha256(body.encode()).hexdigest()}\n{body}".encode()
    )
    assert hunchlab.analyze(trials, study=STUDY, plan=older).deviations.empty

    trials = hunchlab.simulate(STUDY, 36)
    whole = trials["participant"] > "simulated-000020"
    thinned = trials[whole | (trials["condition"] == "packed")]
    results = hunchlab.analyze(thinned, study=STUDY, plan=older)
    ((setting, then, now),) = results.deviations[COLUMNS].to_numpy()
    assert setting == "analysis.formula"
    assert "(1 | participant)" in then
    assert "(condition | participant)" in now
    assert set(results.mixed["status"]) == {"exploratory"}
    assert set(results.ttests["status"]) == {"planned"}


def test_a_scene_model_is_known_by_its_numbers_not_its_name(trials, plan, tmp_path):
    scenes = shipped_scene_model()
    scenes.save(tmp_path / "same.npz")
    replace(scenes, counts=scenes.counts[1:]).save(tmp_path / "other.npz")
    assert held(changed("model", scenes=str(tmp_path / "same.npz")), trials, plan) == ([], set())
    other = changed("model", scenes=str(tmp_path / "other.npz"))
    assert held(other, trials, plan) == (["model.scenes"], {"fit"})


def test_data_from_a_version_that_no_file_describes_deviate(trials, plan):
    results = hunchlab.analyze(trials.assign(version="0123456789ab"), study=STUDY, plan=plan)
    assert list(results.deviations["setting"]) == ["version"]
    assert set(results.ttests["status"]) == {"exploratory"}


def test_results_across_studies_are_planned_only_if_a_plan_named_them(trials, tmp_path):
    loaded = hunchlab.load_study("exp4").revised(analysis={"tests": [], "compare_with": ["exp1"]})
    plan = hunchlab.freeze(loaded, tmp_path / "plan.toml", workspace=tmp_path).path
    edited = loaded.revised(analysis=loaded.analysis.model_dump() | {"joint_fit_with": ["exp1"]})
    results = hunchlab.analyze([hunchlab.simulate(loaded, 4), trials], study=edited, plan=plan)
    assert set(results.ttests.query("analysis == 'against exp1'")["status"]) == {"planned"}
    assert list(results.fit_differences["status"]) == ["planned"]
    status = dict(results.fit[["study", "status"]].to_numpy())
    assert status == {"exp4": "planned", "exp1": "", "exp4+exp1": "exploratory"}


def test_a_section_with_tests_and_fits_labels_each(tmp_path):
    study = hunchlab.load_study("exp3")
    plan = hunchlab.freeze(study, tmp_path / "plan.toml", workspace=tmp_path).path
    study = study.revised(model=study.model | {"fill": "uniform"})
    (dataset,) = hold_to_plans(
        [make_dataset(hunchlab.simulate(study, 12), study)], [], [plan], tmp_path
    )
    assert (
        labels.of_extension(dataset, *dataset.extensions) == "tests planned, model fits exploratory"
    )


@settings(max_examples=20)
@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="{}"), min_size=1))
def test_any_text_survives_the_file(plan, text):
    contents = read_plan(plan).contents
    sealed = seal(contents.model_copy(update={"study": contents.study.revised(title=text)}))
    path = plan.with_name("any.toml")
    path.write_bytes(sealed.text.encode())
    assert read_plan(path).contents.study.title == text
    with pytest.raises(hunchlab.HunchlabError, match="altered"):
        parse_plan(sealed.text + " ", "plan")
