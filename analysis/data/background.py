"""What the inputs say of each participant apart from their answers."""

from collections.abc import Mapping

import pandas as pd

from hunchlab.analysis.data.reading import Source

# Each fact's headers among the trials. participants.csv has the first.
_HEADERS = {
    "age": ("age",),
    "gender": ("gender",),
    "sex": ("sex",),
    "recruiter": ("recruiter",),
    "began": ("consented_at", "received_at"),
}
OLDEST = 120


def read_background(
    rows: pd.DataFrame, inputs: Mapping[int, Source], people: pd.DataFrame | None
) -> pd.DataFrame:
    """By participant: `age`, `gender`, `sex`, `recruiter` and the time they `began`, or gaps."""
    table = pd.concat([_among_trials(rows.loc[index], each) for index, each in inputs.items()])
    table = table.groupby("participant").first()
    if people is not None:
        own = people.set_index("participant").reindex(columns=[h[0] for h in _HEADERS.values()])
        own = own.set_axis(list(_HEADERS), axis=1).astype(object)
        table = own.mask(own == "").combine_first(table)
    ages = pd.to_numeric(table["age"], errors="coerce")
    return table.assign(
        age=ages.where(ages.between(0, OLDEST)),
        began=pd.to_datetime(table["began"], errors="coerce", utc=True, format="ISO8601"),
    )


def _among_trials(rows: pd.DataFrame, source: Source) -> pd.DataFrame:
    table = pd.DataFrame({"participant": rows["participant"]}, columns=["participant", *_HEADERS])
    for fact, headers in _HEADERS.items():
        if header := next(filter(source.cells.__contains__, headers), None):
            cells = source.cells[header]
            table[fact] = cells.text.mask(cells.is_missing())
    return table.astype(object)
