"""The columns of the exported tables. The simulator writes `TRIAL_COLUMNS` too."""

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
    Column(
        "timed_out",
        "boolean",
        "Whether the deadline passed without an answer. A trial that was cut short has no judgment "
        "and did not time out.",
    ),
    Column("slider_at_timeout", "integer", "Where the slider stood, if moved, when time ran out."),
    Column("digits", "text", "The digits to remember, separated by spaces."),
    Column("probe", "integer", "The digit that was asked about."),
    Column("probe_answer", "boolean", "Whether the participant said that it was among them."),
    Column(
        "probe_correct",
        "boolean",
        "Whether that answer was right. Empty if the probe was not answered.",
    ),
    Column("bonus_cents", "integer", "The trial's bonus, in hundredths of the currency."),
    Column("flags", "text", "Doubts about the trial, separated by spaces."),
)

# What only a real browser and server can supply.
MEASURED_COLUMNS = (
    Column("input", "text", "What set the slider: mouse, touch, pen or keyboard."),
    Column("cue_ms", "number", "How long the cue was on the screen."),
    Column("question_ms", "number", "How long the question was on the screen."),
    Column("digit_ms", "text", "How long each digit was on the screen, separated by spaces."),
    Column("probe_rt_ms", "number", "Milliseconds from the painted probe to its answer."),
    Column("frame_ms", "number", "The time between the screen's frames."),
    Column("received_at", "time", "When the server stored the trial, in UTC."),
)

PARTICIPANT_COLUMNS = (
    *TRIAL_COLUMNS[:5],
    Column("status", "text", "One of finished, active, dropped_out, failed_check and returned."),
    Column("recruiter", "text", "The service that sent the participant."),
    Column("slot", "integer", "The place in the design, which decides items and conditions."),
    Column("plan_hash", "text", "The hash of the plan that was frozen at enrolment, if any."),
    Column("check_attempts", "integer", "Attempts used on the comprehension check."),
    Column("resumes", "integer", "How often the run was reloaded or opened in another tab."),
    Column("trials", "integer", "The number of trials stored."),
    Column("left_in_condition", "text", "The condition of the first trial with no row, if begun."),
    Column("currency", "text", "The currency of the pay."),
    Column("base_cents", "integer", "The base pay earned, in hundredths: 0 unless finished."),
    Column("bonus_cents", "integer", "The sum of the trials' bonuses."),
    Column("flags", "text", "Doubts about the whole run, separated by spaces."),
    Column("age", "integer", "Age in years, if given."),
    Column("gender", "text", "Gender, if given."),
    Column("comments", "text", "Comments, if given."),
    Column("consented_at", "time", "When the participant consented, in UTC."),
    Column("finished_at", "time", "When the participant finished, in UTC."),
    Column(
        "duration_s", "number", "Seconds from consent to the finish, whatever is done to the clock."
    ),
)

ID_MAP_COLUMNS = (
    *(column for column in PARTICIPANT_COLUMNS if column.name in ("study", "participant")),
    Column("status", "text", "As among the participants, or withdrawn."),
    Column("recruiter", "text", "The service that sent the participant."),
    Column("recruiter_id", "text", "The participant's ID there. Empty for an anonymous link."),
    Column("recruiter_details", "text", "The link's other IDs, such as a submission's, as JSON."),
    Column("completion_code", "text", "The participant's own code, given at the finish."),
)

CODEBOOK_COLUMNS = (
    Column("file", "text", "The table's file."),
    Column("column", "text", "The column's name."),
    Column("type", "text", "One of text, integer, number, boolean and time."),
    Column("description", "text", "The column's meaning."),
)


def spreadsheet_text(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet might otherwise run it as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
