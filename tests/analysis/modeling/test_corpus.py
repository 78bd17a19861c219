import gzip
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

import hunchlab
from hunchlab.analysis.study_model import model_notes, with_model
from hunchlab.experiments.loading import dump_study
from hunchlab.model.errors import ModelError
from hunchlab.model.scenes.topics import load_scene_model, shipped_scene_model

PLACES = [["stove", "sink", "soap", "kettle", "pan"], ["road", "sign", "car", "sidewalk", "bus"]]


@pytest.fixture(scope="module")
def corpus():
    rng = np.random.default_rng(0)
    rows = [
        (f"{scene:03}", name)
        for scene in range(60)
        for name in ["wall", *rng.choice(PLACES[scene % 2], 4, replace=False)]
    ]
    return pd.DataFrame([*rows, ("000", "swan")], columns=["scene", "object"])


def test_held_out_likelihood_finds_the_two_kinds_of_place(corpus):
    ticks = []
    model = hunchlab.fit_scenes(corpus, topics=[1, 2], progress=lambda *tick: ticks.append(tick))
    assert len(model.counts) == 2
    assert set(model.objects) == {*PLACES[0], *PLACES[1]}
    assert model.given("stove")[:-1].sum() == pytest.approx(1) == model.prior[:-1].sum()
    assert model.given("stove")[[model.position(name) for name in PLACES[0]]].sum() > 0.9
    assert ticks == [(done, len(ticks)) for done in range(1, len(ticks) + 1)]


def test_a_study_file_can_name_a_model_of_its_own(cli, corpus, tmp_path):
    source = tmp_path / "corpus.csv.gz"
    source.write_bytes(gzip.compress(corpus.to_csv(index=False).encode()))
    cli("fit-scenes", source, "--out", tmp_path / "own.model", "--topics", 2, "--stop-list", "bus")
    objects = load_scene_model(tmp_path / "own.model").objects
    assert "wall" in objects
    assert "bus" not in objects
    item = {
        "name": "k",
        "cue": "a kettle",
        "letter": "S",
        "typical": "a sink",
        "atypical": "a swan",
    }
    study = hunchlab.load_study("exp1").revised(items=[item], design={"assignment": "between"})
    (tmp_path / "own.toml").write_text(dump_study(with_model(study, scenes="own.model")))
    assert len(cli("predict", tmp_path / "own.toml").stdout.splitlines()) == 4
    (note,) = model_notes(hunchlab.load_study(tmp_path / "own.toml"))
    assert "swan" in note


def test_order_case_repeats_and_zero_counts_do_not_change_the_model(corpus, tmp_path):
    absent = pd.DataFrame({"scene": ["001", "003"], "object": "swan", "count": 0})
    messy = pd.concat([corpus.assign(count=2), corpus.head(9).assign(count=1), absent])[::-1]
    messy.loc[messy.scene < "030", "object"] = " " + messy.object[messy.scene < "030"].str.upper()
    messy.rename(columns=str.title).to_csv(tmp_path / "messy.csv", sep=";", index=False)
    clean, read = (hunchlab.fit_scenes(c, topics=[2]) for c in (corpus, tmp_path / "messy.csv"))
    assert clean.objects == read.objects
    np.testing.assert_array_equal(clean.counts, read.counts)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scene,thing\n1,a\n", "no column called object"),
        ("scene,object\n1,a\n2,\n", "row 3 has no object"),
        ("scene,object,count\n1,a,many\n", "row 2: count is 'many'"),
        ("scene,object\n1,a\n1,b\n2,a\n2,b\n", "Only 2 scenes"),
        ("scene,object\n1,a\n", "Only 0 scenes"),
        ("scene,object\n", "Only 0 scenes"),
    ],
)
def test_an_unusable_corpus_is_named(cli, tmp_path, text, message):
    (tmp_path / "corpus.csv").write_text(text)
    result = cli("fit-scenes", tmp_path / "corpus.csv", "--out", tmp_path / "m.npz", ok=False)
    assert message in result.output
    assert not (tmp_path / "m.npz").exists()


def test_a_file_of_another_kind_is_refused_and_never_unpickled(tmp_path):
    (tmp_path / "text.npz").write_text("scene,object")
    np.savez(tmp_path / "pickled.npz", header=np.array([{}]), excess=np.ones((1, 1)))
    for name in ("text.npz", "pickled.npz"):
        with pytest.raises(ModelError, match="is not a scene model"):
            load_scene_model(tmp_path / name)


def test_the_shipped_model_is_small_credited_and_chosen_by_held_out_likelihood():
    folder, model = files("hunchlab.model") / "data", shipped_scene_model()
    assert len((folder / "ade20k.npz").read_bytes()) < 1_000_000
    assert "BSD 3-Clause" in (folder / "NOTICE.txt").read_text()
    scores = dict(model.about["held_out"])
    assert len(model.counts) == max(scores, key=scores.get)
    assert not {"wall", "floor", "ceiling", "sky"} & set(model.objects)


def test_the_model_never_replaces_its_corpus(corpus, tmp_path):
    path = tmp_path / "corpus.csv"
    corpus.to_csv(path, index=False)
    with pytest.raises(hunchlab.HunchlabError, match="would replace"):
        hunchlab.fit_scenes(path, path, topics=[2])
    assert len(pd.read_csv(path)) == len(corpus)
