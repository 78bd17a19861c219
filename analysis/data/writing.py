"""Tables on their way to a CSV file."""

import pandas as pd

from hunchlab.experiments.spelling import spell


def spell_table(table: pd.DataFrame) -> pd.DataFrame:
    """A copy whose booleans and text are spelled as in an export."""
    spelled = {
        name: values.map({value: spell(value) for value in values.dropna().unique().tolist()})
        for name, values in table.select_dtypes(exclude="number").items()
    }
    return table.assign(**spelled)
