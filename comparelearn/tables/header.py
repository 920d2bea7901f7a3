"""Find the header of a labels file, and read the cells below it."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from comparelearn.errors import ComparelearnError
from comparelearn.logic import normalise
from comparelearn.tables.cells import Cell
from comparelearn.tables.file_formats import (
    MAX_CELLS,
    MAX_COLUMNS,
    MAX_ROWS,
    Row,
    StrayQuoteError,
    candidates,
    refuse_past,
)

FILE_COLUMNS = (
    *("file", "file_name", "filename", "path", "file_path", "filepath"),
    *("image", "image_file_name"),
)

_HEADER_WITHIN = 50


@dataclass(frozen=True)
class Sheet:
    files: list[str]
    columns: dict[str, list[Cell]]
    """Normalised heading -> raw cells."""


def read_sheet(path: Path) -> Sheet:
    """Read a labels file with the first delimiter, or from the first worksheet, with a header."""
    for candidate in candidates(path):
        refuse_past(path, candidate.filled_rows, MAX_ROWS, "rows")
        rows = iter(candidate.rows)
        if headings := _find_header(rows):
            refuse_past(path, len(headings), MAX_COLUMNS, "columns")
            refuse_past(path, len(headings) * candidate.filled_rows, MAX_CELLS, "cells")
            return _to_sheet(path, headings, rows)
    raise ComparelearnError(
        f"{path} has no header with a column named 'file' and at least one attribute beside it."
    )


def _find_header(rows: Iterator[Row]) -> list[str] | None:
    """The headings, up to the last one that has a name."""
    for _ in range(_HEADER_WITHIN):
        with contextlib.suppress(StrayQuoteError):
            headings = _as_headings(next(rows, (0, []))[1])
            named = [column for column, heading in enumerate(headings) if heading]
            if len(named) > 1 and file_column(headings) is not None:
                return headings[: named[-1] + 1]
    return None


def _as_headings(cells: list[Cell]) -> list[str]:
    return [normalise(str(cell)) for cell in cells]


def file_column(headings: list[str]) -> int | None:
    """The position of the column that names the images, among normalised headings."""
    keys = [heading.replace(" ", "_").replace("-", "_") for heading in headings]
    return next((keys.index(name) for name in FILE_COLUMNS if name in keys), None)


def _to_sheet(path: Path, headings: list[str], rows: Iterator[Row]) -> Sheet:
    heading, uses = Counter(filter(None, headings)).most_common(1)[0]
    if uses > 1:
        raise ComparelearnError(f"{path} has two columns named {heading!r}. Rename one.")
    files, width = file_column(headings) or 0, len(headings)
    body: list[list[Cell]] = []
    for number, row in rows:
        if any(row[width:]):
            raise ComparelearnError(f"Row {number} of {path} has more cells than the header.")
        if not any(row):
            continue
        cells = row[:width] + [""] * (width - len(row))
        if not (file := str(cells[files])):
            raise ComparelearnError(f"Row {number} of {path} has labels, but names no file.")
        # Concatenated files repeat the header. Looking for a dot first is faster for most rows.
        if "." in file or normalise(file) != headings[files]:
            body.append(cells)
        elif _as_headings(cells) != headings:
            raise ComparelearnError(f"Row {number} of {path} is a second header, unlike the first.")
        refuse_past(path, len(body), MAX_ROWS, "rows")
        refuse_past(path, len(body) * width, MAX_CELLS, "cells")
    if not body:
        raise ComparelearnError(f"{path} has a header, but no rows.")
    columns = {name: [cells[n] for cells in body] for n, name in enumerate(headings) if name}
    return Sheet([*map(str, columns.pop(headings[files]))], columns)
