from pathlib import Path
from typing import Any

import click

from hunchlab.cli.forking import prepare_workers
from hunchlab.cli.options import (
    WholeNumbers,
    hidden_option,
    hypothesis_option,
    model_option,
    out_folder_option,
    samples_option,
    seed_option,
    worker_options,
    workspace_option,
)
from hunchlab.cli.progress import progress_bar


@click.command()
@click.argument("study")
@click.option("--participants", type=WholeNumbers(), help="Sample sizes to try.")
@click.option(
    "--target",
    type=float,
    metavar="POWER",
    help="Search for the smallest sample with this power, up to --participants or 2,000.",
)
@hypothesis_option
@click.option("--term", "terms", multiple=True, metavar="TERM", help="Only this term of the plan.")
@click.option(
    "--test",
    "tests",
    multiple=True,
    metavar="KIND",
    help="Only t-test, mixed-model, F-test or likelihood-ratio.",
)
@click.option("--simulations", default=400, show_default=True, help="Per sample size.")
@out_folder_option
@click.option(
    "--pilot",
    type=click.Path(exists=True, path_type=Path),
    help="Trials from which to estimate the means and variances.",
)
@model_option
@hidden_option
@samples_option
@seed_option
@worker_options
@workspace_option
def power(
    study: str, workspace: Path, out: Path, participants: list[int] | None, **options: Any
) -> None:
    """Estimate the planned tests' power, and the cost, by sample size."""
    modules = "hunchlab.analysis.power", "hunchlab.model.kernels"
    prepare_workers(options["jobs"], options["scheduler"], *modules)

    from hunchlab.analysis import power as simulated
    from hunchlab.experiments.loading import load_study
    from hunchlab.experiments.wording import format_money
    from hunchlab.finding import located

    with progress_bar("Simulating") as progress:
        loaded = load_study(located(study, workspace), workspace)
        table = simulated.power(loaded, participants or (), out=out, progress=progress, **options)
    click.echo(click.wrap_text(f"Simulated from {table['source'].iloc[0]}.") + "\n")
    columns = ["participants", "test", "term", "power", "se", "power_holm"]
    if table.duplicated(columns[:3]).any():
        columns.insert(2, "analysis")
    if table["untestable"].any():
        columns.append("untestable")
    shown = table[columns].assign(
        cost=list(map(format_money, table["cost_cents"], table["currency"]))
    )
    click.echo(shown.to_string(index=False, float_format="{:.3f}".format))
    click.echo("\nThe report calls a result significant by Holm's p, so plan by power_holm.")
    if target := options["target"]:
        click.echo(click.wrap_text(simulated.describe_search(table, target)))
    click.echo(f"Wrote {out / 'power.csv'} and {out / 'power.svg'}.")
