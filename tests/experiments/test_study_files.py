import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hunchlab import load_study
from hunchlab.errors import StudyError
from hunchlab.experiments.loading import built_in_studies, dump_study, parse_study

EXP1 = built_in_studies()["exp1"].read_text(encoding="utf-8")
OWN_STUDY = """
title = "Weather"
items = "items.csv"
[conditions.single]
question = "Will it be {First} in {place}?"
[conditions.both]
question = "Will it be {First} and {second} in {place}?"
[text]
consent = "Agree?"
instructions = "Judge {trials} forecasts."
"""


def edited(tmp_path, old, new):
    assert old in EXP1
    path = tmp_path / "mine.toml"
    path.write_text(EXP1.replace(old, new, 1), encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("name", "cells", "trials", "deadline_ms", "base_cents"),
    [
        ("exp1", 36, 9, 20_000, 100),
        ("exp2", 18, 3, 20_000, 50),
        ("exp3", 36, 9, 5_000, 50),
        ("exp4", 36, 9, 20_000, 50),
    ],
)
def test_built_in_studies_follow_the_paper(name, cells, trials, deadline_ms, base_cents):
    study = load_study(name)
    assert (len(study.timeline.cells), study.timeline.n_trials) == (cells, trials)
    assert (study.trial.deadline_ms, study.pay.base_cents) == (deadline_ms, base_cents)
    assert parse_study(dump_study(study)) == study
    for cell in study.timeline.cells:
        assert not re.search(r"\b(a [aeiou]|an [^aeiou])", " ".join(cell.texts))
        examples = filter(None, cell.fields["examples"].split(", "))
        nouns = [re.sub("^an? ", "", example) for example in examples]
        assert all(noun[0] == cell.fields["letter"].lower() for noun in nouns)


def wording(study):
    return [
        (cell.item, cell.levels["condition"], *filter(None, cell.texts))
        for cell in study.timeline.cells
    ]


def test_exp1_exp3_and_exp4_ask_the_same_questions():
    exp1, exp2, exp3, exp4 = map(load_study, built_in_studies())
    assert wording(exp1) == wording(exp3) == wording(exp4)
    assert exp1.timeline.overlaps(exp4.timeline)
    assert not exp1.timeline.overlaps(exp2.timeline)


def test_cue_set_decides_which_unpacking_is_typical():
    cells = {
        (cell.fields["cue"], cell.fields["letter"], cell.levels["condition"]): cell
        for cell in load_study("exp2").timeline.cells
    }
    on_road, by_sink = cells["a road", "C", "typical"], cells["a sink", "C", "atypical"]
    assert on_road.texts[-1] == by_sink.texts[-1]
    assert "a cabin, a crosswalk or any other object starting with C" in on_road.texts[-1]
    assert on_road.labels["unpacking"] == by_sink.labels["unpacking"] == "unpacking1"
    assert (on_road.labels["cue_set"], by_sink.labels["cue_set"]) == ("cue1", "cue2")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("deadline_ms = 20000", "deadline_ms = -500", "trial.deadline_ms is -500. Use 500 or more"),
        ("deadline_ms", "deadline", "trial.deadline is not a setting. Did you mean 'deadline_ms'?"),
        ("base_cents = 100", "base_cents = 1.0", "pay.base_cents is 1.0. Use a whole number"),
        ("in_time_cents", "probe_cents", "pay.probe_cents needs a probe. Add [digit_load]"),
        ("deadline_ms = 20000", "", "text.instructions uses {deadline}, which this study lacks"),
        ("{letter}", "{leter}", "conditions.packed.question uses {leter}, which item 'practice'"),
        ("{letter}", "{ letter }", "uses { letter }, which item 'practice' lacks. Did you mean"),
        (
            "[conditions.packed]",
            '[conditions."größer"]',
            "Use only the letters A-Z and a-z, digits",
        ),
        (
            "[pay]",
            "[simulation]\nmeans = { packed = 5 }\n[pay]",
            "simulation.means lacks 'typical'",
        ),
        ("condition = 3", "condition = 5", "design.trials_per_condition makes 15 trials"),
        ('name = "rug"', 'name = "pillow"', "items has 2 items named 'pillow'"),
        ('name = "rug"', "", "items[2].name is missing"),
        ('baseline = "packed"', 'baseline = "pakced"', "Did you mean 'packed'?"),
        ('answer = "At 100"', 'answer = "100"', "comprehension.questions[2].answer is not an"),
        ("title =", "# title =", "title is missing"),
        ("[pay]", "[pay", "is not valid TOML"),
        ("title =", f"deep = {'[' * 5000}\ntitle =", "is not valid TOML"),
    ],
    ids=lambda value: value[:24],
)
def test_error_names_the_file_the_key_and_the_fix(tmp_path, old, new, message):
    path = edited(tmp_path, old, new)
    with pytest.raises(StudyError) as raised:
        load_study(path)
    assert str(raised.value).startswith(str(path))
    assert message in str(raised.value)


