from pathlib import Path

import click

from hunchlab.cli.options import NEW_FILE, workspace_option


@click.command()
@click.argument("file", type=NEW_FILE)
@workspace_option
def backup(file: Path, workspace: Path) -> None:
    """Copy the database, studies, settings and secrets to FILE, even while serving.

    FILE is a SQLite file or, if its name ends in .zip, an archive of one.
    """
    from hunchlab.cli.progress import progress_bar
    from hunchlab.webapp.data.backups import back_up
    from hunchlab.webapp.workspace import open_workspace

    with progress_bar("Backing up") as progress:
        back_up(open_workspace(workspace), file, progress=progress)
    click.echo(f"Wrote {file}. It holds recruiter IDs and this workspace's keys: keep it private.")
