"""`cases`: the case studies' published figures beside those that our models give."""

from pathlib import Path

import pandas as pd

from hunchlab.analysis.papers.cases.values import case_values


def cases(out: str | Path | None = None) -> pd.DataFrame:
    """The published and recomputed values. With `out`, also their CSV file, figures and page."""
    table = case_values()
    if out is not None:
        # Imported here, so that a caller who wants only the table does not wait for Matplotlib.
        from hunchlab.analysis.report.papers.cases import write_cases

        write_cases(table, Path(out))
    return table
