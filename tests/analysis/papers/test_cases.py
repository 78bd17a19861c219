import pandas as pd
import pytest


@pytest.fixture(scope="module")
def out(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    cli("cases", "--out", folder)
    return folder


def values(out, pattern):
    table = pd.read_csv(out / "cases.csv")
    return table["value"][table["quantity"].str.contains(pattern)].tolist()


def test_exact_cases_match_hand_calculation(out):
    assert values(out, "left") == pytest.approx([3 / 7, 0, 1, 5 / 9])
    expected = [0.3724, 0.0299, 0.4322, 0.3385, 0.4593, 0.4031]
    assert values(out, "squeak") == pytest.approx(expected, abs=5e-5)


def test_beam_matches_an_independent_quasi_monte_carlo_estimate(out):
    *first_three, fourth = values(out, "wrong")
    assert first_three == pytest.approx([0.052, 0, 0.027], rel=0.03)
    assert fourth == pytest.approx(0.00014, rel=0.2)
    assert values(out, "other SD 0$") == pytest.approx([1.81, 3.81, 1.22, 1.50], rel=0.03)


def test_a_published_value_that_does_not_recompute_is_shown_beside_ours(out):
    table = pd.read_csv(out / "cases.csv", index_col="quantity")
    row = table.loc["distance SD that flips case 2, other SD 10"]
    assert (row["published"], row["value"]) == (10, pytest.approx(19, rel=0.03))


def test_totals_flatter_even_a_model_that_predicts_nothing(out):
    assert min(values(out, "poems' totals")) > 0.98
    assert max(values(out, "poems' remainders")) < 0.9


def test_page_holds_every_figure(out):
    page = (out / "cases.html").read_text(encoding="utf-8")
    assert page.count("data:image/svg+xml") == len(list(out.glob("figures/*.pdf"))) == 5
