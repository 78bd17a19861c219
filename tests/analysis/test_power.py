import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import hunchlab
from harness.cluster import ON_A_CLUSTER
from hunchlab import HunchlabError, load_study
from hunchlab.analysis.data.dataset import make_datasets
from hunchlab.analysis.simulation.pilot import estimate_simulation
from hunchlab.analysis.simulation.rejections import Asked, simulate_tests
from hunchlab.analysis.simulation.simulator import simulate_samples
from hunchlab.analysis.stats.planned import RepeatedTests, run_tests
from hunchlab.experiments.loading import dump_study, study_templates
from hunchlab.experiments.study import Study


def stated(tests=("contrasts",), typical=56, **sds):
    return load_study("exp1").revised(
        analysis={"tests": list(tests)},
        simulation={"means": {"packed": 50, "typical": typical, "atypical": 50}, **sds},
    )


def test_power_matches_the_noncentral_t_and_the_null_holds_its_level():
    table = hunchlab.power(stated(residual_sd=15), 20, simulations=300, jobs=1).set_index("term")
    # A participant's difference is between two means of three trials.
    shift = 6 / (15 * np.sqrt(2 / 3)) * np.sqrt(20)
    critical = stats.t.ppf(0.975, 19)
    exact = stats.nct.sf(critical, 19, shift) + stats.nct.cdf(-critical, 19, shift)
    assert table["power"]["typical"] == pytest.approx(exact, abs=3 * table["se"]["typical"])
    assert table["se"]["typical"] == pytest.approx(np.sqrt(exact * (1 - exact) / 300), rel=0.05)
    assert table["ci_low"]["atypical"] < 0.05 < table["ci_high"]["atypical"]
    assert table["power_holm"]["typical"] < table["power"]["typical"]


def test_a_seed_gives_one_result_on_one_core_on_two_and_on_a_cluster(cli, tmp_path):
    args = ["power", "exp1", "--participants", "12,24", "--simulations", "12", "--out"]
    cli(*args, tmp_path / "one", "--jobs", 1)
    for name, command in [("two", ["-m", "hunchlab"]), ("cluster", ["-c", ON_A_CLUSTER])]:
        run = [sys.executable, *command, *args, tmp_path / name, "--jobs", "2"]
        subprocess.run(run, check=True, capture_output=True)
        assert (tmp_path / name / "power.csv").read_text() == (
            tmp_path / "one/power.csv"
        ).read_text()
    table = pd.read_csv(tmp_path / "one" / "power.csv")
    assert len(table) == 2 * (2 * 2 + 1)  # Two contrasts by two tests, and the F test.
    assert table["power"].between(0, 1, inclusive="neither").any()
    assert set(table["cost_cents"]) == {12 * 190, 24 * 190}
    assert (tmp_path / "one" / "power.pdf").exists()


def test_a_large_pilot_gives_back_the_values_that_made_it():
    study = stated(participant_sd=8, participant_slope_sd=5, residual_sd=10, same_items=True)
    estimated = estimate_simulation(study, hunchlab.simulate(study, 1000))
    assert estimated.means == pytest.approx(study.simulation.means, abs=1)
    sds = estimated.model_dump(exclude={"means"})
    assert sds == pytest.approx(study.simulation.model_dump(exclude={"means"}), abs=1)


def test_power_from_a_pilot_follows_the_pilot_and_not_the_study_file():
    pilot = hunchlab.simulate(stated(typical=80), 30)
    table = hunchlab.power(stated(typical=50), 20, simulations=10, pilot=pilot).set_index("term")
    assert table["power"]["typical"] == 1


def test_a_test_that_cannot_run_is_counted_and_never_rejects():
    table = hunchlab.power(stated(residual_sd=0, participant_sd=0), 5, simulations=3)
    assert (set(table["power"]), set(table["untestable"])) == ({0}, {3})


