"""Options and parameter types that several commands share."""

from pathlib import Path

import click

FOLDER = click.Path(file_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

workspace_option = click.option(
    "--workspace",
    type=FOLDER,
    default=lambda: click.get_current_context().obj,
    help="The folder with your studies and database.  [default: the current one]",
)
out_folder_option = click.option("--out", type=FOLDER, required=True, help="The folder to write.")
seed_option = click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="The same seed gives the same result.",
)
