"""Find the header of a labels file, and read the cells below it as text."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from comparelearn.errors import ComparelearnError
from comparelearn.logic import normalise
from comparelearn.tables.file_formats import (
    MAX_CELLS,
    MAX_COLUMNS,
    MAX_ROWS,
    Row,
    StrayQuoteError,
    readings,
    refuse_past,
)

FILE_COLUMNS = (
    *("file", "file_name", "filename", "path", "file_path", "filepath"),
    *("image", "image_file_name"),
)

_HEADER_WITHIN = 50


@dataclass(frozen=True)
class Sheet:
    numbers: list[int]
    files: list[str]
    columns: dict[str, list[str]]
    """Normalised heading -> stripped cells."""


def read_sheet(path: Path) -> Sheet:
    """Of the ways to read the file, the right one is the first that shows a header."""
    for reading in readings(path):
        refuse_past(path, reading.filled, MAX_ROWS, "rows")
        rows = iter(reading.rows)
        if headings := _find_header(rows):
            refuse_past(path, len(headings), MAX_COLUMNS, "columns")
            refuse_past(path, len(headings) * reading.filled, MAX_CELLS, "cells")
            return _to_sheet(path, headings, rows)
    raise ComparelearnError(
        f"{path} has no header with a column named 'file' and at least one attribute beside it."
    )


def _find_header(rows: Iterator[Row]) -> list[str] | None:
    """The headings, up to the last one that has a name."""
    for _ in range(_HEADER_WITHIN):
        with contextlib.suppress(StrayQuoteError):
            headings = [*map(normalise, next(rows, (0, []))[1])]
            named = [column for column, heading in enumerate(headings) if heading]
            if len(named) > 1 and file_column(headings) is not None:
                return headings[: named[-1] + 1]
    return None


def file_column(headings: list[str]) -> int | None:
    keys = [heading.replace(" ", "_").replace("-", "_") for heading in headings]
    return next((keys.index(name) for name in FILE_COLUMNS if name in keys), None)


def _to_sheet(path: Path, headings: list[str], rows: Iterator[Row]) -> Sheet:
    heading, uses = Counter(filter(None, headings)).most_common(1)[0]
    if uses > 1:
        raise ComparelearnError(f"{path} has two columns named {heading!r}. Rename one.")
    files, width = file_column(headings) or 0, len(headings)
    numbers, body = [], []
    for number, raw in rows:
        if "".join(raw[width:]).strip():
            raise ComparelearnError(f"Row {number} of {path} has more cells than the header.")
        cells = [*map(str.strip, raw[:width])]
        if not any(cells):
            continue
        cells += [""] * (width - len(cells))
        if not cells[files]:
            raise ComparelearnError(f"Row {number} of {path} has labels, but names no file.")
        # Files joined end to end repeat the header. The dot spares most rows the comparison.
        if "." in cells[files] or normalise(cells[files]) != headings[files]:
            numbers.append(number)
            body.append(cells)
        elif [*map(normalise, cells)] != headings:
            raise ComparelearnError(f"Row {number} of {path} is a second header, unlike the first.")
    if not body:
        raise ComparelearnError(f"{path} has a header, but no rows.")
    columns = {name: [cells[n] for cells in body] for n, name in enumerate(headings) if name}
    return Sheet(numbers, columns.pop(headings[files]), columns)
