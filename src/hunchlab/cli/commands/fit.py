"""`hunchlab fit`"""

from pathlib import Path
from typing import Any

import click

from hunchlab.cli.options import (
    fitting_options,
    out_folder_option,
    reading_options,
    seed_option,
    worker_options,
)

SHOWN = ["model", "held_out", "held_out_se", "best_held_out", "bic_behind", "best_bic"]


@click.command()
@out_folder_option
@reading_options
@fitting_options
@click.option(
    "--by",
    multiple=True,
    metavar="COLUMN|set",
    help="Fit each person afresh at each level, and compare the parameters.",
)
@click.option(
    "--folds", type=int, default=3, show_default=True, help="Of cross-validation, or 0 for none."
)
@seed_option
@worker_options
def fit(files: tuple[Path, ...], **options: Any) -> None:
    """Fit models to each participant, and compare them on held-out answers and by BIC.

    FILES are as for `analyze`, and need no condition if they have events.
    """
    from hunchlab import analyzing
    from hunchlab.analysis.report.individual.verdicts import comparison_sentences
    from hunchlab.cli.progress import progress_bar

    settings = {name: True for name in ("complex", "prior") if options.pop(name)}
    with progress_bar("Fitting") as progress:
        results = analyzing.fit(files, settings=settings, progress=progress, **options)
    for note in results.notes:
        click.echo(f"Note: {note}", err=True)
    for (study, simulated), rows in results.comparison.groupby(["study", "simulated"], sort=False):
        click.echo(study + " (simulated data)" * bool(simulated))
        shown = rows[SHOWN].dropna(axis=1, how="all")
        click.echo(shown.to_string(index=False, float_format=lambda x: f"{round(x, 3):g}"))
        people = results.by_participant[results.by_participant["study"] == study]
        click.echo(click.wrap_text(next(comparison_sentences(people, results.score))))
    click.echo(f"Wrote {results.report}")
