"""The columns of `trials.csv`, which the export and the simulator both write."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Column:
    """One column of an exported table, as the codebook describes it."""

    name: str
    type: Literal["text", "integer", "number", "boolean", "time"]
    description: str


TRIAL_COLUMNS = (
    Column("study", "text", "The study's name."),
    Column("version", "text", "A hash of the study as this participant saw it."),
    Column("participant", "text", "A pseudonym."),
    Column("simulated", "boolean", "Whether a program, not a person, gave the responses."),
    Column("finished", "boolean", "Whether the participant reached the end."),
    Column("trial", "integer", "The position in this participant's order, from 1."),
    Column("item", "text", "The item's name, followed by the cue set if the study has them."),
    Column("condition", "text", "The wording of the question."),
    Column("cue_set", "text", "The participant's cue set, if the study has them."),
    Column("unpacking", "text", "The item field that supplied the examples, with cue sets."),
    Column("judgment", "integer", "The answer, from 0 to 100. Empty unless it came in time."),
    Column("rt_ms", "number", "Milliseconds from the painted question to the answer."),
    Column("timed_out", "boolean", "Whether the trial ended without an answer in time."),
    Column("slider_at_timeout", "integer", "Where the slider stood, if moved, when time ran out."),
    Column("digits", "text", "The digits to remember, separated by spaces."),
    Column("probe", "integer", "The digit that was asked about."),
    Column("probe_answer", "boolean", "Whether the participant said that it was among them."),
    Column("probe_correct", "boolean", "Whether that answer was right."),
    Column("bonus_cents", "integer", "The trial's bonus, in hundredths of the currency."),
    Column("flags", "text", "Doubts about the trial, separated by spaces."),
)
