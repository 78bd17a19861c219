"""Read an SPSS or Stata file, with its value labels and without its missing values."""

from pathlib import Path

import pyreadstat

from hunchlab.analysis.data.columns import Cells, frame_cells, with_labels
from hunchlab.errors import TableError
from hunchlab.tables import MAX_CELLS, check_size, damaged_error, fold


def stat_cells(path: Path) -> dict[str, Cells]:
    check_size(path, path.stat().st_size)
    read = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    try:
        about = read(str(path), metadataonly=True)[1]
        most_rows = MAX_CELLS // max(about.number_columns, 1)
        if (about.number_rows or 0) <= most_rows:  # Not every file states it.
            frame, about = read(
                str(path), row_limit=most_rows + 1, disable_datetime_conversion=True
            )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
        raise damaged_error(path, error) from error
    if (about.number_rows or 0) > most_rows:
        raise TableError(f"{path} has over {MAX_CELLS:,} cells, the most for a table. Split it.")
    for header, kind in about.readstat_variable_types.items():
        if kind == "float":  # Stata's default has 7 digits, and would give 0.1 as 0.10000000149.
            frame[header] = frame[header].astype("float32").to_numpy().astype(str).astype(float)
    frame.index += 1
    labels = {fold(header): each for header, each in about.variable_value_labels.items()}
    return with_labels(frame_cells(str(path), frame), labels)
