"""`hunchlab robustness`"""

from pathlib import Path

import click

from hunchlab.cli.options import (
    EXISTING_FILE,
    WholeNumbers,
    column_option,
    out_folder_option,
    seed_option,
    workspace_option,
)


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@out_folder_option
@click.option("--study", metavar="STUDY", help="Use this study's model, not the export's own.")
@column_option
@click.option(
    "--corpus", type=EXISTING_FILE, help="Refit to this corpus, to vary topics and stop list."
)
@click.option(
    "--topics",
    type=WholeNumbers(),
    help="Numbers of topics for --corpus.  [default: half and twice the study's]",
)
@click.option(
    "--scenes", type=EXISTING_FILE, multiple=True, help="Also try this model from fit-scenes."
)
@click.option("--exact-only", is_flag=True, help="Leave out the slow, sampled specifications.")
@click.option("--pool-versions", is_flag=True, help="Audit a study's versions as one.")
@seed_option
@workspace_option
def robustness(
    files: tuple[Path, ...],
    out: Path,
    study: str | None,
    columns: dict[str, str],
    corpus: Path | None,
    topics: list[int] | None,
    scenes: tuple[Path, ...],
    exact_only: bool,
    pool_versions: bool,
    seed: int,
    workspace: Path,
) -> None:
    """Refit the model across its open choices, and compare it with rivals on held-out data.

    FILES are as for `analyze`.
    """
    from hunchlab.analysis import robustness as auditing
    from hunchlab.analysis.report.sections.robustness import audit_sentences
    from hunchlab.cli.progress import progress_bar

    with progress_bar("Refitting") as progress:
        audit = auditing.robustness(
            files,
            out,
            study=study,
            columns=columns,
            corpus=corpus,
            topics=topics,
            scenes=scenes,
            exact_only=exact_only,
            pool_versions=pool_versions,
            seed=seed,
            workspace=workspace,
            progress=progress,
        )
    for subject in audit.subjects:
        click.echo(subject.dataset.name + (" (simulated data)" * subject.dataset.simulated))
        for sentence in audit_sentences(audit.specifications, subject, audit.within[subject]):
            click.echo(f"  {sentence}")
    for gap in audit.not_run:
        click.echo(f"Not run: {gap}", err=True)
    click.echo(f"Wrote {audit.report}")
