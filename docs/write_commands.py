"""Write commands.md from the commands' own help: `python docs/write_commands.py`."""

from collections.abc import Iterator
from pathlib import Path

import click

from hunchlab.cli import main

PAGE = Path(__file__).with_name("commands.md")
INTRODUCTION = """\
# Commands

A workspace is a folder made by `hunchlab init`. Commands use the current folder, or the one that
`--workspace` or `HUNCHLAB_WORKSPACE` names. STUDY is a study's name or the path of its file.
`docs/write_commands.py` writes this page from `--help`.
"""


def sections(group: click.Group, parent: click.Context) -> Iterator[str]:
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        assert command is not None
        context = click.Context(command, parent, info_name=name, terminal_width=96)
        yield f"## {context.command_path}\n\n```\n{command.get_help(context)}\n```\n"
        if isinstance(command, click.Group):
            yield from sections(command, context)


def render() -> str:
    root = click.Context(main, info_name="hunchlab", help_option_names=[], obj=Path())
    return "\n".join([INTRODUCTION, *sections(main, root)])


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
