"""Installed fonts for the letters that the figures' own font lacks, and embedding fonts."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from fontTools import subset
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager, get_font
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

FONT = "DejaVu Sans"
# Matplotlib's own, which draws a box for any letter.
_PLACEHOLDER = "Last Resort"
_TRUETYPE = (1, 0)
_LAYOUT_TABLES = ("GDEF", "GPOS", "GSUB", "MATH", "kern")


def add_fallback_fonts(figure: Figure) -> list[str]:
    """Let a figure that has been drawn use further fonts, and return those that it needs."""
    families, _ = _fallbacks(_foreign_letters(figure))
    for text in figure.findobj(Text) if families else ():
        text.set_fontfamily([FONT, *families])
    return families


def lacks_letters(figure: Figure) -> bool:
    """Whether it has a letter that no installed font does."""
    return bool(_fallbacks(_foreign_letters(figure))[1])


def is_truetype(family: str) -> bool:
    """Whether its outlines are TrueType's, and not PostScript's."""
    profile = _font(family).get_sfnt_table("maxp")
    return bool(profile and profile["version"] == _TRUETYPE)


@contextmanager
def embedding_only_outlines() -> Iterator[None]:
    """Leave a font's layout rules out of a PDF, which has already chosen and placed each glyph.

    Trimming them to the glyphs in use is half of the time that a PDF takes. Matplotlib has no
    setting for it, so this extends the default of fontTools, if that is still where it was.
    """
    dropped = getattr(subset.Options, "_drop_tables_default", [])
    dropped.extend(_LAYOUT_TABLES)
    try:
        yield
    finally:
        del dropped[-len(_LAYOUT_TABLES) :]


def _foreign_letters(figure: Figure) -> frozenset[int]:
    written = "".join(text.get_text() for text in figure.findobj(Text))
    return frozenset(ord(letter) for letter in written if letter.isprintable()) - _letters(FONT)


@cache
def _fallbacks(letters: frozenset[int]) -> tuple[list[str], frozenset[int]]:
    """Few families that have the most of `letters` between them, and the letters that none has."""
    chosen = []
    while letters:
        installed = {font.name for font in fontManager.ttflist}
        names = sorted(name for name in installed if not name.startswith(_PLACEHOLDER))
        best = max(names, key=lambda name: len(letters & _letters(name)))
        if letters.isdisjoint(_letters(best)):
            break
        chosen.append(best)
        letters -= _letters(best)
    return chosen, letters


@cache
def _letters(family: str) -> frozenset[int]:
    return frozenset(_font(family).get_charmap())


def _font(family: str) -> FT2Font:
    """Its regular face. `findfont` would print a warning for each family that has none."""
    faces = (face for face in fontManager.ttflist if face.name == family)
    return get_font(min(faces, key=lambda face: (face.style != "normal", face.weight != 400)).fname)
