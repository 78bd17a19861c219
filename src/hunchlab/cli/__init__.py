"""The `hunchlab` command: finds each subcommand and turns expected errors into messages."""

import errno
import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from hunchlab.cli import commands
from hunchlab.errors import HunchlabError
from hunchlab.model.errors import ModelError


@cache
def _command_names() -> list[str]:
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]


class Commands(click.Group):
    """A group whose commands are the modules of `hunchlab.cli.commands`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _command_names()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(import_module(f"{commands.__name__}.{name}"), name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (HunchlabError, ModelError) as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise click.ClickException(f"{error.strerror}. Make room and try again.") from error
            if error.filename is None:
                raise
            path = error.filename2 or error.filename  # A move's source is only a scratch file.
            raise click.ClickException(f"{path}: {error.strerror}.") from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="hunchlab")
@click.option(
    "--workspace",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    envvar="HUNCHLAB_WORKSPACE",
    help="The folder with your studies and database.  [default: the current one]",
)
@click.pass_context
def main(ctx: click.Context, workspace: Path) -> None:
    """Run probability-judgment experiments online, pay the participants and analyse the data."""
    ctx.obj = workspace
