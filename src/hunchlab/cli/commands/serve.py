from pathlib import Path

import click

from hunchlab.cli.options import workspace_option


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="The port to listen on; 0 picks a free one.",
)
@click.option(
    "--workers",
    type=click.IntRange(1, 64),
    default=1,
    show_default=True,
    help="Server processes. More than one helps only with PostgreSQL.",
)
@workspace_option
def serve(host: str, port: int, workers: int, workspace: Path) -> None:
    """Serve the workspace's studies. Participants enter at /s/STUDY."""
    from hunchlab.webapp.server import serving
    from hunchlab.webapp.workspace import open_workspace

    serving.serve(open_workspace(workspace), host=host, port=port, workers=workers)
