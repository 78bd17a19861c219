from pathlib import Path

import click

from hunchlab.cli.options import EXISTING_FILE, workspace_option


@click.command()
@click.argument("file", type=EXISTING_FILE)
@workspace_option
def restore(file: Path, workspace: Path) -> None:
    """Make a workspace from a backup, or fill a workspace's new database.

    With HUNCHLAB_DATABASE_URL set, this moves the data to PostgreSQL.
    """
    from hunchlab.cli.progress import progress_bar
    from hunchlab.experiments.wording import format_count
    from hunchlab.webapp.backups import restore_backup

    with progress_bar("Restoring") as progress:
        count = restore_backup(file, workspace, progress=progress)
    click.echo(f"Restored {format_count(count, 'participant')} to {workspace.resolve()}.")
    click.echo(
        "It knows of nothing after the backup. Repeat any later erasure, and check for later "
        "payments before you pay."
    )
