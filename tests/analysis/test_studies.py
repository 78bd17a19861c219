"""Which trials are pooled, and which study file describes them."""

import pandas as pd
import pytest

import hunchlab
from harness.judgments import made_up_trials
from hunchlab.errors import HunchlabError
from hunchlab.experiments.loading import dump_study

EXP1 = hunchlab.load_study("exp1").revised(model=None, analysis={})
LONGER = EXP1.revised(trial=EXP1.trial.model_dump() | {"deadline_ms": 30_000})


def trials_of(study, participants=6, *, prefix="a", simulated=False):
    trials = hunchlab.simulate(study, participants)
    return trials.assign(participant=prefix + trials["participant"], simulated=simulated)


def export(folder, *parts):
    folder.mkdir()
    pd.concat(trials for _, trials in parts).to_csv(folder / "trials.csv", index=False)
    for study, _ in parts:
        (folder / f"study-{study.version}.toml").write_text(dump_study(study), encoding="utf-8")
    return folder


@pytest.fixture
def two_versions(tmp_path):
    parts = (EXP1, trials_of(EXP1)), (LONGER, trials_of(LONGER, 4, prefix="b"))
    return export(tmp_path / "export", *parts)


def participants_by_study(results):
    return results.ttests.groupby("study")["participants"].first().to_dict()


def test_versions_are_analysed_apart_each_under_its_own_file(two_versions):
    results = hunchlab.analyze(two_versions)
    assert participants_by_study(results) == {
        f"exp1@{EXP1.version}": 6,
        f"exp1@{LONGER.version}": 4,
    }
    assert [f.dataset.study.outcome.deadline_ms for f in results.findings] == [20_000, 30_000]
    assert "ran in 2 versions" in results.notes[0]


def test_versions_are_pooled_on_request_and_the_report_says_so(two_versions, tmp_path, cli):
    cli("analyze", two_versions, "--pool-versions", "--out", tmp_path / "out")
    assert list(pd.read_csv(tmp_path / "out/ttests.csv")["participants"]) == [10, 10]
    assert "They are pooled here" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_bots_are_never_pooled_with_people():
    trials = pd.concat([trials_of(EXP1), trials_of(EXP1, 3, prefix="b", simulated=True)])
    results = hunchlab.analyze(trials, study=EXP1)
    assert participants_by_study(results) == {"exp1": 6, "exp1-simulated": 3}
    assert list(results.ttests["simulated"]) == [False, False, True, True]


def test_waves_of_one_version_are_pooled(tmp_path):
    waves = [export(tmp_path / wave, (EXP1, trials_of(EXP1, prefix=wave))) for wave in "ab"]
    assert participants_by_study(hunchlab.analyze(waves)) == {"exp1": 12}


def test_nobody_is_counted_twice(two_versions):
    with pytest.raises(HunchlabError, match="is in both"):
        hunchlab.analyze([two_versions, two_versions])
    with pytest.raises(HunchlabError, match="row 54 repeats an earlier trial"):
        hunchlab.analyze(pd.concat([trials_of(EXP1)] * 2))


def test_given_study_supplies_the_plan_but_not_what_participants_saw(tmp_path):
    folder = export(tmp_path / "export", (EXP1, trials_of(EXP1)))
    results = hunchlab.analyze(folder, study=LONGER.revised(analysis={"baseline": "typical"}))
    assert list(results.ttests["term"]) == ["packed", "atypical"]
    assert results.findings[0].dataset.study.outcome.deadline_ms == 20_000


def test_a_namesake_of_another_version_is_not_taken_for_the_study():
    results = hunchlab.analyze(trials_of(LONGER))
    assert results.findings[0].dataset.study is None
    assert results.fit.empty
    assert "No study file was found" in results.notes[0]


def test_built_in_study_is_found_by_name_if_the_data_fit_it():
    bare = trials_of(EXP1).drop(columns="version")
    assert list(hunchlab.analyze(bare).fit["study"]) == ["exp1"]
    assert hunchlab.analyze(made_up_trials().assign(study="exp1")).fit.empty


def test_files_without_a_study_column_are_separate_studies(tmp_path):
    made_up_trials(5).to_csv(tmp_path / "pilot.csv")
    made_up_trials(7).drop(columns=["item", "rt_ms"]).to_csv(tmp_path / "main.csv")
    results = hunchlab.analyze([tmp_path / "pilot.csv", tmp_path / "main.csv"])
    assert participants_by_study(results) == {"pilot": 5, "main": 7}
    assert results.mixed["p"].notna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": "pakced"}, "Did you mean 'packed'"),
        ({"columns": {"judgement": "judgment"}}, "Did you mean 'judgment'"),
        ({"columns": {"item": "stimulus"}}, "no column 'stimulus' for item"),
        ({"formula": "judgment ~ conditon + (1 | item)"}, "Did you mean 'condition'"),
        ({"study": EXP1.revised(design={"assignment": "between"})}, "has several conditions"),
    ],
)
def test_wrong_option_is_named(options, message):
    with pytest.raises(HunchlabError, match=message):
        hunchlab.analyze(made_up_trials(), **options)


def test_condition_that_the_study_lacks_is_an_error():
    with pytest.raises(HunchlabError, match="row 1: 'usual' is not a condition of exp1"):
        hunchlab.analyze(made_up_trials().replace("typical", "usual"), study=EXP1)


def test_pooled_method_states_each_version(tmp_path, cli):
    first, second, *others = EXP1.items
    items = [first | {"cue": "a bed"}, second | {"name": "new"}, *others[:-1]]
    revised = LONGER.revised(items=items, pay=EXP1.pay.model_dump() | {"base_cents": 250})
    parts = (EXP1, trials_of(EXP1)), (revised, trials_of(revised, 4, prefix="b"))
    cli("analyze", export(tmp_path / "export", *parts), "--pool-versions", "--out", tmp_path / "o")
    paragraphs = (tmp_path / "o/report.html").read_text(encoding="utf-8").split("</p>")
    stated = {
        f"Version {EXP1.version} was taken by 6": ["9 of 12 items", "20 seconds", "$1.00"],
        f"Version {revised.version} was taken by 4": ["9 of 11 items", "30 seconds", "$2.50"],
    }
    for opening, facts in stated.items():
        (paragraph,) = (each for each in paragraphs if opening in each)
        assert [fact for fact in facts if fact not in paragraph] == []
    (changes,) = (each for each in paragraphs if "pay.base_cents" in each)
    for change in (f"items.{first['name']}.cue", "a bed", "items.new", "30000"):
        assert change in changes


def test_report_counts_those_who_returned_their_submission(tmp_path, cli):
    trials = trials_of(EXP1)
    folder = export(tmp_path / "export", (EXP1, trials))
    people = trials.drop_duplicates("participant").assign(status=["returned", "finished"] * 3)
    people.to_csv(folder / "participants.csv", index=False)
    cli("analyze", folder, "--out", tmp_path / "out")
    report = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "3 participants who returned their submission, and the analyses use 3" in report


def test_pooled_files_must_agree_on_items_and_on_who_is_who():
    trials = made_up_trials(4)
    with pytest.raises(HunchlabError, match="no column called item, unlike"):
        hunchlab.analyze([trials[:18], trials[18:].drop(columns="item")], study=EXP1)
    with pytest.raises(HunchlabError, match=r"'P000' of exp1 is in both"):
        hunchlab.analyze([trials, trials[:9].assign(participant="P000")], study=EXP1)
