"""The `[recruitment]` section: where participants come from, and who may take part."""

from typing import Literal

from pydantic import Field

from hunchlab.experiments.section import Name, Section


class Recruitment(Section):
    """How a study reaches its participants."""

    service: Literal["link"] = "link"
    participants: int = Field(60, ge=1, le=1_000_000)
    allow_previous: list[Name] = []
