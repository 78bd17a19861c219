"""A study with a key of each kind: in practice, from items and levels, and asked once."""

import re

KEYED_STUDY = """
title = "Urns and sums"
questionnaire = []
pay = { base_cents = 100 }
text = { consent = "Earn up to {max_bonus} more.", instructions = "Judge." }
analysis.exclude.min_score = { numeracy = 1 }

[factors.colour]
assignment = "between"
levels = { red = { hue = "red", truth = "{p_red}" }, blue = { hue = "blue", truth = "{p_blue}" } }

[[blocks]]
name = "warm-up"
practice = true
order = "fixed"
items = [{ name = "first", total = 7351 }, { name = "second", total = 7352 }]
questions = [
    { name = "guess", type = "number", text = "The {name}?", min = 0, max = 9999, key = "{total}" },
]

[[blocks]]
name = "urns"
paid_trials = 1
items = [
    { name = "a", p_red = 81.375, p_blue = 18.625 },
    { name = "b", p_red = "true", p_blue = "false" },
    { name = "c", p_red = 12.625, p_blue = 87.375 },
]

[[blocks.questions]]
name = "judgment"
type = "slider"
text = "Is urn {name} {hue}?"
key = "{truth}"
rule = "binarised"
cents = 200
in_time_cents = 1

[[blocks]]
name = "rain"
items = [{ name = "Oslo", wet = "true" }, { name = "Cairo", wet = "false" }]

[[blocks.questions]]
name = "chance"
type = "slider"
text = "Did it rain in {name}?"
key = "{wet}"
rule = "quadratic"
cents = 25
deadline_ms = 60_000

[[blocks]]
name = "about"

[[blocks.questions]]
name = "pages"
type = "number"
text = "How many pages are left?"
min = 0
max = 9999
key = 7353
score = "numeracy"
cents = 10

[[blocks.questions]]
name = "third"
type = "number"
text = "What is a third of the total?"
min = 0
max = 9999
key = 7354.33
tolerance = 1
score = "numeracy"
"""
# Its keys, wherever they stand alone: a random token may hold the same digits.
ANY_KEY = re.compile(r"(?<![\w-])(735[1-4]|(81|87)\.375|(12|18)\.625)(?![\w-])")
