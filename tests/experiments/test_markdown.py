"""Markdown in a study's texts, and the plain text of the short form."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hunchlab.errors import StudyError
from hunchlab.experiments.loading import dump_study, load_study
from hunchlab.experiments.markup import elements, parse_page, parse_text, plain_text, words
from hunchlab.experiments.presentation import Presenter
from tests.support.picture_study import write_urns

PIECES = [*"*_[]()<>!|#-\\`&\n a1.", "\n\n", "<script>", "{x}", "javascript:", "\ufdd0", "\ufdd1"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
TAGS = "a br div em h2 img li ol p span strong table tbody td th thead tr ul"


def outline(node):
    if isinstance(node, str):
        return node
    return f"{node['tag']}({''.join(map(outline, node['children']))})"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One.\n\nTwo.", ["One.", "Two."]),
        ("One\nmore", ["p(Onebr()more)"]),
        ("*a* and **{x}**", ["p(em(a) and strong(*7*))"]),
        ("Do:\n- a\n  - b\n- c", ["Do:", "ul(li(aul(li(b)))li(c))"]),
        ("| A |\n| - |\n| {x} |", ["table(thead(tr(th(A)))tbody(tr(td(*7*))))"]),
        ("# Risks\n    None, <b>ever</b>.", ["h2(Risks)", "None, <b>ever</b>."]),
        (r"2 \* 3 \* 4 &amp; {1, 2}", ["2 * 3 * 4 & {1, 2}"]),
    ],
)
def test_pages(text, expected):
    assert [outline(block) for block in parse_page(text, {"x": "*7*"})] == expected


@pytest.mark.parametrize("text", ["1. Never", "- 5", "> 50%", "# of wins", "snake_case_name"])
def test_a_single_line_starts_no_list_or_heading(text):
    assert parse_text(text) == text


def test_plain_text_has_the_words_alone():
    assert (
        plain_text("**Red** urn:\n\n- ![seven balls](7.png)\n- one") == "Red urn: seven balls one"
    )


@settings(derandomize=True, deadline=None)
@given(TEXTS)
def test_a_field_is_never_markup(value):
    [paragraph] = parse_page("See **{x}** ![{x}](a.png)", {"x": value})
    assert [each["tag"] for each in elements(paragraph)] == ["p", "strong", "img"]
    assert words(paragraph) == f"See {value} {value} "


@settings(derandomize=True, deadline=None, max_examples=300)
@given(TEXTS)
def test_any_text_makes_only_harmless_elements(text):
    for node in [*parse_page(text, {"x": text}), parse_text(text, {"x": text})]:
        for each in elements(node):
            assert each["tag"] in TAGS.split()
            assert set(each["attributes"]) <= {"alt", "class", "href", "src", "start"}


@pytest.mark.parametrize(
    "link",
    ["[a](javascript:go())", "[a](jav&#97;script:go)", "<data:text/html,a>", "[a]({vessel})"],
)
def test_a_link_must_lead_to_the_web(tmp_path, link):
    with pytest.raises(StudyError, match=r"blocks\[1\].stimulus links to .* Start the address"):
        load_study(write_urns(tmp_path, stimulus=link))


def short_form(tmp_path, **changes):
    study = load_study("exp1")
    conditions = {name: {"question": "Is *{letter}* there?"} for name in study.conditions}
    text = {"consent": "Pay is 2*3*4.\n1. Read\n- this", "instructions": "Judge."}
    path = tmp_path / "exp1.toml"
    path.write_text(dump_study(study.revised(conditions=conditions, text=text, **changes)), "utf-8")
    return path


def judgments(study):
    """The question of the practice, and of a trial."""
    blocks = [study.timeline.blocks[name] for name in ("practice", "main")]
    cells = [next(study.timeline.cells_of(block)) for block in blocks]
    return [Presenter(study).question(cell, cell.block.questions[1], {})["text"] for cell in cells]


def test_the_short_form_keeps_its_marks_and_check_says_so(tmp_path, cli):
    study = load_study(path := short_form(tmp_path))
    page = Presenter(study).page(study.text.consent, {})
    assert list(map(outline, page)) == ["Pay is 2*3*4.\n1. Read\n", "ul(li(this))"]
    assert all(text.startswith("Is *") for text in judgments(study))
    assert "marks in text.consent, conditions.packed" in " ".join(cli("check", path).output.split())
    assert "Markdown" not in cli("check", short_form(tmp_path, markdown=False)).output
    assert "Markdown" not in cli("check", "exp1").output


def test_the_short_form_can_ask_for_markdown(tmp_path):
    plain = load_study(short_form(tmp_path))
    study = load_study(short_form(tmp_path, markdown=True))
    letters = study.practice.item["letter"], study.items[0]["letter"]
    assert list(map(outline, judgments(study))) == [f"span(Is em({x}) there?)" for x in letters]
    assert study.version != plain.version
