import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hunchlab
from hunchlab.analysis.overlay import fit_model
from hunchlab.analysis.simulation.simulator import write_trials
from hunchlab.analysis.study_model import with_model
from hunchlab.experiments.loading import dump_study
from hunchlab.model.scenes.topics import SceneModel, shipped_scene_model

DOCS = Path(__file__).parents[2] / "docs" / "robustness.md"


def small(name, **settings):
    """A built-in study on a small grid, where the sampled specifications are quick."""
    model = {"hidden": 2, "samples": 60, "max_hidden": 2, "max_samples": 100} | settings
    return with_model(hunchlab.load_study(name), **model)


STUDY = small("exp1")


@pytest.fixture(scope="module")
def trials():
    return hunchlab.simulate(STUDY, 60)


@pytest.fixture(scope="module")
def audit(trials):
    ticks = []
    found = hunchlab.robustness(trials, study=STUDY, progress=lambda *tick: ticks.append(tick))
    assert len(ticks) == 48
    assert ticks == sorted(ticks)
    assert ticks[-1][0] == ticks[-1][1]
    return found


def test_the_default_audit_crosses_every_choice_sampled_ones_included(audit):
    table = audit.specifications.drop_duplicates("specification")
    assert not table.duplicated(["packed_start", "sampler", "fill", "decision", "fit_on"]).any()
    assert table["form"].value_counts().to_dict() == {"sampled": 36, "exact": 12}
    assert "importance" in set(audit.comparison["model"])
    for gap in ("number of topics was not varied", "stop list was not varied", "under pressure"):
        assert any(gap in sentence for sentence in audit.not_run)


def test_the_audit_finds_that_superadditivity_depends_on_the_packed_start(audit):
    found = audit.conclusions.set_index("conclusion")
    assert found.loc["superadditivity", "holds_in_own"]
    assert found.loc["superadditivity", "reversed_by"] == "packed_start = prior"
    assert found.loc["subadditivity", "reversed_by"] == ""
    rows = audit.specifications.query("conclusion == 'superadditivity'")
    assert rows.groupby("packed_start")["holds"].mean().to_dict() == {"focal": 1, "prior": 0}


def test_the_dependence_is_found_from_the_other_side_too(trials):
    study = with_model(STUDY, packed_start="prior")
    found = hunchlab.robustness(trials, study=study, exact_only=True).conclusions
    row = found.set_index("conclusion").loc["superadditivity"]
    assert not row["holds_in_own"]
    assert row["reversed_by"] == "packed_start = focal"


def test_a_row_is_what_a_fit_with_those_settings_gives(audit, trials):
    choices = {"packed_start": "prior", "sampler": "mcmc_global", "fill": "uniform"}
    choices |= {"decision": "maximise", "fit_on": "conditions", "conclusion": "subadditivity"}
    (row,) = audit.specifications.merge(pd.DataFrame([choices])).itertuples()
    del choices["conclusion"]
    fit = fit_model(trials, with_model(STUDY, **choices))
    means = fit.predictions.groupby("condition")[["judgment", "prediction"]].mean()
    assert (row.hidden, row.samples, row.samples_high) == (
        fit.hidden,
        fit.samples,
        fit.samples_high,
    )
    assert [row.observed, row.estimate] == pytest.approx(
        list(means.loc["typical"] - means.loc["packed"])
    )


