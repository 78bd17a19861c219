import hashlib
import shutil

import pandas as pd
import pytest

import hunchlab
from harness.participants import open_lab, take_part
from harness.servers import make_workspace
from hunchlab.errors import HunchlabError
from hunchlab.experiments.preregistration import read_plan, seal, write_plan
from hunchlab.model.scenes.topics import shipped_scene_model
from hunchlab.webapp.data.export import export_study

TESTS_ONLY = {"tests": ["contrasts"]}


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.delenv("HUNCHLAB_DATABASE_URL", raising=False)
    with open_lab(make_workspace(tmp_path / "lab")) as lab:
        lab.revise("exp1", analysis=TESTS_ONLY)
        yield lab


def freeze(lab):
    return hunchlab.freeze("exp1", workspace=lab.workspace.folder)


def enrol(lab, *names):
    for name in names:
        take_part(lab.open("exp1", id=name))


def export(lab, **options):
    """An export that has left its workspace behind."""
    out = lab.workspace.folder.parent / "shared"
    shutil.rmtree(out, ignore_errors=True)
    export_study(lab.workspace, "exp1", out, **options)
    return out


def deviations(results):
    return results.deviations[["setting", "frozen", "used"]].to_numpy().tolist()


def test_the_file_holds_the_plan_and_predictions_under_a_hash_that_anyone_can_check(cli, lab):
    output = cli("freeze", "exp1", "--workspace", lab.workspace.folder).output
    (path,) = (lab.workspace.folder / "plans" / "exp1").glob("*.toml")
    assert hashlib.sha256(path.read_bytes().split(b"\n", 1)[1]).hexdigest() in output
    frozen = freeze(lab)
    assert frozen.path == path
    assert frozen.plan.contents.study.version == hunchlab.load_study("exp1").version
    assert frozen.plan.contents.study.analysis.tests == ["contrasts"]
    pd.testing.assert_frame_equal(frozen.predictions, hunchlab.predict("exp1"), atol=1e-4)


@pytest.mark.parametrize("format", ["csv", "parquet", "psych-ds"])
def test_an_export_alone_is_enough_to_label_the_results_planned(lab, format):
    frozen = freeze(lab)
    enrol(lab, "ann", "bo", "cy")
    shutil.rmtree(lab.workspace.folder / "plans")
    results = hunchlab.analyze(export(lab, format=format))
    assert results.findings[0].dataset.adherence.plan.hash == frozen.hash
    assert deviations(results) == []
    assert {*results.ttests["status"], *results.fit["status"]} == {"planned"}


def test_changing_one_planned_test_shows_as_exactly_that_deviation(cli, lab, tmp_path):
    frozen = freeze(lab)
    enrol(lab, "ann", "bo", "cy")
    lab.revise("exp1", analysis={"tests": ["contrasts", "mixed_model"]})
    result = cli("analyze", export(lab), "--out", tmp_path / "out")
    assert "1 deviation from its frozen plan: analysis.tests" in result.output
    table = {
        n: pd.read_csv(tmp_path / "out" / f"{n}.csv") for n in ("deviations", "ttests", "mixed")
    }
    assert table["deviations"].iloc[:, 1:5].to_numpy().tolist() == [
        ["analysis.tests", "not planned", "mixed_model", "mixed_model"]
    ]
    assert set(table["ttests"]["status"]) == {"planned"}
    assert set(table["mixed"]["status"]) == {"exploratory"}
    report = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    for shown in (
        frozen.hash,
        "Tests on participants’ means (planned)",
        "Mixed model (exploratory)",
        "beside the fitted",
    ):
        assert shown in report
    beside = pd.read_csv(tmp_path / "out" / "frozen-predictions.csv").merge(frozen.predictions)
    assert len(beside) > 9
    assert beside["frozen"].equals(beside["prediction"])
    assert not beside["frozen"].equals(beside["fitted"])


def test_a_plan_frozen_after_some_of_the_data_makes_nothing_planned(lab):
    enrol(lab, "ann")
    assert "1 of the participants enrolled before" in freeze(lab).notes[0]
    for later in ([], ["bo", "cy"]):
        enrol(lab, *later)
        results = hunchlab.analyze(export(lab))
        assert deviations(results) == [["enrolled before the freeze", "0", "1"]]
        assert {*results.ttests["status"], *results.fit["status"]} == {"exploratory"}


