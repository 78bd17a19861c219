"""What every section of a study file shares: strict types, known keys and located problems."""

from collections import Counter
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]*$"
MAX_NAME_CHARS = 64
Name = Annotated[str, Field(pattern=NAME_PATTERN, max_length=MAX_NAME_CHARS)]
Line = Annotated[str, Field(min_length=1, max_length=2_000)]
Prose = Annotated[str, Field(min_length=1, max_length=50_000)]
MAX_CENTS = 100_000
Cents = Annotated[int, Field(ge=0, le=MAX_CENTS)]


class Problem(ValueError):
    """A fault at `key`, counted from the section that raises it. The message gives the fix."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key

    def under(self, parent: str) -> "Problem":
        return Problem(f"{parent}.{self.key}", str(self))


def require_distinct(key: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise Problem(key, f"has {count} {key} named {name!r}. Give each its own name.")


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of the `known` words, or else all of them."""
    choices = list(known)
    if near := get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean {near[0]!r}?"
    return f"Use one of: {', '.join(choices)}."


class Section(BaseModel):
    """One table of a study file."""

    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def known_keys(cls) -> Collection[str]:
        return cls.model_fields

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.known_keys():
                raise Problem(key, f"is not a setting. {suggest(key, cls.known_keys())}")
        return table
