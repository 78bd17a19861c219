"""Numbers and test results as APA style writes them."""

import math
from collections.abc import Iterable

from markupsafe import Markup

GAP = "–"


def number(value: float, decimals: int = 2) -> str:
    """A rounded number with a true minus sign, or a dash where there is none."""
    if not math.isfinite(value):
        return GAP
    return f"{value:z,.{decimals}f}".replace("-", "−")


def bounded(value: float, decimals: int = 2) -> str:
    """A statistic that cannot exceed 1, such as a correlation: no zero before the point."""
    return number(value, decimals).replace("0.", ".", 1)


def percent(share: float) -> str:
    return f"{number(100 * share, 1)}%"


def p_value(p: float) -> str:
    if p < 0.001:
        return "< .001"
    return "> .999" if p > 0.999 else bounded(p, 3)


def degrees(df: float) -> str:
    """Degrees of freedom: whole where exact, else to one decimal."""
    return f"{df:.0f}" if float(df).is_integer() else f"{df:.1f}"


def interval(low: float, high: float, decimals: int = 2) -> str:
    if math.isnan(low) or math.isnan(high):
        return GAP
    return f"[{number(low, decimals)}, {number(high, decimals)}]"


def p_clause(p: float, subscript: str = "") -> Markup:
    shown = p_value(p)
    symbol = Markup("<i>p</i><sub>{}</sub>").format(subscript) if subscript else Markup("<i>p</i>")
    return symbol + "\N{NO-BREAK SPACE}" + (shown if shown[0] in "<>" else f"= {shown}")


def t_clause(t: float, df: float, p: float) -> Markup:
    return Markup("<i>t</i>({}) = {}, {}").format(degrees(df), number(t), p_clause(p))


def chi2_clause(chi2: float, df: float, p: float) -> Markup:
    return Markup("χ²({}) = {}, {}").format(degrees(df), number(chi2), p_clause(p))


def series(words: Iterable[str]) -> str:
    """`a`, `a and b`, `a, b and c`."""
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last
