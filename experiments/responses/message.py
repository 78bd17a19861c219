"""Text that stays until Next or until its time is up, such as the cue before a question."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from hunchlab.experiments.columns import Column
from hunchlab.experiments.responses.question import SECONDS_PER_CLICK, Question
from hunchlab.experiments.section import Line, Problem


class Message(Question):
    is_answered = False

    text: Annotated[str, Field(max_length=50_000)] = ""
    intro: Line | None = None
    duration_ms: int | None = Field(None, ge=16, le=3_600_000)

    @property
    def fills_screen(self) -> bool:
        return self.duration_ms is not None

    def describe(self) -> str:
        if self.duration_ms:
            return f"A {self.name} appeared for {self.duration_ms:,} ms."
        return f"A {self.name} stayed until the participant went on." if self.text else ""

    def seconds(self, reading_s: float) -> float:
        return self.duration_ms / 1000 if self.duration_ms else reading_s + SECONDS_PER_CLICK

    def columns(self) -> list[Column]:
        shown = f"How long the {self.name} was on the screen."
        return [self.column("_ms", "number", shown, "shown_ms", is_measured=True)]

    @model_validator(mode="after")
    def _has_no_deadline(self) -> Self:
        if self.deadline_ms:
            raise Problem("deadline_ms", "is for answers. Use duration_ms to time a message.")
        return self
