"""Read the rows of an Excel workbook as it shows them."""

import contextlib
import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.cells import Cell, as_cell
from comparelearn.inputs.tables.limits import MAX_BYTES, MAX_CELLS, MAX_ROWS, refuse_past
from comparelearn.inputs.tables.rows import Candidate, Row

_EXCEL_ROWS = 1_048_576
_MERGED_RANGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)["']""")


def visible_worksheets(path: Path) -> Iterator[Candidate]:
    content = io.BytesIO(path.read_bytes())
    with _workbook_errors(path):
        with zipfile.ZipFile(content) as archive:
            size = sum(p.file_size for p in archive.infolist() if "/media/" not in p.filename)
        refuse_past(path, size, MAX_BYTES, "bytes unpacked")
        import openpyxl

        # Its warnings are about styles and extensions, which matter only when saving.
        warnings.filterwarnings("ignore", module="openpyxl")
        book = openpyxl.load_workbook(content, read_only=True, data_only=True, keep_links=False)
    visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
    return (Candidate(_rows(path, sheet)) for sheet in visible)


def _rows(path: Path, sheet: Any) -> Iterator[Row]:
    # The stated size needs no parsing. Formatting whole columns can make it Excel's maximum,
    # whatever the sheet holds; then the rows are counted as they are read.
    if MAX_ROWS + 1 < (sheet.max_row or 0) < _EXCEL_ROWS:
        raise ComparelearnError(
            f"The worksheet {sheet.title!r} of {path} ends at row {sheet.max_row:,}, past the "
            f"limit of {MAX_ROWS:,} rows. Use a part of it, or delete the empty rows at its end."
        )
    sheet.reset_dimensions()  # Some programs state too small a size, which would cut rows off.
    with _workbook_errors(path):
        merged = _MergedCells(path, sheet)
        for number, row in enumerate(sheet.iter_rows(), 1):
            if number > _EXCEL_ROWS:
                raise ValueError("it has more rows than a worksheet can hold")
            yield number, merged.filled(number, [*map(_cell, row)])


class _MergedCells:
    """Gives a cell that is merged over several rows to each of them. Only the first stores it."""

    def __init__(self, path: Path, sheet: Any) -> None:
        from openpyxl.utils import column_index_from_string

        # openpyxl tells of merged cells only if it loads all cells, at 50 times the file's size.
        with sheet._get_source() as source:
            ranges = _MERGED_RANGE.findall(source.read())
        refuse_past(path, len(ranges), MAX_CELLS, "cells")
        self._starting: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for letters, first, last in ranges:
            column = column_index_from_string(letters.decode()) - 1
            self._starting[int(first)].append((column, int(last)))
        self._open: dict[int, tuple[int, Cell]] = {}
        """Column -> the last row of its merged cell, and the value."""

    def filled(self, number: int, cells: list[Cell]) -> list[Cell]:
        if self._open and any(cells):
            self._open = {column: own for column, own in self._open.items() if own[0] >= number}
            cells += [""] * (max(self._open, default=0) + 1 - len(cells))
            for column, (_, value) in self._open.items():
                cells[column] = value
        for column, last in self._starting.get(number, ()):
            self._open[column] = last, cells[column] if column < len(cells) else ""
        return cells


def _cell(cell: Any) -> Cell:
    """The cell's value, with the leading zeros that a format such as 000 shows."""
    if not isinstance(cell.value, int):
        return as_cell(cell.value)
    zeros = cell.number_format or ""
    return str(cell.value).zfill(len(zeros) if set(zeros) == {"0"} else 0)


@contextlib.contextmanager
def _workbook_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except ComparelearnError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise ComparelearnError(f"{path} is not a readable .xlsx workbook: {error}") from error
