"""The rows of a labels file in each format. Sizes are checked before the slow work of parsing."""

import csv
import functools
import io
import itertools
import json
import math
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from comparelearn.errors import ComparelearnError
from comparelearn.logic import normalise
from comparelearn.text_files import read_text

MAX_BYTES = 100_000_000
"""Of the file, and of what it unpacks to."""
MAX_ROWS = 200_000
MAX_COLUMNS = 16_384
"""Excel's own, as it sometimes saves every one of them."""
MAX_CELLS = 5_000_000

_EXCEL_ROWS = 1_048_576
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_FILLED_LINE = re.compile(r'[^\s,;|"][^\r\n]*')

Row: TypeAlias = tuple[int, list[str]]
"""The row's number, as its user would count, and its cells."""


class Reading(NamedTuple):
    """One way to see rows in a file: under one delimiter, or on one worksheet."""

    rows: Iterable[Row]
    filled: int
    """At least as many as there are rows with anything in them, below the first."""


class StrayQuoteError(ComparelearnError):
    """It matters only under the right delimiter, and below the header."""


def readings(path: Path) -> Iterator[Reading]:
    refuse_past(path, path.stat().st_size, MAX_BYTES, "bytes")
    if path.suffix.lower() in (".xls", ".xlsb", ".ods", ".numbers"):
        raise ComparelearnError(f"Cannot read {path} in this format. Save it as .xlsx or as CSV.")
    return _READERS.get(path.suffix.lower(), _delimited)(path)


def refuse_past(path: Path | str, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise ComparelearnError(f"{path} is past the limit of {limit:,} {unit}. Use a part of it.")


def as_text(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    # A column of whole numbers with a gap in it is saved as floats.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _filled_lines(text: str) -> int:
    return sum(1 for _ in itertools.islice(_FILLED_LINE.finditer(text), MAX_ROWS + 2))


def _lines(text: str) -> Iterator[str]:
    return (line[0].rstrip(" \r\n") + "\n" for line in _LINE.finditer(text))


def _delimited(path: Path) -> Iterator[Reading]:
    text = read_text(path)
    filled = _filled_lines(text) - 1
    return (Reading(_DelimitedRows(path, text, delimiter), filled) for delimiter in ",;\t|")


class _DelimitedRows(Iterator[Row]):
    """Not a generator, so that it can go on after a title with a stray quotation mark."""

    def __init__(self, path: Path, text: str, delimiter: str) -> None:
        def checked(line: str) -> str:
            refuse_past(path, line.count(delimiter) + 1, MAX_COLUMNS, "columns")
            return line

        self._path = path
        # Strictly, or a quotation mark that is never closed would swallow the rows after it.
        self._reader = csv.reader(
            map(checked, _lines(text)), delimiter=delimiter, skipinitialspace=True, strict=True
        )

    def __next__(self) -> Row:
        number = self._reader.line_num + 1
        try:
            return number, next(self._reader)
        except csv.Error as error:
            raise StrayQuoteError(
                f"Row {number} of {self._path} has a stray quotation mark: {error}."
            ) from error


def _json_lines(path: Path) -> Iterator[Reading]:
    text, spelled = read_text(path), functools.cache(normalise)
    refuse_past(path, filled := _filled_lines(text), MAX_ROWS, "rows")
    records: dict[int, dict[str, str]] = {}
    keys: dict[str, str] = {}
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
            records[number] = {spelled(key): as_text(value) for key, value in items}
            if len(records[number]) < len(items):
                raise ComparelearnError(f"Row {number} of {path} has two keys with one name.")
            keys |= records[number]
            refuse_past(path, len(keys), MAX_COLUMNS, "columns")
            refuse_past(path, len(keys) * filled, MAX_CELLS, "cells")
    body = ((number, [record.get(key, "") for key in keys]) for number, record in records.items())
    yield Reading(itertools.chain([(0, list(keys))], body), filled)


def _parquet(path: Path) -> Iterator[Reading]:
    import pyarrow.parquet

    def cells(column: Any) -> Iterator[str]:
        # A text that fills many rows is stored once, and must stay so in memory.
        for chunk in column.chunks:
            if pyarrow.types.is_dictionary(chunk.type):
                words = [*map(as_text, chunk.dictionary.to_pylist())]
                yield from ("" if code is None else words[code] for code in chunk.indices.tolist())
            else:
                yield from map(as_text, chunk.to_pylist())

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
    yield Reading(enumerate(itertools.chain([table.column_names], body)), header.num_rows)


def _workbook(path: Path) -> Iterator[Reading]:
    def unreadable(error: Exception) -> ComparelearnError:
        return ComparelearnError(f"{path} is not a readable .xlsx workbook: {error}")

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # Some programs write wrong ones, which would cut rows off.
        try:
            for number, row in enumerate(sheet.iter_rows(), 1):
                if number > _EXCEL_ROWS:
                    raise ValueError("it has more rows than a worksheet can hold")
                yield number, [*map(_as_shown, row)]
        except Exception as error:
            raise unreadable(error) from error

    content = io.BytesIO(path.read_bytes())
    try:
        filled = _longest_worksheet(path, content) - 1
        refuse_past(path, filled, MAX_ROWS, "rows")
        import openpyxl

        # They are about styles and extensions, which would be lost only if the book were saved.
        warnings.filterwarnings("ignore", module="openpyxl")
        book = openpyxl.load_workbook(content, read_only=True, data_only=True)
    except ComparelearnError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise unreadable(error) from error
    return (Reading(rows(sheet), filled) for sheet in book.worksheets)


def _longest_worksheet(path: Path, content: io.BytesIO) -> int:
    """Counts the rows that hold a value, a hundred times faster than parsing them would."""
    with zipfile.ZipFile(content) as archive:
        parts = [part for part in archive.infolist() if "/media/" not in part.filename]
        refuse_past(path, sum(part.file_size for part in parts), MAX_BYTES, "bytes unpacked")
        sheets = (archive.read(part) for part in parts if "/worksheets/" in part.filename)
        counts = (
            sum(b"v>" in row or b"is>" in row for row in xml.split(b"row>", _EXCEL_ROWS))
            for xml in sheets
        )
        return max(counts, default=0)


def _as_shown(cell: Any) -> str:
    if not isinstance(cell.value, int):
        return as_text(cell.value)
    zeros = cell.number_format or ""
    return as_text(cell.value).zfill(len(zeros) if set(zeros) == {"0"} else 0)


_READERS: dict[str, Callable[[Path], Iterator[Reading]]] = {
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".parquet": _parquet,
    ".xlsx": _workbook,
    ".xlsm": _workbook,
}
