import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hunchlab.experiments.events import EventError, parse_event
from hunchlab.experiments.hypotheses import HypothesisError, parse_hypothesis, quoted

FACTORS = {"frame": ["gain", "loss", "high load", "10", "in"], "anchor": ["low", "high", "gain"]}


def weights(text, factors=FACTORS):
    hypothesis = parse_hypothesis(text)
    located = hypothesis.locate(factors)
    named = {":".join(located[cell].values()): w for (cell,), w in hypothesis.terms.items()}
    return named, hypothesis.relation, hypothesis.value, hypothesis.bound


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("gain>loss", ({"gain": 1, "loss": -1}, ">", 0, None)),
        ("(gain + loss) / 2 - 5 < 2 * in", ({"gain": 0.5, "loss": 0.5, "in": -2}, "<", 5, None)),
        ("low:gain = loss : high + .5", ({"gain:low": 1, "loss:high": -1}, "=", 0.5, None)),
        ("`high load` − `10` == -10 ± 3", ({"high load": 1, "10": -1}, "=", -10, 3)),
        ("loss:Anchor[gain] = 50 +/- 2.5", ({"loss:gain": 1}, "=", 50, 2.5)),
        ("all > 50", ({"": 1}, ">", 50, None)),
    ],
)
def test_a_hypothesis_is_a_weighted_sum_against_a_value(text, expected):
    assert weights(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gain - loss", "one =, < or >"),
        ("gain > loss > in", "one =, < or >"),
        ("gain >= loss", "one =, < or >"),
        ("high load > gain", "Quote a name"),
        ("gain * loss = 0", "only by a number"),
        ("gain / loss = 1", "Divide only"),
        ("gain - gain = 0", "weighs no cell"),
        ("gain > 0 +/- 2", "goes with ="),
        ("Gain > loss", "Did you mean gain"),
        ("load > loss", "Did you mean `high load`"),
        ("gain > 10", "may be a number or a level"),
        ("gain:loss = 0", "two levels of frame"),
        ("fram[gain] = 0", "Did you mean 'frame'"),
        ("P(a and) = 0", "not an event"),
        ("(" * 900 + "gain" + ")" * 900 + " = 0", "cannot be read"),
    ],
)
def test_a_slip_is_named(text, message):
    with pytest.raises(HypothesisError, match=message):
        weights(text)


@given(st.dictionaries(st.text("ab1 -.é(:", min_size=1), st.integers(1, 9), min_size=1))
def test_any_label_can_be_weighed(by_label):
    text = " + ".join(f"{weight}.00 * {quoted(label)}" for label, weight in by_label.items())
    assert weights(f"{text} = 0", {"condition": list(by_label)})[0] == by_label


@given(st.lists(st.sampled_from([*"ab2()+-*/=<`:[],.", "P(", " ", " and ", " not ", " given "])))
def test_any_text_is_read_or_refused(parts):
    with contextlib.suppress(HypothesisError):
        assert parse_hypothesis("".join(parts) + "=a").terms


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("cold and not rainy", "Not rainy  and cold", True),
        ("not (a or b)", "not a and not b", True),
        ("a or b and c", "a or (b and c)", True),
        ("a given b or c", "(a and (b or c)) given (c or b)", True),
        ("a given b", "b given a", False),
        ("a given b", "a and b", False),
        ("heavy rain or sand-storm", "sand-storm or heavy rain", True),
    ],
)
def test_events_are_equal_when_they_mean_the_same(one, other, same):
    assert (parse_event(one) == parse_event(other)) is same


def test_an_event_marks_the_states_of_a_larger_set():
    focal, allowed = parse_event("rainy given not cold").masks(["rainy", "windy", "cold"])
    assert [n for n, each in enumerate(focal) if each] == [1, 3]
    assert [n for n, each in enumerate(allowed) if each] == [1, 3, 5, 7]


@pytest.mark.parametrize(
    "phrase",
    [
        "",
        "a and",
        "a given",
        "a given b given c",
        "(a given b) or c",
        "a (b)",
        "a or b or c or d or e",
    ],
)
def test_a_phrase_that_names_no_event_is_refused(phrase):
    with pytest.raises(EventError):
        parse_event(phrase)
