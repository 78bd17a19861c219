import pandas as pd
import pytest

import hunchlab
from hunchlab.analysis.exclusions import apply_exclusions
from hunchlab.experiments.errors import HunchlabError
from hunchlab.experiments.plan import Exclusions
from tests.support.judgments import made_up_trials

RULES = {"max_timeouts": 2, "min_probe_accuracy": 0.5, "flags": ["hidden"], "min_rt_ms": 300}
STUDY = hunchlab.load_study("exp4").revised(model=None, analysis={"exclude": RULES})


@pytest.fixture
def trials():
    """Rows 0-8 are the first participant's, 9-17 the second's, and so on."""
    trials = made_up_trials(10).assign(finished=True, timed_out=False, probe_correct=True, flags="")
    trials.loc[0:8, ["finished", "probe_correct"]] = False
    trials.loc[[9, 10, 11, 18, 21], ["timed_out", "judgment"]] = True, None
    trials.loc[27:31, "probe_correct"] = False
    trials.loc[[36, 37, 38], "flags"] = ["reloaded hidden", "hidden", "not_hidden"]
    trials.loc[[37, 45, 46], "rt_ms"] = [10, 299.9, 300]
    return trials


def test_each_rule_counts_what_it_removed_and_the_data_stay_whole(trials):
    before = trials.copy()
    results = hunchlab.analyze(trials, study=STUDY)
    assert results.exclusions[["rule", "participants", "trials"]].to_numpy().tolist() == [
        ["unfinished", 1, 9],
        ["max_timeouts", 1, 9],
        ["min_probe_accuracy", 1, 9],
        ["flags.hidden", 0, 2],
        ["min_rt_ms", 0, 1],
    ]
    assert list(results.mixed["trials"].unique()) == [90 - 30 - 2]
    pd.testing.assert_frame_equal(trials, before)


def test_timeouts_and_dropouts_are_counted_by_condition_before_exclusions(trials):
    lost = hunchlab.analyze(trials, study=STUDY).attrition.set_index("condition")
    assert lost["timeouts"].to_dict() == {"packed": 3, "typical": 1, "atypical": 1}
    assert lost["dropouts"].to_dict() == {"packed": 0, "typical": 0, "atypical": 1}
    assert lost.loc["packed", "timeout_rate"] == 0.1


def test_exports_participants_add_early_dropouts_and_flags_on_whole_runs(trials, tmp_path):
    trials = trials.assign(version=STUDY.version, simulated=False)
    people = trials.drop_duplicates("participant").assign(left_in_condition="", flags="")
    people.loc[0, "left_in_condition"] = "typical"
    people.loc[81, "flags"] = "hidden"
    trials.to_csv(tmp_path / "trials.csv", index=False)
    early = people.loc[[0]].assign(participant="left at once")
    pd.concat([people, early]).to_csv(tmp_path / "participants.csv", index=False)
    results = hunchlab.analyze(tmp_path, study=STUDY)
    assert list(results.attrition["dropouts"]) == [0, 2, 0]
    flagged = results.exclusions.set_index("rule").loc["flags.hidden"]
    assert (flagged["participants"], flagged["trials"]) == (1, 11)


def test_unfinished_participants_can_be_kept(trials):
    assert len(apply_exclusions(trials, Exclusions(unfinished=False)).trials) == 90


def test_rule_that_cannot_be_applied_is_an_error(trials):
    with pytest.raises(HunchlabError, match="min_rt_ms needs a column rt_ms"):
        hunchlab.analyze(trials.drop(columns="rt_ms"), study=STUDY)


def test_misspelt_flag_is_an_error_once_it_matters(trials):
    with pytest.raises(HunchlabError, match="Did you mean 'reloaded'"):
        apply_exclusions(trials, Exclusions(flags=["reload"]))
    assert apply_exclusions(trials, Exclusions(flags=["stalled"])).counts["trials"].iloc[-1] == 0
