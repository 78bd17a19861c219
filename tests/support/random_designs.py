"""Random designs, and what their files promise, worked out without the product's timeline."""

from collections import Counter
from itertools import groupby, pairwise, product
from math import prod
from pathlib import Path

from hypothesis import strategies as st

from hunchlab.experiments.study import Study

MIXED_DESIGN = Path(__file__).with_name("mixed_design.toml").read_text("utf-8")


@st.composite
def designs(draw):
    """The settings of a study with any mix of factors, passes, orders and conditional blocks."""
    kinds = draw(st.lists(st.sampled_from(["between", "within", "crossed"]), max_size=3))
    factors = {
        f"f{n}": {
            "assignment": kind,
            "levels": {f"l{i}": {f"word{n}": f"w{n}{i}"} for i in range(draw(st.integers(2, 3)))},
        }
        for n, kind in enumerate(kinds)
    }
    between = [name for name in factors if factors[name]["assignment"] == "between"]
    others = [name for name in factors if name not in between]
    blocks = [_block(draw, "main", between, draw(st.permutations(others)))]
    for n in range(draw(st.integers(0, 3))):
        kind = draw(st.sampled_from(["items", "once", "practice"]))
        if kind == "once":
            block = {"name": f"b{n}", "questions": [_slider(f"once{n}", "How sure?")]}
        else:
            own = [name for name in others if draw(st.booleans())]
            block = _block(draw, f"b{n}", between, own) | {"practice": kind == "practice"}
        if between and draw(st.booleans()):
            block["only"] = {draw(st.sampled_from(between)): draw(st.sampled_from(["l0", "l1"]))}
        blocks.insert(draw(st.integers(0, len(blocks))), block)
    if len(swapping := [block for block in blocks if draw(st.booleans())]) > 1:
        for block in swapping:
            block["swap"] = "tasks"
    text = {"consent": "Join us.", "instructions": "Judge."}
    return {"title": "Any", "text": text, "questionnaire": [], "factors": factors, "blocks": blocks}


def _block(draw, name, between, factors):
    n_items = draw(st.integers(1, 4))
    words = " ".join(f"{{word{factor[1:]}}}" for factor in sorted([*between, *factors]))
    block = {
        "name": name,
        "items": [{"name": f"i{n}"} for n in range(n_items)],
        "factors": factors,
        "trials": draw(st.integers(1, n_items)),
        "order": draw(st.sampled_from(["random", "fixed"])),
        "questions": [_slider("judgment", f"{{name}} {words}")],
    }
    most = 2 if len(factors) > 1 else 3
    return block | {"repeat": draw(st.integers(1, most)) if block["trials"] > 1 else 1}


def _slider(name, text):
    return {"name": name, "type": "slider", "text": text}


def as_study(design, name="any"):
    return Study.model_validate({"name": name} | design)


def named(design, assignment, among=None):
    factors = design["factors"]
    return [
        f for f in (factors if among is None else among) if factors[f]["assignment"] == assignment
    ]


def combinations(design, factors):
    return list(product(*(design["factors"][factor]["levels"] for factor in factors)))


def levels_in(row, factors):
    return tuple(row[factor] for factor in factors)


def blocks_for(design, row):
    """In the file's order, for the group of that row."""
    return [b for b in design["blocks"] if all(row[f] == v for f, v in b.get("only", {}).items())]


def analysed(blocks):
    return [block for block in blocks if "items" in block and not block.get("practice")]


def check_person(design, rows):
    """Assert that one person's rows of `trials.csv`, in order, are what the file says."""
    assert len({levels_in(row, named(design, "between")) for row in rows}) == 1
    assert [int(row["trial"]) for row in rows] == list(range(1, len(rows) + 1))
    due = analysed(blocks_for(design, rows[0]))
    runs = [(name, list(own)) for name, own in groupby(rows, lambda row: row["block"])]
    order = [name for name, _ in runs]
    assert sorted(order) == sorted(block["name"] for block in due)
    staying = [block["name"] for block in due if "swap" not in block]
    assert [name for name in order if name in staying] == staying
    for block in due:
        _check_block(design, block, dict(runs)[block["name"]])


def _check_block(design, block, rows):
    within, crossed = (named(design, kind, block["factors"]) for kind in ("within", "crossed"))
    cells = [(row["item"], levels_in(row, crossed), levels_in(row, within)) for row in rows]
    size = block["trials"] * len(combinations(design, crossed))
    assert [int(row["repetition"]) for row in rows] == [
        number + 1 for number in range(block["repeat"]) for _ in range(size)
    ]
    assert all(one != other for one, other in pairwise(cells))
    level_of = {item: level for item, _, level in cells}
    assert len(level_of) == block["trials"]
    one_pass = sorted((i, c, level_of[i]) for i in level_of for c in combinations(design, crossed))
    for first in range(0, len(cells), size):
        shown = cells[first : first + size]
        assert (shown if block["order"] == "fixed" else sorted(shown)) == one_pass
    assert spread(Counter(level_of.values()), combinations(design, within)) <= 1


def check_balance(design, people):
    """Assert that groups, and each group's item-by-level cells, differ by at most one person."""
    between = named(design, "between")
    groups = Counter(levels_in(rows[0], between) for rows in people)
    assert spread(groups, combinations(design, between)) <= 1
    for group in groups:
        own = [rows for rows in people if levels_in(rows[0], between) == group]
        for block in analysed(blocks_for(design, own[0][0])):
            counts = Counter(
                (row["item"], levels_in(row, block["factors"]))
                for rows in own
                for row in rows
                if row["block"] == block["name"] and int(row["repetition"]) == 1
            )
            items = [item["name"] for item in block["items"]]
            assert spread(counts, product(items, combinations(design, block["factors"]))) <= 1


def count_orders(design):
    count = sum("swap" in block for block in design["blocks"])
    return count * (1 + count % 2) or 1


def count_groups(design):
    return prod(len(design["factors"][f]["levels"]) for f in named(design, "between"))


def spread(counts, keys):
    every = [counts[key] for key in keys]
    return max(every) - min(every)
