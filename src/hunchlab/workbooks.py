"""Read the sheets of an xlsx workbook: what each cell stores, and what it shows."""

import re
import warnings
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import IO, Any
from zipfile import ZipFile

# A spreadsheet keeps 15 digits, and without a format shows 11 characters of a fraction.
_DIGITS = 15
_GENERAL_WIDTH = 11
_TEXT_FORMAT = "@"
_PADDING = re.compile(r"_.")
_DECIMAL_FORMAT = re.compile(r"(?P<whole>(?:#[#,]*)?0{1,30})(?:\.(?P<places>0{1,30}))?(?P<sign>%?)")
# Formats that add no more to a value than padding, grouping or a percent sign.
_PLAIN_FORMAT = re.compile(r"(general|\[red\]|_.|\\[-() ]|[0#?@,.;%() e+-])*", re.IGNORECASE)
_AWAITS_CALCULATION = re.compile(rb'fullCalcOnLoad="(1|true)"')

# A cell's row and column, from 1.
Place = tuple[int, int]


@dataclass
class Sheet:
    """A grid of cells as text, with what that text leaves out.

    `shown` has what a spreadsheet displays where that differs, or None where we cannot tell.
    `literal` cells are marked as text, so that even `NA` means what it says. `uncalculated` cells
    hold a formula with no result.
    """

    lines: list[list[str]] = field(default_factory=list)
    shown: dict[Place, str | None] = field(default_factory=dict)
    literal: set[Place] = field(default_factory=set)
    uncalculated: set[Place] = field(default_factory=set)


def read_sheets(file: IO[bytes]) -> dict[str, Sheet]:
    """Every sheet of the workbook, by title."""
    from openpyxl import load_workbook

    # Programs that write formulas without calculating them store no result, or 0 and this mark.
    stale = _AWAITS_CALCULATION.search(ZipFile(file).read("xl/workbook.xml"))
    placeholders = (None, 0) if stale else (None,)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They concern styles and extensions that we do not read.
        values, formulas = (
            load_workbook(file, read_only=True, data_only=results).worksheets
            for results in (True, False)
        )
        pairs = zip(values, formulas, strict=True)
        return {pair[0].title: _read_sheet(*pair, placeholders) for pair in pairs}


def _read_sheet(values: Any, formulas: Any, placeholders: tuple[int | None, ...]) -> Sheet:
    from openpyxl.cell.read_only import EMPTY_CELL

    sheet, blanks = Sheet(), set()
    values.reset_dimensions()  # Some programs store the wrong ones.
    for number, row in enumerate(values.rows, start=1):
        sheet.lines.append(line := [_stored(cell) for cell in row])
        for column, (cell, text) in enumerate(zip(row, line, strict=True), start=1):
            if cell is EMPTY_CELL:
                continue
            if cell.data_type == "n" and cell.value in placeholders:
                blanks.add((number, column))
            if cell.data_type == "s" and cell.number_format == _TEXT_FORMAT:
                sheet.literal.add((number, column))
            if text and (shown := _shown(cell)) != text:
                sheet.shown[number, column] = shown
    if blanks:  # Only these make a second pass worth its time.
        formulas.reset_dimensions()
        cells = (cell for row in formulas.rows for cell in row if cell.data_type == "f")
        sheet.uncalculated = blanks.intersection((cell.row, cell.column) for cell in cells)
    return sheet


def _stored(cell: Any) -> str:
    if cell.value is None:
        return ""
    percent = cell.data_type == "n" and "%" in cell.number_format
    if percent and _PLAIN_FORMAT.fullmatch(cell.number_format):
        return f"{100 * cell.value:.14g}%"  # A typed 30% is stored as 0.3.
    return str(cell.value)


def _shown(cell: Any) -> str | None:
    if cell.data_type == "n":
        return _format_number(cell.value, cell.number_format)
    if cell.data_type == "b":
        return str(cell.value).upper()
    return None if cell.data_type == "d" else str(cell.value)


def _format_number(value: float, number_format: str) -> str | None:
    """`value` as an English spreadsheet shows it, if its format is a plain decimal one."""
    if isinstance(value, int) and number_format == "General":
        return str(value)
    number = Decimal(f"{value:.{_DIGITS}g}")
    first, *others = _PADDING.sub("", number_format).split(";")
    # A second section formats negative numbers, and a third zero.
    if (number < 0 and others) or (number == 0 and len(others) > 1) or not number.is_finite():
        return None
    if first.casefold() in ("general", _TEXT_FORMAT):
        return text if len(text := f"{number:f}") <= _GENERAL_WIDTH + (number < 0) else None
    if not (parts := _DECIMAL_FORMAT.fullmatch(first)):
        return None
    step = Decimal(1).scaleb(-len(parts["places"] or ""))
    scaled = abs(number).scaleb(2 if parts["sign"] else 0)
    rounded = scaled.quantize(step, ROUND_HALF_UP, Context(prec=400))
    whole, point, places = f"{rounded:f}".partition(".")
    whole = whole.zfill(parts["whole"].count("0"))
    if "," in parts["whole"]:
        whole = re.sub(r"\B(?=(\d{3})+$)", ",", whole)
    return f"{'-' if number < 0 and rounded else ''}{whole}{point}{places}{parts['sign']}"
