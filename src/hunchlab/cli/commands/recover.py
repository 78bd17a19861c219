"""`hunchlab recover`"""

from pathlib import Path
from typing import Any

import click

from hunchlab.cli.options import (
    fitting_options,
    out_folder_option,
    seed_option,
    worker_options,
    workspace_option,
)


@click.command()
@click.argument("study")
@click.option(
    "--participants", type=int, help="To simulate from each model.  [default: the study's]"
)
@out_folder_option
@click.option(
    "--like",
    type=click.Path(exists=True, path_type=Path),
    help="A folder from `fit`, whose people lend their parameters.",
)
@fitting_options
@seed_option
@worker_options
@workspace_option
def recover(study: str, **options: Any) -> None:
    """Simulate STUDY from each model: do parameters come back, and are models mistaken?"""
    from hunchlab.analysis import recover as recovering
    from hunchlab.analysis.report.individual.verdicts import recovery_sentences
    from hunchlab.cli.progress import progress_bar

    settings = {name: True for name in ("complex", "prior") if options.pop(name)}
    with progress_bar("Fitting") as progress:
        recovery = recovering.recover(study, settings=settings, progress=progress, **options)
    for note in recovery.notes:
        click.echo(f"Note: {note}", err=True)
    click.echo(f"{recovery.study} (simulated data)")
    for sentence in recovery_sentences(recovery):
        click.echo(f"  {sentence}")
    click.echo(f"Wrote {recovery.report}")
