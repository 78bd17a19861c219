"""The shipped words, and the checks on a study's `language` and `[words]`."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from babel import Locale, UnknownLocaleError

from hunchlab.experiments.section import Problem, suggest

LANGUAGES = ("en", "de", "fr", "es", "pt", "nl", "zh", "ja", "ar", "he")
PLURAL_CATEGORIES = ("zero", "one", "two", "few", "many", "other")
SLOT = re.compile(r"\{(\w+)\}")

# A text, or its forms by plural category.
Word = str | dict[str, str]


@cache
def catalog(language: str) -> dict[str, Word]:
    return tomllib.loads((files(__package__) / f"{language}.toml").read_text(encoding="utf-8"))


def locale_of(language: str) -> Locale:
    """Of a tag such as `de` or `pt-BR`."""
    try:
        if re.fullmatch(r"[a-z]{2,3}(-[A-Z][a-z]{3})?(-[A-Z]{2}|-\d{3})?", language):
            return Locale.parse(language, sep="-")
    except (UnknownLocaleError, ValueError):
        pass
    fix = f"Use one of {', '.join(LANGUAGES)}, with a region if you like, as in pt-BR."
    raise Problem("language", f"is {language!r}, which is no language's code. {fix}")


def words_of(locale: Locale, replaced: Mapping[str, Word]) -> dict[str, Word]:
    """Every word, with a study's own in place of ours."""
    for key, word in replaced.items():
        _check(key, word)
    # Our Chinese is in simplified characters.
    is_shipped = locale.language in LANGUAGES and locale.script in (None, "Hans")
    words = {**(catalog(locale.language) if is_shipped else {}), **replaced}
    if lacking := [key for key in catalog("en") if key not in words]:
        raise Problem(
            "language",
            f"is {locale.english_name}, for which Hunchlab has no words. Use one of "
            f"{', '.join(LANGUAGES)}, or translate {files(__package__) / 'en.toml'} under [words], "
            f"which lacks {len(lacking)}, such as {lacking[0]!r}.",
        )
    return words


def slots(word: Word) -> set[str]:
    """The names of its placeholders."""
    return set(SLOT.findall(word if isinstance(word, str) else " ".join(word.values())))


def _check(key: str, word: Word) -> None:
    english = catalog("en")
    if key not in english:
        raise Problem(f"words.{key}", f"is not one of the page's words. {suggest(key, english)}")
    known = slots(english[key])
    for name in sorted(slots(word) - known):
        fix = suggest(name, sorted(known)) if known else "Remove it."
        raise Problem(f"words.{key}", f"uses {{{name}}}, which this word cannot quote. {fix}")
    if isinstance(word, str):
        return
    if "count" not in known:
        raise Problem(f"words.{key}", "counts nothing, so it has no plural. Give one text.")
    if "other" not in word or not word.keys() <= set(PLURAL_CATEGORIES):
        fix = f"Give 'other', and any of {', '.join(PLURAL_CATEGORIES[:-1])}."
        raise Problem(f"words.{key}", f"has the forms {', '.join(word) or 'none'}. {fix}")
