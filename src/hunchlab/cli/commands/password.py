from pathlib import Path

import click

from hunchlab.cli.options import workspace_option


@click.command()
@workspace_option
def password(workspace: Path) -> None:
    """Make a new password for the console, and log everyone out.

    It works at once, also on a running server. Only its hash is stored.
    """
    from hunchlab.webapp.console.access import password_line, reset_password
    from hunchlab.webapp.store.migrate import open_store
    from hunchlab.webapp.workspace import open_workspace

    with open_store(open_workspace(workspace)) as store:
        click.echo(password_line(reset_password(store)))
