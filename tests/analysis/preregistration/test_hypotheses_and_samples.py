from datetime import date

import pytest

import hunchlab
from harness.participants import open_lab, take_part
from harness.servers import make_workspace
from hunchlab.webapp.data.export import export_study

PLAN = {"tests": [], "hypotheses": ["typical > packed", "atypical = packed +/- 5"]}


def study_with(**plan):
    return hunchlab.load_study("exp1").revised(model=None, analysis=PLAN | plan)


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.delenv("HUNCHLAB_DATABASE_URL", raising=False)
    with open_lab(make_workspace(tmp_path / "lab")) as lab:
        yield lab


def freeze_and_enrol(lab, *names, **plan):
    lab.revise("exp1", model=None, analysis=PLAN | plan)
    frozen = hunchlab.freeze("exp1", workspace=lab.workspace.folder)
    for name in names:
        take_part(lab.open("exp1", id=name))
    return frozen


def analyze_export(lab, out):
    export_study(lab.workspace, "exp1", out)
    return hunchlab.analyze(out)


def deviations(results):
    return results.deviations[["frozen", "used", "exploratory"]].to_numpy().tolist()


def test_a_frozen_hypothesis_stays_planned_whatever_is_added_removed_or_reworded(tmp_path):
    frozen = hunchlab.freeze(study_with(), tmp_path / "plan.toml", workspace=tmp_path)
    trials = hunchlab.simulate(study_with(), 12)
    as_planned = hunchlab.analyze(trials, study=study_with(), plan=frozen.path)
    assert deviations(as_planned) == []
    edited = study_with(hypotheses=["typical - packed > 0"])
    results = hunchlab.analyze(trials, study=edited, plan=frozen.path, hypotheses="packed > 40")
    assert deviations(results) == [
        ["atypical = packed +/- 5", "removed, but still tested", "nothing"],
        ["not planned", "packed > 40", "added hypotheses"],
    ]
    assert list(results.hypotheses["status"]) == ["planned", "planned", "exploratory"]
    assert results.hypotheses["p_holm"][:2].equals(as_planned.hypotheses["p_holm"])


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"participants": 20}, []),
        ({"participants": 21}, [["21 finished", "20", "nothing"]]),
        ({"participants": 30}, [["30 finished", "20", "everything"]]),
        ({"participants": 20, "count": "analysed"}, [["20 analysed", "19", "nothing"]]),
        ({"participants": 30, "until": date(2020, 1, 1)}, []),
        ({"participants": 30, "until": date(2150, 1, 1)}, [["30 finished", "20", "everything"]]),
        ({"participants": 10, "until": date(2020, 1, 1)}, [["10 finished", "20", "everything"]]),
    ],
)
def test_the_sample_is_held_to_the_frozen_stopping_rule(tmp_path, rule, expected):
    study = study_with(stopping=rule, exclude={"min_rt_ms": 5.0})
    frozen = hunchlab.freeze(study, tmp_path / "plan.toml", workspace=tmp_path)
    trials = hunchlab.simulate(study, 20)
    trials.loc[trials["participant"] == trials["participant"][0], "rt_ms"] = 1
    assert deviations(hunchlab.analyze(trials, study=study, plan=frozen.path)) == expected


def test_enrolling_after_the_last_day_is_a_deviation(lab, tmp_path):
    freeze_and_enrol(lab, "ann", stopping={"participants": 1, "until": date(2020, 1, 1)})
    results = analyze_export(lab, tmp_path / "data")
    assert deviations(results) == [["until 2020-01-01", "1 later", "everything"]]


def test_those_who_came_before_a_plan_that_declares_a_pilot_are_left_out(lab, tmp_path):
    take_part(lab.open("exp1", id="ann"))
    assert "pilot = true" in freeze_and_enrol(lab, "bo").notes[0]
    plan = {"exclude": {"pilot": True}, "stopping": {"participants": 3}}
    frozen = freeze_and_enrol(lab, "cy", "di", "ed", **plan)
    assert "2 participants enrolled before the freeze. They are a pilot" in (
        frozen.preregistration.read_text(encoding="utf-8")
    )
    results = analyze_export(lab, tmp_path / "data")
    assert deviations(results) == []
    assert results.exclusions.set_index("rule")["participants"]["pilot"] == 2
    assert (
        results.hypotheses[["participants", "status"]].to_numpy().tolist() == [[3, "planned"]] * 2
    )


def test_a_pilot_that_is_declared_too_late_is_a_deviation(lab, tmp_path):
    take_part(lab.open("exp1", id="ann"))
    freeze_and_enrol(lab, "bo", "cy")
    freeze_and_enrol(lab, exclude={"pilot": True})
    assert deviations(analyze_export(lab, tmp_path / "data")) == [["false", "true", "everything"]]


def test_a_pilot_can_be_analysed_before_anyone_else_has_come(lab, tmp_path):
    for name in ("ann", "bo"):
        take_part(lab.open("exp1", id=name))
    freeze_and_enrol(lab, exclude={"pilot": True})
    table = analyze_export(lab, tmp_path / "data").hypotheses
    assert table[["participants", "status"]].to_numpy().tolist() == [[2, "exploratory"]] * 2


def test_the_preregistration_answers_aspredicteds_questions_in_order(tmp_path):
    study = study_with(
        question="Does unpacking matter?",
        tests=["mixed_model"],
        exclude={"min_rt_ms": 300.0},
        stopping={"participants": 80, "until": date(2100, 3, 1)},
    )
    frozen = hunchlab.freeze(study, tmp_path / "plan.toml", workspace=tmp_path)
    answers = frozen.preregistration.read_text(encoding="utf-8").split("\n## ")[1:]
    expected = [
        "not on record",
        "H1: `typical > packed`",
        "`judgment`",
        "within participants: packed, typical and atypical",
        frozen.plan.contents.default_formula,
        "under 300 ms",
        "80 participants have finished, or at the end of 2100-03-01",
        frozen.hash,
    ]
    for words, answer in zip(expected, answers, strict=True):
        assert words in answer
