"""`analyze`, which also tells the workspace where its people's trials were written."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import ParamSpec

from hunchlab.analysis import pipeline
from hunchlab.analysis.results import Results

Arguments = ParamSpec("Arguments")


def _listing_reports(analyze: Callable[Arguments, Results]) -> Callable[Arguments, Results]:
    @wraps(analyze)
    def listing(*args: Arguments.args, **options: Arguments.kwargs) -> Results:
        results = analyze(*args, **options)
        if results.report:
            _list_report(results, results.report.parent, Path(str(options.get("workspace", "."))))
        return results

    return listing


def _list_report(results: Results, out: Path, workspace: Path) -> None:
    real = (found.dataset for found in results.findings if not found.dataset.simulated)
    names = {str(name) for dataset in real for name in dataset.trials["participant"].unique()}
    if names:
        # Imported here, since an analysis of simulated data has no use for a database.
        from hunchlab.webapp.data.reports import list_report

        list_report(workspace, out, names)


analyze = _listing_reports(pipeline.analyze)
