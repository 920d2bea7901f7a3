"""Find the header of a labels file, and read the cells below it."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.cells import Cell
from comparelearn.inputs.tables.file_column import (
    choose_file_column,
    file_heading,
    files_among,
    has_image_suffix,
    no_file_column,
)
from comparelearn.inputs.tables.file_finder import FileFinder
from comparelearn.inputs.tables.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, refuse_past
from comparelearn.inputs.tables.rows import Candidate, Row, StrayQuoteError
from comparelearn.logic import normalise

_HEADER_WITHIN = 50
_CELLS_LOOKED_UP = 20_000


@dataclass(frozen=True)
class Sheet:
    files: list[str]
    columns: dict[str, list[Cell]]
    """Normalised heading -> raw cells."""


class _Top:
    """The first rows of a candidate, among which its header is sought."""

    def __init__(self, candidate: Candidate) -> None:
        self.filled_rows = candidate.filled_rows
        self.rows: list[Row] = []
        self._rest = iter(candidate.rows)
        self._stray_quotes: dict[int, StrayQuoteError] = {}

    def cells(self) -> Iterator[list[Cell]]:
        """Each row's cells. Rows are parsed only as they are asked for."""
        for place in range(_HEADER_WITHIN + 1):
            if place == len(self.rows):
                try:
                    self.rows.append(next(self._rest))
                except StopIteration:
                    return
                except StrayQuoteError as error:  # A title may have one.
                    self._stray_quotes[place] = error
                    self.rows.append((0, []))
            yield self.rows[place][1]

    def below(self, header: int) -> Iterator[Row]:
        for place, error in self._stray_quotes.items():
            if place > header:
                raise error
        return itertools.chain(self.rows[header + 1 :], self._rest)


def read_sheet(
    path: Path, candidates: Iterable[Candidate], finder: FileFinder, file_column: str | None
) -> Sheet:
    """Read the first candidate with a usual heading for its files, or else one that names files."""
    tops = []
    for candidate in candidates:
        refuse_past(path, candidate.filled_rows, MAX_ROWS, "rows")
        tops.append(top := _Top(candidate))
        if (header := _named_header(top, finder, file_column)) is not None:
            return _to_sheet(path, top, header, finder, file_column)
    for top in tops:
        if (header := _header_above_files(path, top, finder)) is not None:
            return _to_sheet(path, top, header, finder, file_column)
    if all(sum(map(any, top.cells())) < 2 for top in tops):
        raise ComparelearnError(f"{path} has no header with rows of labels below it.")
    if all(sum(map(bool, cells)) < 2 for top in tops for cells in top.cells()):
        raise ComparelearnError(
            f"{path} has only one column. It needs one that names the images, and one of labels. "
            "In text, commas, semicolons, tabs or | must separate them."
        )
    if file_column is not None:
        raise ComparelearnError(
            f"{path} has no header with a column {file_column!r} and an attribute beside it."
        )
    raise no_file_column(path, finder)


def _named_header(top: _Top, finder: FileFinder, file_column: str | None) -> int | None:
    """The first row with a heading such as `file`, and another beside it."""
    above: list[Cell] = []
    for place, cells in enumerate(top.cells()):
        headings = _as_headings(cells)
        if sum(map(bool, headings)) > 1 and file_heading(headings, file_column) is not None:
            # In a row that names an image, `path` or `file` is a label.
            is_label = any(above) and file_column is None and _names_image(cells, finder)
            return None if is_label else place
        above += cells
    return None


def _names_image(cells: list[Cell], finder: FileFinder) -> bool:
    return any(has_image_suffix(cell) for cell in cells) or any(
        any(map(str.isdigit, cell)) for cell in files_among(cells, finder)
    )


