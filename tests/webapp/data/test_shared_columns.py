"""Blocks that ask a question of one name share its columns, though their options differ."""

from hunchlab.webapp.protocol import Response

HEAD = """
title = "Fruit"
questionnaire = []
text = { consent = "Do you agree?", instructions = "Choose." }

[factors.group]
assignment = "between"
levels = { one = { who = "you" }, two = { who = "a friend" } }
"""
BLOCK = """
[[blocks]]
name = "NAME"
PLACE
questions = [
    { name = "PREFIXpick", type = "choice", text = "{who}?", options = OPTIONS, shuffle = true },
    { name = "PREFIXlike", type = "choice", text = "Best?", options = OPTIONS, layout = "row" },
    MORE
]
"""
RANK = '{ name = "order", type = "rank", text = "In order?", options = OPTIONS },'
OPTIONS = {
    "first": ["fig", "pear", "plum"],
    "second": ["plum", "lime", "fig"],
    "ones": ["fig", "pear", "plum"],
    "twos": ["plum", "lime", "fig"],
}


def take_fruit_study(lab, more=""):
    """Two people give each question's first option, or its options in order. Returns the orders."""
    text = HEAD
    for name, options in OPTIONS.items():
        is_once = name in ("ones", "twos")
        place = f'only = {{ group = "{name[:3]}" }}' if is_once else 'items = [{ name = "a" }]'
        block = BLOCK.replace("MORE", "" if is_once else more).replace("PREFIX", "own_" * is_once)
        text += block.replace("NAME", name).replace("PLACE", place).replace("OPTIONS", str(options))
    (lab.workspace.studies_folder / "fruit.toml").write_text(text)
    orders = []
    for tab in (lab.open("fruit"), lab.open("fruit")):
        for block in tab.consent().blocks:
            [trial], options = block.trials, OPTIONS[block.name]
            values = {name: options if name == "order" else options[0] for name in trial.questions}
            answers = {name: {"value": value, "rt_ms": 900.0} for name, value in values.items()}
            tab.save([Response(trial=trial.trial, answers=answers)])
            pick = next(iter(trial.questions.values()))
            orders.append(" | ".join(options[place] for place in pick["shown"]))
        tab.finish()
    return orders


def test_a_rating_and_an_order_follow_the_options_of_their_own_block(sqlite_lab):
    orders = take_fruit_study(sqlite_lab)
    rows, people = sqlite_lab.export("fruit")
    assert [row["like_rating"] for row in rows] == ["1"] * 4
    assert [person["own_like_rating"] for person in people] == ["1"] * 2
    assert [row["pick_order"] for row in rows] == [*orders[:2], *orders[3:5]]
    assert [person["own_pick_order"] for person in people] == orders[2::3]


def test_an_option_that_a_block_lacks_is_empty(sqlite_lab):
    take_fruit_study(sqlite_lab, RANK)
    rows, _ = sqlite_lab.export("fruit")
    ranks = [[row[f"order_{name}"] for name in ("fig", "pear", "plum", "lime")] for row in rows]
    assert ranks == [["1", "2", "3", ""], ["3", "", "1", "2"]] * 2
