"""Blocks that ask the analysed question ask it on one scale."""

import pytest

import hunchlab

HEAD = 'title = "Scales"\ntext = { consent = "Do you agree?", instructions = "Judge." }\n'
BLOCK = """
[[blocks]]
name = "{name}"
items = [{{ name = "rain" }}]
questions = [{{ name = "{question}", text = "How likely is {{name}}?", {settings} }}]
"""
PERCENT, SEVEN = 'type = "slider"', 'type = "slider", min = 1, max = 7'
RATING = 'type = "choice", layout = "row", options = '


def load(tmp_path, first, second, name="judgment"):
    blocks = BLOCK.format(name="one", question="judgment", settings=first)
    blocks += BLOCK.format(name="two", question=name, settings=second)
    (tmp_path / "scales.toml").write_text(HEAD + blocks)
    return hunchlab.load_study(tmp_path / "scales.toml")


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        (PERCENT, SEVEN, "from 0 to 100 in 'one' and from 1 to 7 in 'two'"),
        (f"{RATING}[1, 2, 3]", f"{RATING}[1, 2, 3, 4]", "from 1 to 3 in 'one' and from 1 to 4"),
    ],
)
def test_answers_on_two_scales_are_not_averaged(tmp_path, first, second, said):
    with pytest.raises(hunchlab.HunchlabError, match=said):
        load(tmp_path, first, second)


def test_one_scale_or_another_name_is_accepted(tmp_path):
    assert load(tmp_path, SEVEN, f"{SEVEN}, step = 2").outcome.scale == (1, 7)
    assert load(tmp_path, PERCENT, SEVEN, "confidence").outcome.scale == (0, 100)