@pytest.mark.parametrize(
    ("study", "options", "message"),
    [
        (load_study("exp1").revised(model=None), {}, "does not say what effect to expect"),
        (stated(tests=[]), {}, "plans no test"),
        (stated(), {"terms": "typcal"}, "Did you mean 'typical'"),
        (stated(), {"tests": "F-test"}, "plans no F test"),
        (stated(), {"target": 80}, "between 0.05 and 1"),
        (stated(), {"simulations": 0}, "from 1 to"),
        (stated(), {"pilot": hunchlab.simulate(stated(), 1)}, "too thin"),
    ],
)
def test_power_says_what_it_lacks(study, options, message):
    with pytest.raises(HunchlabError, match=message):
        hunchlab.power(study, 10, **{"simulations": 2} | options)


def test_a_pilots_items_keep_their_mean_effect():
    pilot = hunchlab.simulate(stated(item_slope_sd=12, residual_sd=8), 48)
    by_condition = pilot["judgment"].astype(float).groupby(pilot["condition"])
    pilot["judgment"] = (pilot["judgment"] - by_condition.transform("mean") + 50).clip(0, 100)
    # These items have no effect on average, and the study will use the same ones.
    table = hunchlab.power(stated(), 400, simulations=10, pilot=pilot)
    assert table["power"].max() <= 0.2
    assert table["source"][0].startswith("the pilot")


def one_question():
    study = stated(["contrasts", "mixed_model"], participant_sd=0, residual_sd=10)
    return study.revised(items=study.items[:1], design={"assignment": "between"})


def test_a_pilot_with_one_answer_each_is_enough():
    estimated = estimate_simulation(one_question(), hunchlab.simulate(one_question(), 900))
    assert estimated.means == pytest.approx(one_question().simulation.means, abs=2)
    assert (estimated.participant_sd, estimated.residual_sd) == pytest.approx((0, 10), abs=1)


def test_the_command_shows_holms_power_and_tests_that_cannot_run(cli, tmp_path):
    study = tmp_path / "one.toml"
    study.write_text(dump_study(stated(residual_sd=0, participant_sd=0)), encoding="utf-8")
    output = cli("power", study, "--participants", 9, "--simulations", 2, "--out", tmp_path).output
    assert "power_holm" in output
    assert "untestable" in output


def test_power_takes_the_formulas_that_analyze_takes():
    study = stated().revised(analysis={"formula": "Judgment ~ Condition + trial + (1|participant)"})
    assert hunchlab.power(study, 10, simulations=1)["untestable"].max() == 0


def factorial(**plan):
    """Two within by two between, with an interaction of 8 points and one answer in each cell."""
    question = {"name": "judgment", "type": "slider", "text": "Will you {verb} {stake}?"}
    frames = {"gain": {"verb": "win"}, "loss": {"verb": "lose"}}
    return Study(
        name="bets",
        title="Bets",
        text={"consent": "Join us.", "instructions": "Judge."},
        blocks=[
            {
                "name": "bets",
                "items": [{"name": "dice"}],
                "factors": ["frame"],
                "questions": [question],
            }
        ],
        factors={
            "frame": {"assignment": "crossed", "levels": frames},
            "anchor": {
                "assignment": "between",
                "levels": {"low": {"stake": 1}, "high": {"stake": 9}},
            },
        },
        analysis=plan,
        simulation={"means": {"gain": 50, "loss:low": 50, "loss:high": 58}, "residual_sd": 8},
    )


def exact_power(shift, df, sides=2):
    critical = stats.t.ppf(1 - 0.05 / sides, df)
    return stats.nct.sf(critical, df, shift) + (sides - 1) * stats.nct.cdf(-critical, df, shift)


def test_an_interactions_f_test_and_hypothesis_have_the_noncentral_ts_power():
    interaction = "loss:high - gain:high = loss:low - gain:low"
    options = {"terms": "frame:anchor", "hypotheses": interaction, "simulations": 80, "jobs": 1}
    table = hunchlab.power(factorial(), 40, **options)
    assert list(table["test"]) == ["F test", "t-test"]
    exact = exact_power(8 / (8 * np.sqrt(2) * np.sqrt(2 / 20)), 38)
    assert list(table["power"]) == pytest.approx([exact] * 2, abs=3 * table["se"].max())


