"""Text that stays until the participant goes on, such as the cue before a question."""

from typing import Annotated

from pydantic import Field

from hunchlab.experiments.columns import Column
from hunchlab.experiments.responses.question import SECONDS_PER_CLICK, Question
from hunchlab.experiments.section import Line


class Message(Question):
    is_answered = False

    text: Annotated[str, Field(max_length=50_000)] = ""
    intro: Line | None = None

    def describe(self) -> str:
        return f"A {self.name} stayed until the participant went on." if self.text else ""

    def seconds(self, reading_s: float) -> float:
        return reading_s + SECONDS_PER_CLICK

    def columns(self) -> list[Column]:
        shown = f"How long the {self.name} was on the screen."
        return [self.column("_ms", "number", shown, "shown_ms", is_measured=True)]
