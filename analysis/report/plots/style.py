"""The look of every figure, and saving one as SVG and PDF."""

import warnings
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text

from hunchlab.analysis.report.plots.fonts import (
    FONT,
    add_fallback_fonts,
    embedding_only_outlines,
    is_truetype,
)

# Okabe and Ito's palette, which people with any common colour-vision deficiency can tell apart.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "v", "P", "X", "*")
INK = "#1f2933"
GREY = "#6b7580"
RULE = "#d9dee3"
PAGE_WIDTH_INCHES = 7.2
# A figure no wider than this can be read whole on a phone.
NARROW_INCHES = 5.0
INCHES_PER_LETTER = 0.075
_MOST_EXTRA_LINES = 5

_SETTINGS: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.7,
    "axes.prop_cycle": f"cycler(color={list(COLORS)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "figure.labelsize": 9,
    "font.family": "sans-serif",
    "font.sans-serif": [FONT, "Verdana", "Arial"],
    "font.size": 9,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.linewidth": 1.5,
    "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
    "savefig.dpi": 200,
    "svg.fonttype": "none",  # Text stays editable, and a browser can draw any script.
    "svg.hashsalt": "hunchlab",  # The same figure gives the same file.
    "text.color": INK,
    "text.parse_math": False,  # A label such as "$5 or $10" is text.
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
}

P = ParamSpec("P")
R = TypeVar("R")


def styled(draw: Callable[P, R]) -> Callable[P, R]:
    """Decorate a function that draws, so that it uses our style and leaves the caller's alone."""

    @wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> R:
        with matplotlib.rc_context(_SETTINGS):
            return draw(*args, **kwargs)

    return in_style


def letters(label: str) -> int:
    """The width of its longest line. A Japanese or Chinese character counts twice."""
    return max(map(cell_len, label.split("\n")))


def wrapped(label: object, width: int, *, lines: int = 3) -> str:
    """The label in lines of `width` letters. A cut keeps the end, where labels often differ."""
    parts = [
        part.plain.strip() for part in Text(str(label)).wrap(Console(), width, overflow="fold")
    ]
    if len(parts) > lines:
        end = chop_cells(" ".join(str(label).split())[::-1], width - 1)[0][::-1]
        parts[lines - 1 :] = [f"…{end}"]
    return "\n".join(parts)


def distinct_labels(labels: Iterable[object], width: int, *, lines: int = 3) -> list[str]:
    """Each label `wrapped`, in as many more lines as it takes for no two to look alike."""
    names = list(map(str, labels))
    for most in range(lines, lines + _MOST_EXTRA_LINES + 1):
        shown = [wrapped(name, width, lines=most) for name in names]
        if len(set(shown)) == len(set(names)):
            break
    return shown


def new_figure(
    panels: int = 1,
    *,
    columns: int = 3,
    height: float = 3.0,
    width: float = PAGE_WIDTH_INCHES,
    sharex: bool = False,
    sharey: bool = False,
) -> tuple[Figure, list[Axes]]:
    """A figure and its panels in reading order. `height` is that of one row, in inches."""
    columns = min(columns, panels)
    rows = -(-panels // columns)
    figure = Figure(figsize=(width, height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, sharex=sharex, sharey=sharey).flat)
    for spare in axes[panels:]:
        spare.remove()
    return figure, axes[:panels]


@styled
def save_figure(figure: Figure, folder: Path, name: str, *, simulated: bool = False) -> Path:
    """Write `name`.svg and `name`.pdf in `folder`, and return the SVG's path.

    A figure of simulated data says so itself, since it may travel without its report.
    """
    folder.mkdir(parents=True, exist_ok=True)
    if simulated:
        figure.suptitle("Simulated data", x=0.995, ha="right", color=GREY, fontsize=8)
    path = folder / f"{name}.svg"
    with warnings.catch_warnings():
        # A browser draws such letters in its own fonts. The PDF borrows the system's.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        # Left to itself, Matplotlib would lay the figure out, and draw it twice, for each file.
        if layout := figure.get_layout_engine():
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(path, metadata={"Date": None, "Creator": None})
        # Only TrueType outlines can be embedded as Type 42.
        embeddable = all(map(is_truetype, add_fallback_fonts(figure)))
        with (
            matplotlib.rc_context({} if embeddable else {"pdf.fonttype": 3}),
            embedding_only_outlines(),
        ):
            figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
    return path
