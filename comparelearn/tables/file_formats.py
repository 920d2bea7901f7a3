"""Read the rows of a labels file in each format. Limits are checked before the slow parsing."""

import contextlib
import csv
import functools
import io
import itertools
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from comparelearn.errors import ComparelearnError
from comparelearn.logic import normalise
from comparelearn.tables.cells import Cell, as_cell
from comparelearn.text_files import read_text

MAX_BYTES = 100_000_000
"""The limit on a file, and on its unpacked content."""
MAX_ROWS = 200_000
MAX_COLUMNS = 16_384
"""Excel's own limit, because it sometimes saves every column."""
MAX_CELLS = 5_000_000

_EXCEL_ROWS = 1_048_576
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_FILLED_LINE = re.compile(r'[^\s,;|"][^\r\n]*')

Row: TypeAlias = tuple[int, list[Cell]]
"""The row's number as an editor shows it, and its cells, without surrounding spaces."""


class Candidate(NamedTuple):
    """Rows that may hold the table: the file split by one delimiter, or one worksheet."""

    rows: Iterable[Row]
    filled_rows: int = 0
    """The number of non-empty lines below the first, or 0 if only parsing can tell."""


class StrayQuoteError(ComparelearnError):
    """A row's quotation marks do not pair up. This is ignored until the header is found."""


def candidates(path: Path) -> Iterator[Candidate]:
    refuse_past(path, path.stat().st_size, MAX_BYTES, "bytes")
    if path.suffix.lower() in (".xls", ".xlsb", ".ods", ".numbers"):
        raise ComparelearnError(f"Cannot read {path} in this format. Save it as .xlsx or as CSV.")
    return _READERS.get(path.suffix.lower(), _delimited)(path)


