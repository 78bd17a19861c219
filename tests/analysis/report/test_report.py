import base64
import hashlib
import html
import io
import re
import zlib
from xml.etree import ElementTree

import matplotlib
import pandas as pd
import pytest
from fontTools import subset
from fontTools.ttLib import TTFont

import hunchlab
from harness.judgments import made_up_trials
from hunchlab.analysis.report import apa
from hunchlab.analysis.report.plots.means_figure import plot_means
from hunchlab.analysis.report.sections.method import describe_procedure


def prose(report):
    body = report.read_text(encoding="utf-8").partition("<body>")[2]
    return " ".join(html.unescape(re.sub("<[^>]+>", "", body)).split())


@pytest.fixture(scope="module")
def folder(tmp_path_factory, cli):
    folder = tmp_path_factory.mktemp("report")
    cli("simulate", "exp1", "--participants", 60, "--seed", 1, "--out", folder / "exp1.csv")
    cli("analyze", folder / "exp1.csv", "--out", folder / "out", "--seed", 7)
    return folder


def test_tables_have_their_fixed_columns_and_terms(folder):
    for name in ("ttests", "mixed"):
        table = pd.read_csv(folder / f"out/{name}.csv")
        assert list(table)[:7] == ["study", "term", "estimate", "se", "df", "t", "p"]
        assert list(table["term"])[-2:] == ["typical", "atypical"]
        assert table["simulated"].all()
    fit = pd.read_csv(folder / "out/fit.csv").iloc[0]
    assert list(fit.index)[:5] == ["study", "hidden", "samples", "samples_low", "samples_high"]
    assert fit["samples_low"] < fit["samples"] < fit["samples_high"]


def test_the_fit_comes_with_its_loss_surface(folder):
    assert "error over the whole grid" in prose(folder / "out/report.html")
    assert (folder / "out/figures/exp1-loss.pdf").exists()


def test_sentences_carry_the_tables_numbers(folder):
    text = prose(folder / "out/report.html")
    test = pd.read_csv(folder / "out/ttests.csv").iloc[1]
    mixed = pd.read_csv(folder / "out/mixed.csv").iloc[2]
    fit = pd.read_csv(folder / "out/fit.csv").iloc[0]
    assert "Allowing for items, the mean judgment was lower in atypical" in text
    assert f"difference = −{-mixed.estimate:.2f}" in text
    assert f"t({mixed.df:.1f}) = −{-mixed.t:.2f}" in text
    assert f"−{-test.t:.2f}59< .001" in text
    interval = f"[{fit.samples_low}, {fit.samples_high}]"
    assert f"{fit.samples} samples, 95% CI for samples {interval}" in text
    assert "generalise over participants only" in text


def test_report_names_its_input_seed_and_version(folder):
    text = prose(folder / "out/report.html")
    assert hashlib.sha256((folder / "exp1.csv").read_bytes()).hexdigest() in text
    assert "seed 7" in text
    assert hunchlab.load_study("exp1").version in text
    assert str(folder) not in text


def test_report_on_simulated_data_says_so_first(folder):
    assert prose(folder / "out/report.html").startswith("Simulated data.")
    for svg in (folder / "out/figures").glob("*.svg"):
        assert "Simulated data" in svg.read_text(encoding="utf-8")


def test_report_holds_every_figure_and_links_to_nothing_outside(folder):
    page = (folder / "out/report.html").read_text(encoding="utf-8")
    links = re.findall(r'(?:src|href)="([^"#][^"]*)"', page)
    saved = list((folder / "out/figures").glob("*.svg"))
    assert len(saved) >= 3
    embedded = {base64.b64decode(link.removeprefix("data:image/svg+xml;base64,")) for link in links}
    assert embedded == {svg.read_bytes() for svg in saved}
    assert all(svg.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for svg in saved)