@given(
    st.integers(0, EXP1.count("\n")), st.sampled_from(["", "0", "[]", "{}", '""', "true", "nan"])
)
def test_any_one_wrong_value_loads_or_gives_a_message(number, value):
    lines = EXP1.split("\n")
    lines[number] = f"{lines[number].partition('=')[0]}= {value}" if value else ""
    try:
        outcome = parse_study("\n".join(lines)).name
    except StudyError as error:
        outcome = str(error)
    assert outcome.startswith("study")


def test_version_follows_what_participants_see_and_nothing_else(tmp_path):
    def version(old, new):
        return load_study(edited(tmp_path, old, new)).version

    original = version("[pay]", "[pay]")
    assert version("[pay]", "# A comment\n[pay]") == original
    assert version("samples = 230", "samples = 99") == original
    assert version("an apple", "an apricot") != original
    assert version("base_cents = 100", "base_cents = 101") != original


@pytest.mark.parametrize(
    "table",
    [
        "name,place,first,second\n007,Oslo,cold,{wet}\nNA,Lima,warm,dry\n",
        "\ufeffMy items\r\n\r\n Name ;PLACE;First;second\r\n007;Oslo ;cold;{wet}\r\n;;;\r\n"
        "NA;Lima;warm;dry\r\n",
    ],
)
def test_items_come_from_a_table_and_stay_text(tmp_path, table):
    (tmp_path / "items.csv").write_bytes(table.encode())
    (tmp_path / "weather.toml").write_text(OWN_STUDY)
    study = load_study(tmp_path / "weather.toml")
    assert [(item, text) for item, name, text in wording(study) if name == "both"] == [
        ("007", "Will it be cold and {wet} in Oslo?"),
        ("NA", "Will it be warm and dry in Lima?"),
    ]
    assert study.pages.instructions == "Judge 2 forecasts."


def test_workspace_study_hides_the_built_in_one(tmp_path):
    (tmp_path / "studies").mkdir()
    (tmp_path / "studies" / "exp1.toml").write_text(EXP1.replace("What else", "What more"))
    assert load_study("exp1", tmp_path).title.startswith("What more")
    with pytest.raises(StudyError, match="No study is named 'exp9'"):
        load_study("exp9", tmp_path)


def test_a_copy_that_keeps_another_studys_name_is_refused(tmp_path):
    (tmp_path / "studies").mkdir()
    (tmp_path / "studies" / "copy.toml").write_text(f'name = "exp1"\n{EXP1}')
    with pytest.raises(StudyError, match="filed under another study"):
        load_study("copy", tmp_path)


def test_a_header_of_several_words_fills_its_placeholder(tmp_path):
    (tmp_path / "items.csv").write_text("name,Home town,first,second\na,Oslo,x,y\nb,Lima,x,y\n")
    text = OWN_STUDY.replace("{place}", "{Home town}, {1, 2}")
    assert wording(parse_study(text, tmp_path / "a.toml"))[0][-1].endswith("in Oslo, {1, 2}?")


def test_one_item_needs_conditions_between_participants():
    exp1 = load_study("exp1")
    with pytest.raises(StudyError, match=r'fewer than the 3 conditions.*"between" under \[design'):
        exp1.revised(items=exp1.items[:1], design={})


def test_python_callers_give_a_folder_as_text_and_get_our_own_errors(tmp_path):
    with pytest.raises(StudyError, match=r"exp1: trial\.deadline is not a setting"):
        load_study("exp1", str(tmp_path)).revised(trial={"deadline": 900})