def refuse_past(path: Path | str, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise ComparelearnError(f"{path} is past the limit of {limit:,} {unit}. Use a part of it.")


def _filled_lines(text: str) -> int:
    return sum(1 for _ in itertools.islice(_FILLED_LINE.finditer(text), MAX_ROWS + 2))


def _lines(text: str) -> Iterator[str]:
    return (line[0].rstrip(" \r\n") + "\n" for line in _LINE.finditer(text))


def _delimited(path: Path) -> Iterator[Candidate]:
    text = read_text(path)
    filled = _filled_lines(text) - 1
    return (Candidate(_DelimitedRows(path, text, delimiter), filled) for delimiter in ",;\t|")


class _DelimitedRows(Iterator[Row]):
    """Rows of delimited text. Unlike a generator, it can continue after a StrayQuoteError."""

    def __init__(self, path: Path, text: str, delimiter: str) -> None:
        def checked(line: str) -> str:
            refuse_past(path, line.count(delimiter) + 1, MAX_COLUMNS, "columns")
            return line

        self._path = path
        # Without `strict`, an unclosed quotation mark would swallow the rows after it.
        self._reader = csv.reader(
            map(checked, _lines(text)), delimiter=delimiter, skipinitialspace=True, strict=True
        )

    def __next__(self) -> Row:
        number = self._reader.line_num + 1
        try:
            return number, [*map(str.strip, next(self._reader))]
        except csv.Error as error:
            raise StrayQuoteError(
                f"Row {number} of {self._path} has a stray quotation mark: {error}."
            ) from error


def _json_lines(path: Path) -> Iterator[Candidate]:
    text, normalised = read_text(path), functools.cache(normalise)
    refuse_past(path, filled := _filled_lines(text), MAX_ROWS, "rows")
    records: dict[int, dict[str, Cell]] = {}
    keys: dict[str, Cell] = {}
    for number, line in enumerate(_lines(text), 1):
        if line.strip():
            refuse_past(path, line.count('":'), MAX_COLUMNS, "columns")
            try:
                items = json.loads(line).items()
            except (ValueError, AttributeError, RecursionError) as error:
                raise ComparelearnError(
                    f"Row {number} of {path} is not a JSON object. Each line must hold one object "
                    "and nothing else: no comma after it, no comment, no brackets around them all."
                ) from error
            records[number] = {normalised(key): as_cell(value) for key, value in items}
            if len(records[number]) < len(items):
                raise ComparelearnError(f"Row {number} of {path} has two keys with one name.")
            keys |= records[number]
            refuse_past(path, len(keys), MAX_COLUMNS, "columns")
            refuse_past(path, len(keys) * filled, MAX_CELLS, "cells")
    header: Row = 0, [*keys]
    body = ((number, [record.get(key, "") for key in keys]) for number, record in records.items())
    yield Candidate(itertools.chain([header], body), filled)


def _parquet(path: Path) -> Iterator[Candidate]:
    import pyarrow.parquet

    def cells(column: Any) -> Iterator[Cell]:
        # Parquet stores a repeated text once. Sharing it in memory too keeps the size bounded.
        for chunk in column.chunks:
            if pyarrow.types.is_dictionary(chunk.type):
                words = [*map(as_cell, chunk.dictionary.to_pylist())]
                yield from ("" if code is None else words[code] for code in chunk.indices.tolist())
            else:
                yield from map(as_cell, chunk.to_pylist())

    try:
        with path.open("rb") as stream:
            header = pyarrow.parquet.read_metadata(stream)
            refuse_past(path, header.num_rows, MAX_ROWS, "rows")
            refuse_past(path, header.num_columns, MAX_COLUMNS, "columns")
            refuse_past(path, header.num_rows * header.num_columns, MAX_CELLS, "cells")
            groups = map(header.row_group, range(header.num_row_groups))
            refuse_past(path, sum(g.total_byte_size for g in groups), MAX_BYTES, "bytes unpacked")
            names = header.schema.names
            table = pyarrow.parquet.ParquetFile(stream, read_dictionary=names).read()
        body = map(list, zip(*[list(cells(column)) for column in table.columns], strict=True))
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise ComparelearnError(f"{path} is not a readable Parquet file: {error}") from error
    yield Candidate(enumerate(itertools.chain([table.column_names], body)), header.num_rows)


def _workbook(path: Path) -> Iterator[Candidate]:
    content = io.BytesIO(path.read_bytes())
    with _workbook_errors(path):
        with zipfile.ZipFile(content) as archive:
            size = sum(p.file_size for p in archive.infolist() if "/media/" not in p.filename)
        refuse_past(path, size, MAX_BYTES, "bytes unpacked")
        import openpyxl

        # Its warnings are about styles and extensions, which matter only when saving.
        warnings.filterwarnings("ignore", module="openpyxl")
        book = openpyxl.load_workbook(content, read_only=True, data_only=True, keep_links=False)
    return (Candidate(_worksheet_rows(path, sheet)) for sheet in book.worksheets)


def _worksheet_rows(path: Path, sheet: Any) -> Iterator[Row]:
    # The stated size needs no parsing. Formatting whole columns can make it Excel's maximum,
    # whatever the sheet holds; then the rows are counted as they are read.
    if MAX_ROWS + 1 < (sheet.max_row or 0) < _EXCEL_ROWS:
        raise ComparelearnError(
            f"The worksheet {sheet.title!r} of {path} ends at row {sheet.max_row:,}, past the "
            f"limit of {MAX_ROWS:,} rows. Use a part of it, or delete the empty rows at its end."
        )
    sheet.reset_dimensions()  # Some programs state too small a size, which would cut rows off.
    with _workbook_errors(path):
        for number, row in enumerate(sheet.iter_rows(), 1):
            if number > _EXCEL_ROWS:
                raise ValueError("it has more rows than a worksheet can hold")
            yield number, [*map(_workbook_cell, row)]


def _workbook_cell(cell: Any) -> Cell:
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


_READERS: dict[str, Callable[[Path], Iterator[Candidate]]] = {
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".parquet": _parquet,
    ".xlsx": _workbook,
    ".xlsm": _workbook,
}
