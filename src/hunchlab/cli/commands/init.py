from pathlib import Path

import click

from hunchlab.cli.options import FOLDER


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
def init(folder: Path) -> None:
    """Make a workspace with the four studies and fresh secrets."""
    from hunchlab.webapp.workspace import create_workspace

    workspace = create_workspace(folder)
    click.echo(f"Made a workspace in {workspace.folder}. From that folder:")
    click.echo("  studies/exp1.toml     edit a study")
    click.echo("  hunchlab new          list the templates for a study of your own")
    click.echo("  hunchlab check exp1   see its duration and cost")
    click.echo("  hunchlab serve        take it in a browser, and watch it at /console")
    click.echo("The first `hunchlab serve` prints the console's password.")
