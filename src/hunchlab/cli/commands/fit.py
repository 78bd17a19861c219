"""`hunchlab fit`"""

from pathlib import Path
from typing import Any

import click

from hunchlab.cli.options import out_folder_option, reading_options, seed_option, worker_options

SHOWN = ["model", "held_out", "held_out_se", "best_held_out", "bic_behind", "best_bic"]


@click.command()
@out_folder_option
@reading_options
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME|FILE.py",
    help="A model to fit. Repeat it, or use commas.  [default: every event model, or the study's]",
)
@click.option(
    "--on",
    type=click.Choice(["trials", "means"]),
    help="Fit every answer, or each person's mean for each query.  [default: trials]",
)
@click.option(
    "--by",
    multiple=True,
    metavar="COLUMN|set",
    help="Fit each person afresh at each level, and compare the parameters.",
)
@click.option(
    "--rounding",
    type=click.Choice(["nearest-5", "down-5", "none"]),
    help="The bins in which answers count.  [default: nearest-5]",
)
@click.option("--lapse", metavar="SHARE|fit", help="The share of uniform guesses.  [default: 0.02]")
@click.option(
    "--complex",
    is_flag=True,
    help="Give conjunctions and disjunctions more noise or fewer samples.",
)
@click.option("--prior", is_flag=True, help="Put a beta prior on mcmc's count.")
@click.option(
    "--folds", type=int, default=3, show_default=True, help="Of cross-validation, or 0 for none."
)
@seed_option
@worker_options
def fit(files: tuple[Path, ...], models: tuple[str, ...], **options: Any) -> None:
    """Fit models to each participant, and compare them on held-out answers and by BIC.

    FILES are as for `analyze`, and need no condition if they have events.
    """
    from hunchlab import analyzing
    from hunchlab.cli.progress import progress_bar

    names = [name.strip() for each in models for name in each.split(",")]
    settings = {name: True for name in ("complex", "prior") if options.pop(name)}
    with progress_bar("Fitting") as progress:
        results = analyzing.fit(
            files, models=names, settings=settings, progress=progress, **options
        )
    for note in results.notes:
        click.echo(f"Note: {note}", err=True)
    for (study, simulated), rows in results.comparison.groupby(["study", "simulated"], sort=False):
        click.echo(study + " (simulated data)" * bool(simulated))
        shown = rows[SHOWN].dropna(axis=1, how="all")
        click.echo(shown.to_string(index=False, float_format=lambda x: f"{round(x, 3):g}"))
    click.echo(f"Wrote {results.folder}")
