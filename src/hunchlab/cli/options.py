"""Options and parameter types that several commands share."""

from collections.abc import Callable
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
hypothesis_option = click.option(
    "--hypothesis",
    "hypotheses",
    multiple=True,
    metavar="H",
    help='A sum of cell means against a value, as in "a - b > 0" or "a = 50 +/- 5".',
)
model_option = click.option(
    "--model", metavar="NAME|FILE.py", help="This model, in place of the study's. A file is run."
)
hidden_option = click.option(
    "--hidden", type=int, metavar="K", help="Hidden objects per scene.  [default: the study's]"
)
samples_option = click.option(
    "--samples", type=int, metavar="N", help="Samples per judgment.  [default: the study's]"
)


def _role_and_name(ctx: click.Context, param: click.Parameter, pairs: list[str]) -> dict[str, str]:
    columns = {}
    for pair in pairs:
        role, _, name = (part.strip() for part in pair.partition("="))
        if not role or not name or role in columns:
            raise click.BadParameter(f"{pair!r}: give each role once, as in judgment=estimate.")
        columns[role] = name
    return columns


def _column_and_values(
    ctx: click.Context, param: click.Parameter, pairs: list[str]
) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for pair in pairs:
        column, sign, value = (part.strip() for part in pair.partition("="))
        if not column or not sign or column[-1] in "!<>" or value.startswith("="):
            raise click.BadParameter(f"{pair!r}: give a column and a value, as in block=2.")
        where.setdefault(column, []).append(value)
    return where


_READING_OPTIONS = [
    click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)),
    click.option(
        "--study", metavar="STUDY", help="Use this study's plan and model, not the export's own."
    ),
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="ROLE=NAME",
        callback=_role_and_name,
        help="The header for a role: participant, condition, judgment, item, rt_ms...",
    ),
    click.option(
        "--outcome", metavar="NAME", help="The question or column to analyse, in place of judgment."
    ),
    click.option("--scale", metavar="LOW,HIGH|none", help="The outcome's range, as in 0,1."),
    click.option(
        "--transform",
        type=click.Choice(["log", "log1p", "none"]),
        help="Analyse the outcome's natural logarithm, or that of 1 plus it.",
    ),
    click.option(
        "--where",
        multiple=True,
        metavar="COLUMN=VALUE",
        callback=_column_and_values,
        help="Only those rows. Name a column again to allow another value.",
    ),
    click.option(
        "--wide",
        metavar="PATTERN",
        help="One row per participant: each column that matches this glob is a condition.",
    ),
    click.option("--pool-versions", is_flag=True, help="Analyse a study's versions as one."),
    workspace_option,
]


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add `files`, and the `ReadingOptions` of every command that reads tables of trials."""
    for option in reversed(_READING_OPTIONS):
        command = option(command)
    return command


def _split_at_commas(ctx: click.Context, param: click.Parameter, given: list[str]) -> list[str]:
    return [name.strip() for each in given for name in each.split(",")]


_FITTING_OPTIONS = [
    click.option(
        "--model",
        "models",
        multiple=True,
        metavar="NAME|FILE.py",
        callback=_split_at_commas,
        help="A model. Repeat it, or use commas.  [default: every event model, or the study's]",
    ),
    click.option(
        "--on",
        type=click.Choice(["trials", "means"]),
        help="Fit every answer, or each person's mean for each query.  [default: trials]",
    ),
    click.option(
        "--rounding",
        type=click.Choice(["nearest-5", "down-5", "none"]),
        help="The bins in which answers count.  [default: nearest-5]",
    ),
    click.option(
        "--lapse", metavar="SHARE|fit", help="The share of uniform guesses.  [default: 0.02]"
    ),
    click.option(
        "--complex",
        is_flag=True,
        help="Give conjunctions and disjunctions more noise or fewer samples.",
    ),
    click.option("--prior", is_flag=True, help="Put a beta prior on mcmc's count."),
]


def fitting_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the models to fit to each participant, and their open choices."""
    for option in reversed(_FITTING_OPTIONS):
        command = option(command)
    return command


def worker_options(command: Callable[..., None]) -> Callable[..., None]:
    jobs = click.option(
        "--jobs", type=click.IntRange(1, 1024), help="Processes.  [default: one per core]"
    )
    scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
    return jobs(scheduler(command))


class WholeNumbers(click.ParamType[list[int]]):
    """Positive whole numbers, separated by commas."""

    name = "N,N,..."

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> list[int]:
        parts = [part.strip() for part in str(value).split(",")]
        if not all(part.isdecimal() and int(part) > 0 for part in parts):
            self.fail(f"{value!r} is not a list of positive whole numbers, such as 20,100.")
        return [int(part) for part in parts]
