"""What `check` refuses in a design, and what it says of one that it accepts."""

import re

import pytest

from hunchlab.analysis.report.sections.method import describe_procedure
from hunchlab.experiments.loading import parse_study
from tests.support.installs import ROOT
from tests.support.random_designs import MIXED_DESIGN


@pytest.fixture
def check(cli, tmp_path):
    def run(old="", new="", *options, ok=True):
        assert old in MIXED_DESIGN
        (path := tmp_path / "mix.toml").write_text(MIXED_DESIGN.replace(old, new, 1), "utf-8")
        return " ".join(cli("check", path, *options, ok=ok).output.split())

    return run


ONLY, URN = 'only = { role = "pilot" }', 'name = "urn"\nswap = "tasks"'
SPARE = '[factors.mood]\nassignment = "{}"\nlevels = {{ a.tone = "x", b.tone = "y" }}\n[[blocks]]'


@pytest.mark.parametrize(
    ("old", "new", "key", "fix"),
    [
        ('"crossed"', '"within"', "blocks[2].factors", 'Set assignment = "crossed"'),
        ('factors = ["query"]', "", "factors.query", 'Add factors = ["query"]'),
        ('["query"]', '["qeury"]', "blocks[2].factors", "Did you mean 'query'?"),
        ('["query"]', '["query", "role"]', "blocks[2].factors", "remove it from this list"),
        ('["query"]', '["query", "query"]', "blocks[2].factors", "2 factors named"),
        ("[[blocks]]", SPARE.format("between"), "factors.mood", "Put {tone} in"),
        (URN, f'{URN}\nfactors = ["query"]', "factors.query.levels.A.ask", "item 'draw1' lacks"),
        ("{ask}?", "{aks}?", "blocks[2].questions[1].text", "Did you mean 'ask'?"),
        ('"{query}"', '"{qery}"', "blocks[2].event", "Did you mean 'query'?"),
        ("You are {who}", "You are {whom}", "blocks[2].instructions", "Did you mean 'who'?"),
        ("You are {who}", "You are {ask}", "blocks[2].instructions", "before there is an item"),
        ("repeat = 2", "repeat = 84", "blocks", "make 506 trials, and the most is 500"),
        ("repeat = 2", "repeats = 2", "blocks[2].repeats", "Did you mean 'repeat'?"),
        ("repeat = 2", "trials = 12", "blocks[2].trials", "repeat asks them again"),
        ("repeat = 2", 'order = "file"', "blocks[2].order", "'random' or 'fixed'"),
        ("practice = true", "practice = true\nrepeat = 2", "blocks[1].repeat", "twice running"),
        (ONLY, "repeat = 2", "blocks[3].repeat", "needs items"),
        (ONLY, 'only.role = "pilots"', "blocks[3].only.role", "Did you mean 'pilot'?"),
        (ONLY, 'only.query = "A"', "blocks[3].only", "not a between factor"),
        (ONLY, 'moves_with = "warm"', "blocks[3].moves_with", "not a block that swaps"),
        ('moves_with = "weather"', 'moves_with = "urn"', "blocks[1].moves_with", "next to it"),
        (URN, f'{URN}\nitem_label = "ball"', "blocks[4].item_label", "Put {name} in it"),
        (URN, 'name = "urn"', "blocks[2].swap", "no other block has"),
        ('name = "hours"', 'name = "role"', "blocks", "two columns named 'role'"),
        ('name = "hours"', 'name = "block_order"', "blocks", "two columns named 'block_order'"),
    ],
)
def test_an_impossible_design_names_the_file_the_key_and_the_fix(check, old, new, key, fix):
    said = check(old, new, ok=False)
    assert f"mix.toml: {key} " in said
    assert fix in said


def test_a_factor_that_changes_no_word_of_its_block_is_refused(check):
    spare = SPARE.format("crossed") + '\nfactors = ["mood"]'
    assert "the block quotes none of its fields" in check("[[blocks]]", spare, ok=False)


def test_a_group_without_trials_is_refused(cli, tmp_path):
    text = MIXED_DESIGN.replace('swap = "tasks"', f'swap = "tasks"\n{ONLY}')
    (path := tmp_path / "mix.toml").write_text(text, "utf-8")
    assert "no trial to those with role = 'farmer'" in cli("check", path, ok=False).output


def test_check_says_what_each_person_does_and_does_not_get(check):
    said = check(URN, f"{URN}\n{ONLY}\ntrials = 1")
    assert "Design 12 to 13 trials each" in said
    assert "Each item is asked at EVERY level of query (3)" in said
    assert "1 of the 2 items, and never the other." in said
    assert "Only where role is pilot; nobody else gets it." in said


