"""`hunchlab analyze`"""

from pathlib import Path

import click

from hunchlab.cli.options import (
    EXISTING_FILE,
    column_option,
    out_folder_option,
    seed_option,
    workspace_option,
)


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@out_folder_option
@click.option(
    "--study", metavar="STUDY", help="Use this study's plan and model, not the export's own."
)
@column_option
@click.option("--baseline", metavar="LEVEL", help="The condition to compare the others with.")
@click.option("--formula", metavar="F", help="The mixed model, in lme4's syntax.")
@click.option(
    "--plan", type=EXISTING_FILE, multiple=True, help="A frozen plan, if the data do not carry it."
)
@click.option("--pool-versions", is_flag=True, help="Analyse a study's versions as one.")
@seed_option
@workspace_option
def analyze(
    files: tuple[Path, ...],
    out: Path,
    study: str | None,
    columns: dict[str, str],
    baseline: str | None,
    formula: str | None,
    plan: tuple[Path, ...],
    pool_versions: bool,
    seed: int,
    workspace: Path,
) -> None:
    """Test the hypotheses, fit the model and write a report.

    FILES are exports, simulated files, or anyone's trials as CSV, TSV, xlsx or Parquet.
    """
    from hunchlab import analyzing
    from hunchlab.cli.progress import progress_bar

    with progress_bar("Analysing") as progress:
        results = analyzing.analyze(
            files,
            out=out,
            study=study,
            columns=columns,
            baseline=baseline,
            formula=formula,
            plan=plan,
            pool_versions=pool_versions,
            seed=seed,
            workspace=workspace,
            progress=progress,
        )
    for note in results.notes:
        click.echo(f"Note: {note}", err=True)
    click.echo(f"Wrote {results.report}")
