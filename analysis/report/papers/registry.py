"""The part of the report that each of `data.extensions.EXTENSIONS` writes."""

from hunchlab.analysis.report.papers.speed_split import speed_blocks
from hunchlab.analysis.report.papers.unpackings import unpacking_blocks

SECTIONS = {"speed_split": speed_blocks, "unpackings": unpacking_blocks}
