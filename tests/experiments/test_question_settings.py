"""What `check` says of a question's settings, and that what it accepts can be saved."""

import json

import pytest
import tomli_w

from hunchlab.errors import HunchlabError
from hunchlab.experiments.loading import load_study
from hunchlab.webapp.protocol import MAX_BODY_BYTES

TWO = {"options": ["a", "b"]}


@pytest.fixture
def load(tmp_path):
    def load_questions(*questions):
        named = [{"name": f"q{n}", "text": "Well?"} | q for n, q in enumerate(questions, start=1)]
        block = {"name": "main", "items": [{"name": "one"}], "questions": named}
        study = {"title": "T", "blocks": [block], "text": {"consent": "C", "instructions": "I"}}
        (tmp_path / "s.toml").write_text(tomli_w.dumps(study), encoding="utf-8")
        return load_study(str(tmp_path / "s.toml"))

    return load_questions


@pytest.mark.parametrize(
    ("settings", "key", "fix"),
    [
        ({"type": "choice", "options": ["a", "a"]}, "options", "its own name"),
        ({"type": "choice", "options": ["a", "{name}"]}, "options[2]", "Write it as"),
        ({"type": "choice", "options": ["a|b", "c"], "shuffle": True}, "options[1]", "another"),
        ({"type": "choice", "shortcuts": ["F", "J"]} | TWO, "shortcuts", "small letters"),
        ({"type": "choice", "shortcuts": ["f"]} | TWO, "shortcuts", "one for each"),
        ({"type": "choice", "low_label": "x", "high_label": "y"} | TWO, "low_label", '"row"'),
        ({"type": "choice", "layout": "row", "low_label": "x"} | TWO, "high_label", "both ends"),
        ({"type": "rank", "options": ["a b", "a-b"]}, "options[2]", "Name it"),
        ({"type": "allocate", "options": ["+", "b"]}, "options[1]", "Name it"),
        ({"type": "number", "min": 5, "max": 1}, "max", "Raise it"),
        ({"type": "slider", "min": 5, "max": 5}, "max", "Raise it"),
        ({"type": "slider", "step": 30}, "step", "smaller"),
        ({"type": "slider", "max": 10**12}, "max", "Keep within"),
        ({"type": "message", "deadline_ms": 900}, "deadline_ms", "duration_ms"),
    ],
)
def test_a_fault_is_named_by_its_key_and_its_fix(load, settings, key, fix):
    with pytest.raises(HunchlabError) as refused:
        load({"type": "slider"}, settings)
    assert f"questions[2].{key} " in str(refused.value)
    assert fix in str(refused.value)


@pytest.mark.parametrize(("count", "length"), [(7, 5000), (100, 360)])
def test_the_longest_answers_that_a_study_may_have_fit_one_request(load, count, length):
    names = [f"{number:x>64}" for number in range(count)]
    texts = [{"name": name, "type": "text", "max_length": length} for name in names]
    load(*texts)
    times = {"rt_ms": 3_599_999.9, "shown_ms": 3_599_999.9, "timed_out": True, "input": "keyboard"}
    answers = {name: {"value": "\x01" * length} | times for name in names}
    body = {"token": "t" * 2000, "responses": [{"trial": 1, "answers": answers}]}
    assert len(json.dumps(body)) < MAX_BODY_BYTES
    with pytest.raises(HunchlabError, match="Lower max_length"):
        load(
            *[text | {"max_length": 5000} for text in texts],
            *[texts[0] | {"name": "z"}][: 100 - count],
        )


def test_a_screens_shortest_deadline_is_that_of_all_its_questions(load):
    beside = {"type": "text", "same_screen": True}
    study = load({"type": "slider", "deadline_ms": 900}, beside, beside | {"deadline_ms": 700})
    assert [q.deadline_ms for q in study.timeline.blocks["main"].questions] == [700] * 3