def test_fewer_samples_under_pressure_holds_only_where_it_is_true(cli, trials, tmp_path):
    # The hurried study draws fewer samples throughout, so its fast and slow answers do not differ.
    hurried = small("exp3", samples=15)
    for study, rows in ((STUDY, trials), (hurried, hunchlab.simulate(hurried, 60))):
        write_trials(rows, tmp_path / f"{study.name}.csv")
        (tmp_path / f"study-{study.version}.toml").write_text(dump_study(study), encoding="utf-8")
    files, out = sorted(tmp_path.glob("*.csv")), tmp_path / "out"
    output = cli("robustness", *files, "--out", out, "--exact-only").output
    assert "One change is enough to break it: packed_start = prior (holds in 0 of 6)" in output
    tables = {path.name: pd.read_csv(path) for path in out.glob("*.csv")}
    found = tables["robustness-conclusions.csv"].set_index(["study", "contrast"])["holds_in_own"]
    assert found["exp3", "exp3 - exp1"]
    assert not found["exp3", "fast - slow"]
    across = tables["robustness-comparison.csv"].query("held_out == 'study'")
    assert set(across["fitted_on"] + across["study"]) == {"exp1exp3", "exp3exp1"}
    report = (out / "robustness.html").read_text(encoding="utf-8")
    for shown in ("Simulated data", "Not run", "From one study to another", "Noise ceiling"):
        assert shown in report
    assert (out / "figures" / "exp1-specification-curve.pdf").is_file()
    documented = set(re.findall(r"`([\w.-]+)`", DOCS.read_text(encoding="utf-8")))
    assert {*tables, *(name for table in tables.values() for name in table)} <= documented


def test_a_corpus_varies_the_topics_and_the_stop_list(trials):
    cues = sorted({cell.fields["cue"].split(" ", 1)[-1] for cell in STUDY.timeline.cells})
    names = ["wall", *cues, *shipped_scene_model().objects[::15]]
    rng = np.random.default_rng(0)
    rows = [(scene, name) for scene in range(40) for name in rng.choice(names, 30)]
    corpus = pd.DataFrame(rows, columns=["scene", "object"])
    found = hunchlab.robustness(trials, study=STUDY, corpus=corpus, topics=[3], exact_only=True)
    refitted = found.specifications.query("form == 'refitted'")
    stopped = "ceiling, floor, sky, wall"
    recipes = set(zip(refitted["topics"], refitted["stop_list"], strict=True))
    assert recipes == {(20, stopped), (3, stopped), (20, "")}
    assert refitted["specification"].nunique() == 36
    assert refitted.groupby("scenes")["rmse"].mean().nunique() == 3
    assert not any("not varied. Name a corpus" in sentence for sentence in found.not_run)


def test_a_named_scene_model_that_lacks_a_cue_is_listed_as_not_run(trials, tmp_path):
    scenes = shipped_scene_model()
    names = tuple("cushion2" if name == "pillow" else name for name in scenes.objects)
    SceneModel(names, scenes.counts, scenes.smoothing).save(tmp_path / "odd.npz")
    SceneModel(scenes.objects, scenes.counts[1:], scenes.smoothing).save(tmp_path / "fewer.npz")
    found = hunchlab.robustness(trials, study=STUDY, scenes=tmp_path.iterdir(), exact_only=True)
    assert set(found.specifications["scenes"]) == {"own", "fewer.npz"}
    assert sum("“odd.npz” was not used" in sentence for sentence in found.not_run) == 1


@pytest.mark.parametrize(
    "spoil",
    [
        lambda trials: trials[:9],
        lambda trials: trials.assign(judgment=50),
        lambda trials: trials.query("condition == 'packed'"),
    ],
    ids=["one participant", "constant answers", "one condition"],
)
def test_thin_data_give_a_report_without_a_false_result(trials, tmp_path, spoil):
    found = hunchlab.robustness(spoil(trials), tmp_path, study=STUDY, exact_only=True)
    report = found.report.read_text(encoding="utf-8")
    assert re.search("could not be tested|does not clearly beat|has answers in both packed", report)
    assert not re.search(r"\bnan\b", re.sub('base64,[^"]*', "", report))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"study": STUDY.revised(model=None)}, "no model to audit"),
        ({"topics": [5]}, "need a corpus"),
        ({"scenes": "absent.npz"}, "does not exist"),
    ],
)
def test_an_impossible_audit_names_the_cause(trials, options, message):
    with pytest.raises(hunchlab.HunchlabError, match=message):
        hunchlab.robustness(trials, **options)
