from pathlib import Path

import click

from hunchlab.cli.options import workspace_option


@click.command()
@click.argument("study")
@workspace_option
def check(study: str, workspace: Path) -> None:
    """Validate a study, and show its duration, cost and hourly rate."""
    from hunchlab.analysis.study_model import load_study
    from hunchlab.checking import advice, describe

    loaded = load_study(study, workspace)
    notes = advice(loaded)
    click.echo(f"{loaded.name} is valid (version {loaded.version}).\n")
    for label, value in describe(loaded).items():
        click.echo(f"  {label:<12} {value}")
    if notes:
        click.echo()
    for note in notes:
        click.echo(click.wrap_text(note, initial_indent="Note: ", subsequent_indent=" " * 6))
