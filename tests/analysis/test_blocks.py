"""A study with `[[blocks]]` is analysed under its own names for the outcome and the factor."""

import pandas as pd
import pytest

import hunchlab
from hunchlab.errors import HunchlabError
from hunchlab.experiments.columns import UNCHECKED_FILE
from hunchlab.experiments.loading import dump_study
from hunchlab.experiments.study import Study

ESTIMATE = {"name": "estimate", "type": "number", "text": "{verb} {name}?", "min": 0, "max": 500}
FRAME = {"assignment": "within", "levels": {"gain": {"verb": "Win"}, "loss": {"verb": "Lose"}}}
MOOD = {"assignment": "between", "levels": {"calm": {}, "tense": {}}}
ITEMS = [{"name": name} for name in "abcdef"]
FILLER = {
    "name": "filler",
    "items": ITEMS[:2],
    "questions": [{"name": "liking", "type": "slider", "text": "Do you like {name}?"}],
}


def study_of(question=ESTIMATE, factors=None, **sections):
    factors = {"frame": FRAME, "mood": MOOD} if factors is None else factors
    bets = {"name": "bets", "items": ITEMS, "factors": [*factors][:1], "questions": [question]}
    text = {"consent": "Do you agree?", "instructions": "Answer."}
    return Study.model_validate(
        {"name": "bets", "title": "Bets", "text": text, "factors": factors}
        | {"blocks": [bets, FILLER], **sections}
    )


def export(study, folder):
    folder.mkdir()
    hunchlab.simulate(study, 16, seed=1).to_csv(folder / "trials.csv", index=False)
    (folder / f"study-{study.version}.toml").write_text(dump_study(study), encoding="utf-8")
    return folder


def test_export_needs_no_options_and_gives_the_numbers_of_a_plain_table(tmp_path):
    folder = export(study_of(), tmp_path / "export")
    results = hunchlab.analyze(folder, tmp_path / "out")
    bets = pd.read_csv(folder / "trials.csv").query("block == 'bets'")
    plain = bets[["participant", "item", "mood"]]
    plain = plain.assign(condition=bets.frame, judgment=bets.estimate / 5)
    expected = hunchlab.analyze(plain, factors="mood")
    assert bets["estimate"].max() > 100
    for table in ("ttests", "mixed"):
        ours, theirs = (getattr(each, table).set_index("term") for each in (results, expected))
        assert ours.loc["loss", "estimate"] == pytest.approx(5 * theirs.loc["loss", "estimate"])
        assert ours.loc["loss", "p"] == pytest.approx(theirs.loc["loss", "p"], rel=1e-3)
    assert results.mixed["formula"][0].startswith("estimate ~ frame * mood + (frame | participant)")
    report = results.report.read_text(encoding="utf-8")
    for phrase in ("mean estimate", "3 at each level of “frame” (gain and loss)", "500 was typed"):
        assert phrase in report


def test_frozen_formula_may_use_another_factor(tmp_path):
    formula = "estimate ~ frame * mood + estimate_rt_ms + (1 | participant)"
    study = study_of(analysis={"formula": formula, "baseline": "loss"})
    plan = hunchlab.freeze(study, tmp_path / "plan.toml", workspace=tmp_path)
    results = hunchlab.analyze(export(study, tmp_path / "export"), plan=plan.path)
    assert list(results.mixed["term"])[1:] == [
        "gain",
        "mood[tense]",
        "estimate_rt_ms",
        "gain:mood[tense]",
    ]
    assert set(results.mixed["status"]) == {"planned"}


def test_reordering_a_factors_levels_deviates_from_the_plan(tmp_path):
    plan = hunchlab.freeze(study_of(), tmp_path / "plan.toml", workspace=tmp_path)
    turned = MOOD | {"levels": {"tense": {}, "calm": {}}}
    folder = export(study_of(factors={"frame": FRAME, "mood": turned}), tmp_path / "export")
    deviations = hunchlab.analyze(folder, plan=plan.path).deviations
    assert list(deviations["setting"]) == ["factors.mood.levels (order)"]


def test_names_that_no_formula_can_hold_give_way_to_the_roles(tmp_path):
    study = study_of(ESTIMATE | {"name": "best-guess"}, {"in": FRAME})
    results = hunchlab.analyze(export(study, tmp_path / "export"))
    assert results.mixed["formula"][0].startswith("judgment ~ condition")
    assert results.ttests["p"].notna().all()


def test_study_without_a_factor_has_one_mean(tmp_path):
    study = study_of(ESTIMATE | {"text": "{name}?"}, {})
    folder = export(study, tmp_path / "export")
    means = hunchlab.analyze(folder, tmp_path / "out").means
    assert list(means["condition"]) == ["all"]
    assert means["mean"][0] == pytest.approx(pd.read_csv(folder / "trials.csv")["estimate"].mean())


def test_outcome_that_is_no_number_is_refused(tmp_path):
    study = study_of({"name": "why", "type": "text", "text": "Why {verb} {name}?"})
    with pytest.raises(HunchlabError, match="why, is not a number"):
        hunchlab.analyze(export(study, tmp_path / "export"))


def test_version_with_another_outcome_is_never_read_by_the_first_ones(tmp_path):
    questions = [ESTIMATE, ESTIMATE | {"name": "stake"}]
    block = {"name": "bets", "items": ITEMS, "factors": ["frame"]}
    first, second = (study_of(blocks=[block | {"questions": questions[::n]}]) for n in (1, -1))
    folder = export(first, tmp_path / "export")
    (folder / f"study-{second.version}.toml").write_text(dump_study(second), encoding="utf-8")
    later = hunchlab.simulate(second, 4)
    later["participant"] += "b"
    pd.concat([pd.read_csv(folder / "trials.csv"), later]).to_csv(folder / "trials.csv")
    with pytest.raises(HunchlabError, match=f"{second.version} of bets needs stake"):
        hunchlab.analyze(folder)


def test_export_that_could_not_check_returns_says_so(tmp_path):
    folder = export(study_of(), tmp_path / "export")
    (folder / UNCHECKED_FILE).write_text("Someone may have\nwithdrawn consent.\n")
    assert "Someone may have withdrawn consent." in hunchlab.analyze(folder).notes