def test_the_search_finds_the_sample_that_the_noncentral_t_asks_for():
    study = factorial(hypotheses=["loss:high > gain:high"])
    table = hunchlab.power(study, target=0.8, simulations=80, jobs=1)
    (size,) = table["participants"][table["smallest"]]
    assert (table["power"][table["participants"] < size] < 0.8).all()
    exact = exact_power(np.sqrt(size / 2) / np.sqrt(2), size / 2 - 1, sides=1)
    assert exact == pytest.approx(0.8, abs=3 * np.sqrt(0.8 * 0.2 / 80))


def test_a_search_for_an_effect_that_is_not_there_says_so(cli, tmp_path):
    study = tmp_path / "two.toml"
    study.write_text(dump_study(factorial()), encoding="utf-8")
    args = ["power", study, "--target", 0.8, "--participants", 30, "--simulations", 8]
    output = cli(*args, "--hypothesis", "loss:low > gain:low", "--out", tmp_path).output
    assert "No sample up to 30 reaches" in output


def test_a_hypothesis_with_a_bound_has_the_power_to_show_equivalence():
    hypotheses = ["loss:low = gain:low +/- 8", "loss:high = gain:high +/- 4"]
    table = hunchlab.power(factorial(), 120, hypotheses=hypotheses, simulations=5)
    assert list(table["power"]) == [1, 0]


def test_a_pilot_gives_the_mean_of_every_cell():
    estimated = estimate_simulation(factorial(), hunchlab.simulate(factorial(), 1000))
    cell_means = estimated.cell_means(factorial().factor_levels)[1]
    assert list(cell_means.values()) == pytest.approx([50, 50, 50, 58], abs=1.5)


def test_a_hypothesis_alone_has_the_p_values_that_it_has_beside_a_logistic_model():
    study = load_study(study_templates()["balance-beam"])
    whole = simulate_tests(study, Asked(), 8, range(2), 0)
    alone = simulate_tests(study, Asked(terms=study.analysis.hypotheses), 8, range(2), 0)
    assert list(alone["test"]) == ["t-test", "mixed model"] * 2
    assert list(alone["p"]) == list(whole["p"][whole["term"] == "agree > conflict"])


def test_intervals_are_clopper_and_pearsons_and_progress_counts_every_simulation():
    steps, study = [], stated(typical=62, residual_sd=15)
    table = hunchlab.power(study, [4, 60], simulations=3, progress=lambda *s: steps.append(s))
    assert steps == [(3, 6), (6, 6)]
    assert {0, 1} < set(table["power"])
    for row in table.itertuples():
        exact = stats.binomtest(round(3 * row.power), 3).proportion_ci()
        assert (row.ci_low, row.ci_high) == pytest.approx(exact)


@pytest.mark.parametrize(
    ("name", "formula", "size"),
    [
        ("exp1", None, 12),
        ("exp2", None, 6),
        ("exp3", None, 6),  # Timeouts change the rows.
        ("exp1", "judgment ~ condition + trial + (1 | participant)", 12),
        ("exp1", "sqrt(judgment) ~ condition + (1 | participant)", 12),
        ("exp1", "judgment ~ condition + with_gaps + (1 | participant)", 12),
        ("factorial", None, 16),
        ("conjunction", None, 24),
    ],
)
def test_a_design_that_serves_again_gives_what_each_sample_gives_alone(name, formula, size):
    study = load_study(study_templates()[name])
    study = study.revised(analysis={"tests": ["mixed_model"], "formula": formula})
    trials, repeated = simulate_samples(study, size, range(6)), RepeatedTests()
    trials["with_gaps"] = trials["item"].str.len().where(trials["item"] != "stove")
    for dataset in make_datasets(trials, study, 6):
        ours, alone = repeated(dataset).mixed, run_tests(dataset).mixed
        pd.testing.assert_frame_equal(ours.coefficients(), alone.coefficients())
