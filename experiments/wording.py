"""Placeholders in a study's text, and amounts as researchers read them."""

import re
from collections.abc import Mapping

from babel import Locale

from hunchlab.experiments.languages.money import write_money
from hunchlab.experiments.section import Problem, suggest
from hunchlab.tables import fold

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


def fill(template: str, values: Mapping[str, str], *, key: str, source: str) -> str:
    """`template` with each `{name}` replaced once, so that braces in a value stay text.

    Braces round several words, as in `{1, 2}`, stay text unless they resemble a name in `values`.
    `key` and `source` say, in an error, where the template and the values came from.
    """
    for name in PLACEHOLDER.findall(template):
        if name not in values and (
            re.fullmatch(r"[\w-]+", name) or fold(name) in map(fold, values)
        ):
            raise Problem(key, f"uses {{{name}}}, which {source} lacks. {suggest(name, values)}")
    return substitute(template, values)


def substitute(template: str, values: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), template).strip()


def format_money(cents: int, currency: str) -> str:
    """`$1.50` for 150 cents, as a researcher reads it."""
    return write_money(cents, currency, Locale("en"))


def format_count(count: float, noun: str) -> str:
    """`1 second`, `2.5 seconds`."""
    return f"{count:,.12g} {noun}{'' if count == 1 else 's'}"
