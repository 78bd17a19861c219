"""A study in the general form: two factors, two blocks of items, and free text in both tables."""

from hunchlab.webapp.protocol import Response

BLOCKS_STUDY = """
title = "Rain and prices"
questionnaire = ["comments"]

[text]
consent = "Join us."
instructions = "Estimate."
contact = "lab@uni.example"

[factors.frame]
assignment = "within"
levels = { gain = { verb = "win" }, loss = { verb = "lose" } }

[factors.anchor]
assignment = "between"
levels = { low = { start = 10 }, high = { start = 90 } }

[[blocks]]
name = "background"
questions = [{ name = "job", type = "text", text = "What is your job?" }]

[[blocks]]
name = "bets"
factors = ["frame"]
items = [{ name = "dice" }, { name = "cards" }]
columns = { game = "a game of {name}" }

[[blocks.questions]]
name = "stake"
type = "number"
text = "Would you {verb} more or less than {start} at {name}? How much?"
min = 200
max = 600
deadline_ms = 60_000

[[blocks]]
name = "reasons"
items = [{ name = "weather" }]

[[blocks.questions]]
name = "why"
type = "text"
text = "How do you judge the {name}?"
deadline_ms = 60_000
"""


def add_blocks_study(workspace, text=BLOCKS_STUDY):
    (workspace.studies_folder / "bets.toml").write_text(text, encoding="utf-8")


def take_blocks_study(tab, n_trials=None, **given):
    """Answer each question as `given` by its name: with a value, or with an `Answer`'s fields."""
    given = {"job": "baker", "stake": 300, "why": "By the sky", "comments": "Fine"} | given
    answers = {
        name: value if isinstance(value, dict) else {"value": value, "rt_ms": 900.0}
        for name, value in given.items()
    }
    shown = [trial for block in tab.consent().blocks for trial in block.trials]
    for trial in shown[:n_trials]:
        tab.save([Response(trial=trial.trial, answers={q: answers[q] for q in trial.questions})])
    if n_trials is None:
        tab.finish()
    return shown
