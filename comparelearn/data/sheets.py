"""Read the cells of a labels file, as text, from the formats in which people keep them."""

import csv
import io
import itertools
import json
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from comparelearn.data.text import read_text
from comparelearn.errors import ComparelearnError
from comparelearn.logic import normalise

MAX_ROWS = 200_000
MAX_BYTES = 100_000_000
FILE_COLUMNS = ("file", "file_name", "filename", "path", "file_path", "filepath", "image")

_HEADER_WITHIN = 50
_Row: TypeAlias = tuple[int, list[str]]
"""The row's number, as its user would count, and its cells."""


@dataclass(frozen=True)
class Sheet:
    numbers: list[int]
    files: list[str]
    columns: dict[str, list[str]]
    """Normalised heading -> stripped cells."""


def read_sheet(path: Path) -> Sheet:
    if path.stat().st_size > MAX_BYTES:
        raise ComparelearnError(f"{path} is past the limit of {MAX_BYTES // 10**6} MB for labels.")
    reader = _READERS.get(path.suffix.lower(), _delimited)
    for candidate in reader(path):
        rows = iter(candidate)
        for _, cells in itertools.islice(rows, _HEADER_WITHIN):
            headings = [normalise(cell) for cell in cells]
            if len(cells) > 1 and _file_column(headings) is not None:
                return _to_sheet(path, headings, rows)
    raise ComparelearnError(
        f"{path} has no header with a column named 'file' and at least one attribute beside it."
    )


def _file_column(headings: list[str]) -> int | None:
    keys = [heading.replace(" ", "_").replace("-", "_") for heading in headings]
    return next((keys.index(name) for name in FILE_COLUMNS if name in keys), None)


def _to_sheet(path: Path, headings: list[str], rows: Iterator[_Row]) -> Sheet:
    named = [heading for heading in headings if heading]
    if repeated := [heading for heading in named if named.count(heading) > 1]:
        raise ComparelearnError(f"{path} has two columns named {repeated[0]!r}. Rename one.")
    file_column = _file_column(headings) or 0
    last_column = headings.index(named[-1])
    sheet = Sheet([], [], {name: [] for name in named if name != headings[file_column]})
    for number, raw in rows:
        cells = [cell.strip() for cell in raw] + [""] * (len(headings) - len(raw))
        repeats_header = normalise(cells[file_column]) == headings[file_column]
        if not any(cells) or repeats_header:
            continue
        if any(cells[last_column + 1 :]):
            raise ComparelearnError(f"Row {number} of {path} has more cells than the header.")
        if not cells[file_column]:
            raise ComparelearnError(f"Row {number} of {path} has labels, but names no file.")
        _refuse_past_limit(path, len(sheet.files) + 1)
        sheet.numbers.append(number)
        sheet.files.append(cells[file_column])
        for heading, cell in zip(headings, cells, strict=False):
            if heading in sheet.columns:
                sheet.columns[heading].append(cell)
    if not sheet.files:
        raise ComparelearnError(f"{path} has a header, but no rows.")
    return sheet


def _refuse_past_limit(path: Path, rows: int) -> None:
    if rows > MAX_ROWS:
        raise ComparelearnError(f"{path} is past the limit of {MAX_ROWS:,} rows. Use a sample.")


def _as_text(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    # A column of whole numbers with a gap in it is saved as floats.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _delimited(path: Path) -> Iterator[Iterable[_Row]]:
    """One reading for each delimiter. The right one is that which shows a header."""
    lines = io.StringIO(read_text(path), newline=None)

    def rows(delimiter: str) -> Iterator[_Row]:
        lines.seek(0)
        # Strictly, or a quotation mark that is never closed would swallow the rows after it.
        trimmed = (line.rstrip(" \n") + "\n" for line in lines)
        reader = csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=True)
        found_header, start = False, 1
        while True:
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                if found_header:
                    problem = f"Row {start} of {path} has a stray quotation mark: {error}."
                    raise ComparelearnError(problem) from error
                cells = []
            found_header = found_header or _file_column([*map(normalise, cells)]) is not None
            yield start, cells
            start = reader.line_num + 1

    return map(rows, ",;\t|")


def _json_lines(path: Path) -> Iterator[Iterable[_Row]]:
    records: dict[int, dict[str, str]] = {}
    for number, line in enumerate(io.StringIO(read_text(path), newline=None), 1):
        if line.strip():
            _refuse_past_limit(path, len(records) + 1)
            try:
                items = json.loads(line).items()
            except (ValueError, AttributeError, RecursionError) as error:
                raise ComparelearnError(f"Row {number} of {path} is not a JSON object.") from error
            records[number] = {normalise(key): _as_text(value) for key, value in items}
    keys = list(dict.fromkeys(key for record in records.values() for key in record))
    body = ((number, [record.get(key, "") for key in keys]) for number, record in records.items())
    yield itertools.chain([(0, keys)], body)


def _parquet(path: Path) -> Iterator[Iterable[_Row]]:
    import pyarrow.parquet

    try:
        with path.open("rb") as stream, pyarrow.parquet.ParquetFile(stream) as file:
            _refuse_past_limit(path, file.metadata.num_rows)
            columns = file.read().to_pydict()
    except pyarrow.ArrowException as error:
        raise ComparelearnError(f"{path} is not a readable Parquet file: {error}") from error
    body = ([*map(_as_text, row)] for row in zip(*columns.values(), strict=True))
    yield enumerate(itertools.chain([list(columns)], body))


def _workbook(path: Path) -> Iterator[Iterable[_Row]]:
    """One reading for each worksheet."""
    import openpyxl

    def shown(cell: Any) -> str:
        zeros = cell.number_format or ""
        padded = isinstance(cell.value, int) and set(zeros) == {"0"}
        return _as_text(cell.value).zfill(len(zeros) if padded else 0)

    try:
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise ComparelearnError(f"{path} is not a readable .xlsx workbook: {error}") from error
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs write wrong ones, which would cut rows off.
        yield enumerate(([*map(shown, row)] for row in sheet.iter_rows()), 1)


_READERS: dict[str, Callable[[Path], Iterator[Iterable[_Row]]]] = {
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".parquet": _parquet,
    ".xlsx": _workbook,
    ".xlsm": _workbook,
}
