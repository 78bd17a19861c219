"""`analyze`, which also tells the workspace where its people's trials were written."""

from functools import wraps
from pathlib import Path
from typing import Any

from hunchlab.analysis import pipeline
from hunchlab.analysis.results import Results


@wraps(pipeline.analyze)
def analyze(*args: Any, **options: Any) -> Results:
    results = pipeline.analyze(*args, **options)
    real = (found.dataset for found in results.findings if not found.dataset.simulated)
    names = {str(name) for dataset in real for name in dataset.trials["participant"].unique()}
    if results.report and names:
        # Imported here, since an analysis of simulated data has no use for a database.
        from hunchlab.webapp.data.reports import list_report

        list_report(Path(options.get("workspace", ".")), results.report.parent, names)
    return results
