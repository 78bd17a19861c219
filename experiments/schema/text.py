"""The `[text]` and `[comprehension]` sections: what participants read around the trials."""

from typing import Self

from pydantic import Field, model_validator

from hunchlab.experiments.section import Line, Problem, Prose, Section, suggest


class Text(Section):
    """See `pages` for the placeholders."""

    contact: Line = "the researcher who invited you"
    consent: Prose
    instructions: Prose
    debrief: Prose = "Thank you for taking part."


class CheckQuestion(Section):
    """One multiple-choice question about the instructions."""

    question: Line
    options: list[Line] = Field(min_length=2, max_length=10)
    answer: Line

    @model_validator(mode="after")
    def _answer_is_an_option(self) -> Self:
        if self.answer not in self.options:
            raise Problem("answer", f"is not an option. {suggest(self.answer, self.options)}")
        return self


class Comprehension(Section):
    """The check that follows the instructions."""

    attempts: int = Field(2, ge=1, le=10)
    questions: list[CheckQuestion] = Field([], max_length=20)