def _header_above_files(path: Path, top: _Top, finder: FileFinder) -> int | None:
    """The row of headings above the first rows that name images."""
    filled = [*map(_named, top.cells())]
    labelled = [cells if sum(map(bool, cells)) > 1 else [] for cells in filled]
    if (found := _first_file(labelled, finder)) is None:
        return None
    first, column = found

    def is_headings(place: int) -> bool:
        """False for a title, and for a row of labels whose image is missing."""
        cells = filled[place]
        others = [(n, cell) for n, cell in enumerate(cells) if cell and n != column]
        below = (row for row in filled[first:] if row != cells)
        recurs = any(row[n : n + 1] == [cell] for row in below for n, cell in others)
        return bool(others) and not recurs and not any(map(has_image_suffix, cells))

    def likeness(place: int) -> tuple[int, bool, int]:
        heading = "".join(filled[place][column : column + 1])
        return len(filled[place]), not any(map(str.isdigit, heading)), place

    header = max(filter(is_headings, range(first)), key=likeness, default=None)
    if header is None:
        raise ComparelearnError(
            f"{path} has no header above row {top.rows[first][0]}. Add a first row that names the "
            "columns, such as file,color."
        )
    return header


def _first_file(rows: list[list[str]], finder: FileFinder) -> tuple[int, int] | None:
    """The row and column of the first cell in the column that names the most images."""
    cells = [*itertools.islice(itertools.chain.from_iterable(rows[::-1]), _CELLS_LOOKED_UP)]
    columns = [*itertools.zip_longest(*rows, fillvalue="")]
    fits = files_among(cells, finder).keys()
    named = [len(fits & column) for column in map(set, columns)]
    if not any(named):
        return None
    column = named.index(max(named))
    return next(n for n, cell in enumerate(columns[column]) if cell in fits), column


def _named(cells: list[Cell]) -> list[str]:
    """The cells as text, up to the last one that is not empty."""
    end = next((n for n in range(len(cells), 0, -1) if cells[n - 1] != ""), 0)
    return [*map(str, cells[:end])]


def _as_headings(cells: list[Cell]) -> list[str]:
    return [*map(normalise, _named(cells))]


def _to_sheet(path: Path, top: _Top, header: int, finder: FileFinder, asked: str | None) -> Sheet:
    headings = _as_headings(top.rows[header][1])
    refuse_past(path, len(headings), MAX_COLUMNS, "columns")
    refuse_past(path, len(headings) * top.filled_rows, MAX_CELLS, "cells")
    for heading, uses in Counter(filter(None, headings)).most_common(1):
        if uses > 1:
            raise ComparelearnError(f"{path} has two columns named {heading!r}. Rename one.")
    numbers, body = _body(path, headings, top.below(header))
    # Of the columns without a heading, the first is kept: pandas writes its index there.
    places = {name: place for place, name in reversed([*enumerate(headings)])}
    columns = {name: [cells[places[name]] for cells in body] for name in dict.fromkeys(headings)}
    heading = choose_file_column(str(path), columns, finder, asked)
    files = [*map(str, columns.pop(heading))]
    for number, file in zip(numbers, files, strict=True):
        if not file:
            raise ComparelearnError(f"Row {number} of {path} has labels, but names no file.")
        if "." not in file and normalise(file) == heading:
            raise ComparelearnError(f"Row {number} of {path} is a second header, unlike the first.")
    columns.pop("", None)
    return Sheet(files, columns)


def _body(
    path: Path, headings: list[str], rows: Iterator[Row]
) -> tuple[list[int], list[list[Cell]]]:
    """The numbers and cells of the rows that are neither empty nor the header again."""
    numbers, body, width = [], [], len(headings)
    for number, row in rows:
        if any(row[width:]):
            raise ComparelearnError(f"Row {number} of {path} has more cells than the header.")
        cells = row[:width] + [""] * (width - len(row))
        # Concatenated files repeat the header. Comparing one cell first is faster.
        is_header = normalise(str(cells[-1])) == headings[-1] and _as_headings(cells) == headings
        if any(cells) and not is_header:
            numbers.append(number)
            body.append(cells)
            refuse_past(path, len(body), MAX_ROWS, "rows")
            refuse_past(path, len(body) * width, MAX_CELLS, "cells")
    if not body:
        raise ComparelearnError(f"{path} has a header, but no rows.")
    return numbers, body
