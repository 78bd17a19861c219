"""`hunchlab effects`."""

from pathlib import Path
from typing import Literal

import click

from hunchlab.cli.options import EXISTING_FILE, WholeNumbers, out_folder_option, seed_option


@click.command()
@out_folder_option
@click.option(
    "--focal",
    type=click.Choice(["any", "only"]),
    default="any",
    show_default=True,
    help="A hypothesis is focal with any of a question's diseases, or with only those.",
)
@click.option(
    "--samples",
    type=WholeNumbers(),
    default="20,100,1000",
    show_default=True,
    help="The numbers of samples to list in effects.csv.",
)
@click.option("--network", type=EXISTING_FILE, help="A noisy-or network of your own, in TOML.")
@seed_option
def effects(
    out: Path, focal: Literal["any", "only"], samples: list[int], network: Path | None, seed: int
) -> None:
    """Compute the seven effects of sampling in a disease network, and which samplers show them."""
    from hunchlab.analysis import effects as pipeline
    from hunchlab.analysis.report.papers.effects import comparison, verdict_grid
    from hunchlab.cli.progress import progress_bar

    with progress_bar("Computing effects") as progress:
        results = pipeline.effects(
            out, focal=focal, samples=samples, network=network, seed=seed, progress=progress
        )
    click.echo(verdict_grid(results.samplers).to_string(index=False))
    click.echo("\n".join(["", *comparison(results), f"Wrote {out / 'report.html'}."]))
