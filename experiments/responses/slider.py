"""A slider with no starting value, since a starting value is an anchor."""

from hunchlab.experiments.columns import Column
from hunchlab.experiments.responses.scale import ScaleQuestion
from hunchlab.experiments.section import Line

LOWEST, HIGHEST = 0, 100


class Slider(ScaleQuestion):
    low_label: Line = "Not at all likely"
    high_label: Line = "Certain"

    @property
    def scale(self) -> tuple[int, int]:
        return LOWEST, HIGHEST

    def describe(self) -> str:
        return (
            f"The question was answered {self.time_limit} on a slider from {LOWEST} "
            f"(“{self.low_label}”) to {HIGHEST} (“{self.high_label}”), which had no starting value."
        )

    def placeholders(self) -> dict[str, str]:
        return {"low_label": self.low_label, "high_label": self.high_label}

    def columns(self) -> list[Column]:
        columns = super().columns()
        if self.deadline_ms:
            stood = "Where the slider stood, if moved, when time ran out."
            columns.append(self.column("_at_timeout", self.value_type, stood))
        device = "What set the slider: mouse, touch, pen or keyboard."
        shown = "How long the question was on the screen."
        return [
            *columns,
            self.column("_input", "text", device, is_measured=True),
            self.column("_ms", "number", shown, "shown_ms", is_measured=True),
        ]