def test_a_pdf_embeds_its_letters_without_their_layout_rules(folder):
    usual = subset.Options().drop_tables
    hunchlab.analyze(folder / "exp1.csv", folder / "fonts")
    pdf = (folder / "fonts/figures/exp1-loss.pdf").read_bytes()
    streams = re.findall(rb"/Length1 [^>]*>>\nstream\n(.*?)endstream", pdf, re.DOTALL)
    fonts = [TTFont(io.BytesIO(zlib.decompress(stream))) for stream in streams]
    assert fonts
    assert all("glyf" in font and "GPOS" not in font for font in fonts)
    assert subset.Options().drop_tables == usual


def test_figure_draws_the_fitted_predictions_over_the_data(folder):
    found = hunchlab.analyze(folder / "exp1.csv").findings[0]
    predicted = hunchlab.predict("exp1", hidden=found.fit.hidden, samples=found.fit.samples)
    trials = pd.read_csv(folder / "exp1.csv").dropna(subset="judgment").merge(predicted)
    people = trials.groupby(["condition", "participant"])[["judgment", "prediction"]].mean()
    expected = people.groupby("condition").mean().loc[["packed", "typical", "atypical"]]
    lines = plot_means({"": found.means}, found.dataset.variables).axes[0].lines
    (model,) = (line for line in lines if line.get_marker() == "D")
    assert list(model.get_ydata()) == pytest.approx(list(expected["prediction"]))
    assert list(lines[0].get_ydata()) == list(people.loc["packed", "judgment"])
    assert lines[2].get_ydata()[0] == pytest.approx(expected["judgment"].iloc[0])


def test_labels_stay_text_everywhere(tmp_path):
    labels = {"typical": "<script>$x^$ 日本</script>", "atypical": '=HYPERLINK("x")'}
    trials = made_up_trials().replace(labels).assign(study="../../<b>mine</b>")
    settings = dict(matplotlib.rcParams.copy())
    results = hunchlab.analyze(trials, tmp_path / "out")
    page = results.report.read_text(encoding="utf-8")
    assert "<script>" not in page
    assert "<b>mine" not in page
    assert "Simulated" not in page
    assert labels["typical"] in prose(results.report)
    assert '\'=HYPERLINK("x")' in list(pd.read_csv(tmp_path / "out/ttests.csv")["term"])
    assert (
        'condition = "\'=HYPERLINK(\\U{22}x\\U{22})"' in (tmp_path / "out/analysis.R").read_text()
    )
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    ElementTree.parse(next((tmp_path / "out/figures").glob("*means.svg")))
    assert dict(matplotlib.rcParams.copy()) == settings


def test_results_never_replace_the_input(tmp_path, cli):
    made_up_trials().to_csv(tmp_path / "means.csv")
    before = (tmp_path / "means.csv").read_bytes()
    result = cli("analyze", tmp_path / "means.csv", "--out", tmp_path, ok=False)
    assert "would replace" in result.output
    assert (tmp_path / "means.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("study", "phrases"),
    [
        ("exp1", ["9 of 12 items", "3 in each condition", "20 seconds", "$1.00 for finishing"]),
        ("exp2", ["3 items", "assigned to one cue set ("]),
        ("exp3", ["within 5 seconds", "up to $0.10 a trial for speed"]),
        ("exp4", ["3 digits appeared for 1,000 ms each", "$0.10 for each correct probe"]),
    ],
)
def test_method_comes_from_the_study_file(study, phrases):
    method = describe_procedure(hunchlab.load_study(study))
    assert [phrase for phrase in phrases if phrase not in method] == []


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (apa.p_value(0.00099), "< .001"),
        (apa.p_value(0.0496), ".050"),
        (apa.p_value(1), "> .999"),
        (apa.number(-0.004), "0.00"),
        (apa.bounded(-0.256), "−.26"),
        (apa.bounded(1), "1.00"),
    ],
)
def test_numbers_follow_apa_style(shown, expected):
    assert shown == expected
