from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import hunchlab
from hunchlab.analysis.papers.effects.verdicts import PAPER_TABLE
from hunchlab.analysis.report.papers.effects import comparison

KEYS = ["effect", "sampler", "focal", "samples"]
PAPER_FILE = (files("hunchlab.model") / "data" / "diseases.toml").read_text()


@pytest.fixture(scope="module", autouse=True)
def shorter_simulations():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hunchlab.analysis.papers.effects.curves.SAMPLES_PER_STRETCH", 400_000)
        yield


@pytest.fixture(scope="module")
def run(cli, tmp_path_factory, shorter_simulations):
    out = tmp_path_factory.mktemp("effects")
    return out, cli("effects", "--out", out).output


@pytest.fixture(scope="module")
def only(shorter_simulations):
    return hunchlab.effects(focal="only")


def test_every_reference_value_is_matched(reference_data, run, only):
    expected = pd.read_csv(reference_data / "effects.expected.csv").set_index(KEYS).value
    found = pd.concat([pd.read_csv(run[0] / "effects.csv"), only.effects]).set_index(KEYS).value
    assert len(expected) == 72
    np.testing.assert_allclose(found[expected.index], expected, atol=1e-8, rtol=0)


def test_the_command_writes_every_table_and_figure(run):
    out, _ = run
    effects = pd.read_csv(out / "effects.csv")
    assert list(effects) == [*KEYS, "value"]
    assert len(effects.dropna()) == 7 * 4 * 3
    assert {p.stem for p in (out / "figures").glob("*.svg")} == {*PAPER_TABLE, "scene_decay"}
    assert (out / "report.html").read_text().count("<img") == 8
    crowd = pd.read_csv(out / "crowd_within.csv").query("samples == 200 and guesses == 7")
    worse = crowd.set_index("sampler").eval("within > across")
    assert set(worse.index[worse]) == {"mcmc_global", "mcmc_local"}


def test_each_size_in_the_table_is_the_peak_of_the_curve_in_its_figure(tmp_path, monkeypatch):
    saved, save = {}, Figure.savefig

    def keep(figure, path, **options):
        saved[path.stem] = figure
        save(figure, path, **options)

    monkeypatch.setattr(Figure, "savefig", keep)
    table = hunchlab.effects(tmp_path).samplers.query("effect != 'crowd_within'")
    for effect, rows in table.groupby("effect"):
        sign = -1 if effect in ("superadditivity", "weak_evidence") else 1
        curves = [line.get_xydata() for line in saved[effect].axes[1].lines[: len(rows)]]
        peaks = [(sign * points[points[:, 0] >= 20, 1]).max() for points in curves]
        assert peaks == pytest.approx(list(rows["size"]), abs=1e-9)


def test_the_sampler_table_agrees_with_the_paper_over_a_stated_range(run):
    out, output = run
    table = pd.read_csv(out / "samplers.csv")
    assert "20 of the 20 firm cells" in output
    assert "question mark" in output
    simulated = table.query("sampler == 'importance' and effect != 'crowd_within'")
    assert (simulated.error > 0).all()
    assert not table[table.sampler.str.startswith("mcmc")].error.any()
    assert not table[table.sampler == "bayes"].shown.any()

    cells = table.query("paper in ['yes', 'no'] and effect != 'crowd_within'")
    span = pd.read_csv(out / "thresholds.csv").set_index("effects").loc["differences"]
    assert span.above < 0.005 < span.up_to
    for threshold in (span.above, span.above + 1e-9, span.up_to, span.up_to + 1e-9):
        same = ((cells["size"] >= threshold) == (cells.paper == "yes")).all()
        assert same == (span.above < threshold <= span.up_to)


def test_a_disagreement_with_the_paper_is_stated(only):
    disagreeing = only.samplers[~only.samplers.agrees.fillna(True)]
    assert set(disagreeing.effect) == {"crowd_within"}
    text = " ".join(comparison(only))
    assert text.count("This disagrees with the paper") == len(disagreeing)
    assert "no threshold gives the paper's table" in text


def test_both_effects_decay_in_the_scene_model(only):
    decay = only.scene_decay.set_index("samples")
    for sizes in (decay.subadditivity, -decay.superadditivity):
        assert sizes.min() > 0
        assert sizes.iloc[-1] < sizes.max() / 20
        assert sizes.loc[300:].is_monotonic_decreasing


@pytest.mark.parametrize("effect", ["subadditivity", "crowd_within"])
def test_a_larger_network_of_ones_own_is_simulated(cli, tmp_path, effect):
    extra = "".join(
        f'[diseases."<b>rash {i}"]\ncluster = "skin"\nprior = 0.1\ncauses.fever = 0.{3 * i}\n'
        for i in range(3)
    )
    case = f'[effects.{effect}]\nsymptoms = ["fever"]\ncluster = "skin"\n'
    case += 'examples = ["<b>rash 0"]\n' if effect == "subadditivity" else ""
    path = tmp_path / "own.toml"
    path.write_text(PAPER_FILE.split("[effects.")[0] + extra + case, encoding="utf-8-sig")
    result = cli("effects", "--network", path, "--samples", 30, "--out", tmp_path)
    table = pd.read_csv(tmp_path / "samplers.csv").set_index("sampler")
    assert set(table.effect) == {effect}
    assert table.error["mcmc_local"] > 0
    assert "paper" not in table
    assert "Table 5" not in result.output
    assert pd.read_csv(tmp_path / "effects.csv").samples.tolist() == [30] * 4
    assert "<b>rash" not in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("prior = 0.001", "prior = 10", "diseases.lung cancer.prior is 10"),
        ("prior = 0.001", "prior = 0", "diseases.lung cancer.prior is 0"),
        ("base =", "leak =", "leak is not a setting"),
        ("base =", "base", "not valid TOML"),
        ('["fever", "nausea"', '["feaver", "nausea"', "Did you mean 'fever'?"),
        ('["food poisoning", "stomach flu"]', '["cold"]', "not a disease of the cluster"),
        (PAPER_FILE[PAPER_FILE.index("[effects.") :], "", "asks for no effect"),
    ],
    ids=range(7),
)
def test_a_faulty_network_file_is_explained(cli, tmp_path, old, new, message):
    (tmp_path / "own.toml").write_text(PAPER_FILE.replace(old, new, 1))
    result = cli("effects", "--network", tmp_path / "own.toml", "--out", tmp_path / "out", ok=False)
    assert message in result.output
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("samples", "message"), [("20,x", "20,100"), ("10001", "1 to 10,000")])
def test_bad_numbers_of_samples_are_refused(cli, tmp_path, samples, message):
    assert message in cli("effects", "--out", tmp_path, "--samples", samples, ok=False).output


@pytest.mark.parametrize(
    ("old", "new"), [("fever =", "Fever ="), ('"respiratory"', '"Respiratory"')]
)
def test_a_name_in_two_spellings_is_not_taken_for_two_things(tmp_path, old, new):
    (tmp_path / "own.toml").write_text(PAPER_FILE.replace(old, new, 1))
    with pytest.raises(hunchlab.HunchlabError, match="differ only in letter case"):
        hunchlab.load_network(tmp_path / "own.toml")
