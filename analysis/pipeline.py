"""`analyze`: from tables of trials to tests, a model fit and a report."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from hunchlab.analysis.across_studies import examine_across
from hunchlab.analysis.data.loading import Choices, gather
from hunchlab.analysis.data.reading import Data, as_paths, read_sources
from hunchlab.analysis.findings import examine
from hunchlab.analysis.preregistration.adherence import hold_to_plans
from hunchlab.analysis.results import FILES, Results, refuse_to_overwrite
from hunchlab.analysis.rscript import SCRIPT, TRIALS, write_r_script
from hunchlab.experiments.loading import load_study
from hunchlab.experiments.study import Study
from hunchlab.progress import Progress, no_progress


def analyze(
    data: Data | Iterable[Data],
    out: str | Path | None = None,
    *,
    study: Study | str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    baseline: str | None = None,
    formula: str | None = None,
    plan: str | Path | Iterable[str | Path] = (),
    pool_versions: bool = False,
    seed: int = 0,
    workspace: str | Path = ".",
    progress: Progress = no_progress,
) -> Results:
    """The planned tests and the model's fit, for one or several tables of trials.

    Each is a file, an export's folder or a DataFrame. `columns` maps roles such as `judgment` to
    the table's own headers. With `out`, the report, tables and figures are written there.
    `plan` names frozen plans for data that do not carry their own.
    """
    choices = Choices(
        study=None if study is None else load_study(study, Path(workspace)),
        columns=columns or {},
        baseline=baseline,
        formula=formula,
        pool_versions=pool_versions,
        workspace=Path(workspace),
    )
    sources = read_sources(data, choices.columns)
    if out is not None:
        refuse_to_overwrite(sources, Path(out), [*FILES.values(), SCRIPT, TRIALS])
    datasets = hold_to_plans(gather(sources, choices), sources, as_paths(plan), choices.workspace)
    n_steps = len(datasets) * (1 if out is None else 2)
    findings = []
    for dataset in datasets:
        findings.append(examine(dataset, seed=seed))
        progress(len(findings), n_steps)
    results = Results(findings, examine_across(findings, seed=seed), sources, seed)
    if out is None:
        return results
    return _write(results, Path(out), lambda done: progress(len(datasets) + done, n_steps))


def _write(results: Results, out: Path, progress: Callable[[int], None]) -> Results:
    # Matplotlib is slow to import, and a caller who wants only the tables never needs it.
    from hunchlab.analysis.report.document import write_report

    out.mkdir(parents=True, exist_ok=True)
    results.write_tables(out)
    write_r_script(results, out)
    return replace(results, report=write_report(results, out, progress))