def test_check_names_the_outcome_and_every_deadline(cli, tmp_path):
    text = """
title = "Anchors"
text = { consent = "Agree?", instructions = "Estimate." }
[[blocks]]
name = "facts"
items = [{ name = "the Nile" }, { name = "the Rhine" }]
questions = [
    { name = "more", type = "choice", text = "Is {name} over 900 km?", options = ["Yes", "No"] },
    { name = "estimate", type = "number", text = "How long is {name}?", deadline_ms = 9000 },
]
"""

    def check(plan=""):
        (path := tmp_path / "anchors.toml").write_text(text + plan)
        return " ".join(cli("check", path).output.split())

    said, chosen = check(), check('[analysis]\noutcome = "estimate"')
    assert "Deadline 9 seconds" in said
    assert "The first question, more, is the one that is analysed" in said
    assert "is analysed" not in chosen


def test_check_warns_of_a_sequence_until_its_order_is_stated(check):
    warning = "The block urn is shuffled, but the name 'draw1' suggests a sequence"
    assert warning in check()
    assert warning not in check(URN, f'{URN}\norder = "random"')
    fixed = check(URN, f'{URN}\norder = "fixed"')
    assert warning not in fixed
    assert "The order is FIXED" in fixed
    assert fixed.index("A red ball") < fixed.index("A blue ball")


def test_check_warns_of_a_sequence_that_is_written_as_a_factor(cli, tmp_path):
    text = MIXED_DESIGN.replace("factors.query", "factors.draw").replace('["query"]', '["draw"]')
    (path := tmp_path / "mix.toml").write_text(text, "utf-8")
    assert "the factor 'draw' suggests" in " ".join(cli("check", path).output.split())


def test_a_groups_own_block_may_quote_what_only_its_level_has(cli, tmp_path):
    (tmp_path / "draws.csv").write_text("name,ball\nfirst,red\n")
    head, _ = MIXED_DESIGN.replace('"a pilot"', '"a pilot", craft = "jet"').split(URN)
    own = f'{URN}\n{ONLY}\nitems = "draws.csv"\ninstructions = "Board the {{craft}}."\n'
    own += 'questions = [{ name = "judgment", type = "slider", text = "A {ball} {craft}?" }]'
    (path := tmp_path / "mix.toml").write_text(head + own, "utf-8")
    assert sum("A red jet?" in cli("check", path, "--slot", n).output for n in range(2)) == 1


def test_check_shows_any_persons_whole_sequence(check):
    people = [check("", "", "--all", "--slot", slot) for slot in range(2)]
    assert [said.count("How likely is a day to be") for said in people] == [12, 12]
    assert sorted("Hours flown?" in said for said in people) == [False, True]
    assert all(("You are a pilot." in said) == ("Hours flown?" in said) for said in people)


def test_tables_past_the_limit_on_items_are_not_read(cli, tmp_path):
    (tmp_path / "many.csv").write_text("\n".join(["name", *(f"i{n}" for n in range(5000))]))
    (tmp_path / "broken.csv").write_text("no_name\n1")
    question = 'questions = [{ name = "judgment", type = "slider", text = "{name}?" }]'
    blocks = (
        f'[[blocks]]\nname = "b{n}"\nitems = "{table}.csv"\ntrials = 1\n{question}'
        for n, table in enumerate(["many"] * 5 + ["broken"])
    )
    (path := tmp_path / "mix.toml").write_text("\n".join([MIXED_DESIGN, *blocks]), "utf-8")
    assert "over 20,000 items in all" in cli("check", path, ok=False).output


def test_the_method_describes_the_design():
    method = describe_procedure(parse_study(MIXED_DESIGN.replace(URN, f'{URN}\norder = "fixed"')))
    phrases = [
        "“weather” and “urn” was counterbalanced within each group",
        "2 items, in random order, each at every level of “query” (A, B and AandB)",
        "2 passes, each shuffled afresh with no trial twice running, making 12 trials",
        "2 items, in a fixed order",
        "each participant whose role was pilot was asked 1 question once (“hours”)",
    ]
    assert [phrase for phrase in phrases if phrase not in method] == []


def test_the_manuals_example_is_what_it_says(cli, tmp_path):
    page = (ROOT / "docs" / "blocks.md").read_text("utf-8")
    (path := tmp_path / "weather.toml").write_text(re.findall(r"```toml\n(.*?)```", page, re.S)[0])
    assert "18 trials each" in cli("check", path).output
