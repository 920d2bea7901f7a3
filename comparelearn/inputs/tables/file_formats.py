"""Read the rows of a labels file in each format. Limits are checked before the slow parsing."""

import csv
import functools
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables import label_studio
from comparelearn.inputs.tables.cells import Cell, as_cell
from comparelearn.inputs.tables.limits import (
    MAX_BYTES,
    MAX_CELLS,
    MAX_COLUMNS,
    MAX_ROWS,
    refuse_past,
)
from comparelearn.inputs.tables.other_formats import refuse_known_json
from comparelearn.inputs.tables.rows import Candidate, Row, StrayQuoteError
from comparelearn.inputs.tables.workbooks import visible_worksheets
from comparelearn.logic import normalise
from comparelearn.utils.text_files import read_text

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_FILLED_LINE = re.compile(r'[^\s,;|"][^\r\n]*')


def candidates(path: Path) -> Iterator[Candidate]:
    if path.suffix.lower() in (".xls", ".xlsb", ".ods", ".numbers"):
        raise ComparelearnError(f"Cannot read {path} in this format. Save it as .xlsx or as CSV.")
    return _READERS.get(path.suffix.lower(), _delimited)(path)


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


def read_json(path: Path) -> Any:
    """Parse a .json file. Returns None if it holds one value after another, as JSON Lines does."""

    def without_outline(record: dict[str, Any]) -> dict[str, Any]:
        if "category_id" in record:  # COCO's outlines are most of a file, and of its memory.
            record.pop("segmentation", None)
        return record

    text = read_text(path)
    refuse_past(path, text.count("{") + text.count("["), MAX_CELLS, "objects and lists")
    try:
        return json.loads(text, object_hook=without_outline)
    except (ValueError, RecursionError) as error:
        if str(error).startswith("Extra data"):
            return None
        raise ComparelearnError(f"{path} is not valid JSON: {error}.") from error


def json_records(path: Path, document: Any) -> Iterator[Candidate]:
    """Read what `read_json` has returned as a table."""
    if document is None:
        return _json_lines(path)
    refuse_known_json(path, document)
    if not isinstance(document, list) or not all(isinstance(each, dict) for each in document):
        raise ComparelearnError(
            f"{path} is neither in COCO's format, nor a list with an object for each image."
        )
    refuse_past(path, len(document), MAX_ROWS, "rows")
    return _records(path, enumerate(document, 1), len(document))


def _json_lines(path: Path) -> Iterator[Candidate]:
    def parsed(number: int, line: str) -> tuple[int, dict[str, Any]]:
        refuse_past(path, line.count('":'), MAX_COLUMNS, "columns")
        try:
            record = {**json.loads(line)}
        except (ValueError, TypeError, RecursionError) as error:
            raise ComparelearnError(
                f"Row {number} of {path} is not a JSON object. Each line must hold one object "
                "and nothing else: no comma after it, no comment, no brackets around them all."
            ) from error
        if number == 1:
            refuse_known_json(path, record)
        return number, record

    text = read_text(path)
    refuse_past(path, filled := _filled_lines(text), MAX_ROWS, "rows")
    lines = (parsed(n, line) for n, line in enumerate(_lines(text), 1) if line.strip())
    return _records(path, lines, filled)


def _records(
    path: Path, objects: Iterable[tuple[int, dict[str, Any]]], count: int
) -> Iterator[Candidate]:
    """Make a table with a column for every key of `count` numbered objects."""
    normalised = functools.cache(normalise)
    records: list[tuple[int, dict[str, Cell]]] = []
    keys: dict[str, Cell] = {}
    for number, each in objects:
        for record in label_studio.flattened(each):
            cells = {normalised(key): as_cell(value) for key, value in record.items()}
            if len(cells) < len(record):
                raise ComparelearnError(f"Row {number} of {path} has two keys with one name.")
            records.append((number, cells))
            keys |= cells
            refuse_past(path, len(keys), MAX_COLUMNS, "columns")
            refuse_past(path, len(keys) * count, MAX_CELLS, "cells")
    header: Row = 0, [*keys]
    body = ((number, [cells.get(key, "") for key in keys]) for number, cells in records)
    yield Candidate(itertools.chain([header], body), count)


def _parquet(path: Path) -> Iterator[Candidate]:
    import pyarrow.parquet

    written = 0

    def counted(cell: Cell) -> Cell:
        """A list becomes text, in which nothing is shared."""
        nonlocal written
        refuse_past(path, written := written + len(str(cell)), MAX_BYTES, "bytes unpacked")
        return cell

    def cells(column: Any) -> Iterator[Cell]:
        # Parquet stores a repeated text once. Sharing it in memory too keeps the size bounded.
        for chunk in column.chunks:
            if pyarrow.types.is_dictionary(chunk.type):
                words = [*map(as_cell, chunk.dictionary.to_pylist())]
                yield from ("" if code is None else words[code] for code in chunk.indices.tolist())
            elif pyarrow.types.is_nested(chunk.type):
                yield from map(counted, (as_cell(value.as_py()) for value in chunk))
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
            names = [header.schema.column(n).path for n in range(header.num_columns)]
            table = pyarrow.parquet.ParquetFile(stream, read_dictionary=names).read()
        body = map(list, zip(*[list(cells(column)) for column in table.columns], strict=True))
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise ComparelearnError(f"{path} is not a readable Parquet file: {error}") from error
    yield Candidate(enumerate(itertools.chain([table.column_names], body)), header.num_rows)


_READERS: dict[str, Callable[[Path], Iterator[Candidate]]] = {
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".parquet": _parquet,
    ".xlsx": visible_worksheets,
    ".xlsm": visible_worksheets,
}