def test_freezing_again_cannot_turn_a_late_change_into_a_planned_one(lab):
    first = freeze(lab)
    enrol(lab, "ann", "bo")
    assert freeze(lab).hash == first.hash
    lab.revise("exp1", analysis=TESTS_ONLY | {"exclude": {"min_rt_ms": 1650.0}})
    second = freeze(lab)
    enrol(lab, "cy")
    assert [row["plan_hash"] for row in lab.export()[1]] == [first.hash, first.hash, second.hash]
    results = hunchlab.analyze(export(lab))
    assert deviations(results) == [
        ["plan frozen again", first.hash[:12], second.hash[:12]],
        ["analysis.exclude.min_rt_ms", "none", "1650.0"],
    ]
    assert set(results.ttests["status"]) == {"exploratory"}


def edit_in_place(path):
    path.write_text(path.read_text("utf-8").replace('"contrasts"', '"mixed_model"'), "utf-8")


def edit_and_hash_again(path):
    contents = read_plan(path).contents
    changed = contents.model_copy(update={"study": contents.study.revised(analysis={})})
    write_plan(seal(changed).text, path)


@pytest.mark.parametrize("alter", [edit_in_place, edit_and_hash_again])
@pytest.mark.parametrize("command", ["analyze", "robustness"])
def test_an_altered_plan_is_refused(cli, lab, tmp_path, command, alter):
    freeze(lab)
    enrol(lab, "ann")
    data = export(lab)
    alter(*data.glob("plan-*.toml"))
    result = cli(command, data, "--out", tmp_path / "out", ok=False)
    assert "altered after it was frozen" in result.output
    assert not (tmp_path / "out").exists()


def test_windows_line_ends_are_no_alteration(lab):
    frozen = freeze(lab)
    frozen.path.write_bytes(b"\xef\xbb\xbf" + frozen.path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_plan(frozen.path).hash == frozen.hash


@pytest.mark.parametrize(
    ("lost", "setting"), [("plan-*.toml", "plan file"), ("participants.csv", "record of enrolment")]
)
def test_a_lost_file_makes_results_exploratory_until_the_plan_is_named(lab, lost, setting):
    frozen = freeze(lab)
    enrol(lab, "ann", "bo")
    data = export(lab)
    next(data.glob(lost)).unlink()
    results = hunchlab.analyze(data)
    assert list(results.deviations["setting"]) == [setting]
    assert set(results.ttests["status"]) == {"exploratory"}
    assert set(hunchlab.analyze(data, plan=frozen.path).ttests["status"]) == {"planned"}


def test_another_plan_cannot_be_passed_off_as_the_recorded_one(lab, tmp_path):
    freeze(lab)
    enrol(lab, "ann")
    other = hunchlab.freeze("exp1", tmp_path / "other.toml", workspace=tmp_path)
    with pytest.raises(HunchlabError, match="not the one that these data were collected under"):
        hunchlab.analyze(export(lab), plan=other.path)


def test_a_study_without_a_model_is_frozen_and_rehearsed_on_simulated_data(lab, tmp_path):
    study = lab.revise("exp1", model=None)
    assert freeze(lab).predictions.empty
    trials = hunchlab.simulate(study, 6)
    results = hunchlab.analyze(trials, tmp_path / "out", workspace=lab.workspace.folder)
    assert set(results.ttests["status"]) == {"planned"}
    assert results.frozen_predictions.empty
    assert "Nothing deviates" in results.report.read_text(encoding="utf-8")


def test_without_a_plan_nothing_is_labelled(lab):
    enrol(lab, "ann", "bo")
    results = hunchlab.analyze(export(lab))
    assert set(results.ttests["status"]) == {""}
    assert results.deviations.empty


def test_outside_a_workspace_only_a_named_new_file_is_written(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "--out FILE" in cli("freeze", "exp1", ok=False).output
    assert not list(tmp_path.iterdir())
    assert "no participant will carry" in cli("freeze", "exp1", "--out", "plan.toml").output
    assert "never replaces" in cli("freeze", "exp2", "--out", "plan.toml", ok=False).output
    assert {path.name for path in tmp_path.iterdir()} == {"plan.toml", "plan-preregistration.md"}


def test_the_file_holds_no_completion_link_and_no_folder(tmp_path):
    shipped_scene_model().save(tmp_path / "scenes.npz")
    study = hunchlab.load_study("exp1")
    study = study.revised(
        model=study.model | {"scenes": str(tmp_path / "scenes.npz")},
        recruitment={"service": "connect", "connect": {"completion_url": "https://a.test/C0DE"}},
    )
    text = hunchlab.freeze(study, tmp_path / "plan.toml", workspace=tmp_path).plan.text
    assert "C0DE" not in text
    assert tmp_path.name not in text
