"""The `[model]` and `[simulation]` sections: where predicted and simulated judgments come from."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from hunchlab.experiments.section import Name, Section

Points = Annotated[float, Field(ge=0)]
# Only the model that it names can check this table, and the server does not import models.
ModelTable = dict[Name, Any]
_PATH = re.compile(r"\.[A-Za-z]\w*$|^(\.{0,2}|[A-Za-z]:)[/\\]")


def model_files(table: Mapping[str, Any] | None) -> dict[str, str]:
    """The settings that name a file: text that has an extension, or starts like ./ or /."""
    return {
        key: value
        for key, value in (table or {}).items()
        if key != "name" and isinstance(value, str) and _PATH.search(value)
    }


class Simulation(Section):
    """Stated means and standard deviations, in scale points, for a study without a model."""

    means: dict[Name, float] = Field({})
    participant_sd: Points = 10
    participant_slope_sd: Points = 0
    item_sd: Points = 0
    item_slope_sd: Points = 0
    residual_sd: Points = 15
    same_items: bool = False
