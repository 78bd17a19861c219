"""What a study says in its language: words, numbers, money and durations."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeVar

from babel.lists import format_list
from babel.numbers import format_decimal
from babel.units import format_unit
from pydantic import BaseModel

from hunchlab.experiments.languages.catalogs import SLOT, Word, catalog, locale_of, words_of
from hunchlab.experiments.languages.money import write_money

M = TypeVar("M", bound=BaseModel)


class Phrase:
    """A word and its values, from code that does not know the language."""

    def __init__(self, key: str, /, **values: "str | float | Phrase") -> None:
        self.key, self.values = key, values


class Lexicon:
    """Raises a `Problem` for a language or a replaced word that cannot be used."""

    def __init__(self, language: str = "en", replaced: Mapping[str, Word] | None = None) -> None:
        self.language = language
        self.locale = locale_of(language)
        self.direction: str = self.locale.text_direction
        self.words = words_of(self.locale, replaced or {})

    def word(self, key: str, /, **values: str | float | Phrase) -> str:
        """The word with its placeholders filled. `count` also picks the plural form."""
        text = self.words[key]
        if not isinstance(text, str):
            text = text.get(self.locale.plural_form(values["count"]), text["other"])  # type: ignore[arg-type]
        return SLOT.sub(lambda slot: self.isolated(self.write(values[slot[1]])), text)

    def write(self, value: str | float | Phrase) -> str:
        if isinstance(value, Phrase):
            return self.word(value.key, **value.values)
        return (
            value if isinstance(value, str) else format_decimal(value, "#,##0.######", self.locale)
        )

    def money(self, cents: int, currency: str) -> str:
        return self.isolated(write_money(cents, currency, self.locale))

    def duration(self, amount: float, unit: Literal["second", "minute"]) -> str:
        return format_unit(amount, f"duration-{unit}", locale=self.locale)

    def any_of(self, names: Sequence[str]) -> str:
        return format_list(names, "or", self.locale)

    def isolated(self, text: str) -> str:
        """Among right-to-left words, a sign or a Latin code would otherwise change places."""
        return f"\u2068{text}\u2069" if self.direction == "rtl" else text

    def with_defaults(self, section: M) -> M:
        """A copy in which a setting NAME that has our English `default_NAME` has this one's."""
        english = catalog("en")
        return section.model_copy(
            update={
                name: self.word(key)
                for name, value in section
                if (key := f"default_{name}") in english and value == english[key]
            }
        )
