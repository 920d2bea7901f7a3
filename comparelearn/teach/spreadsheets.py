"""Write CSV whose names stay text in a spreadsheet."""

import csv
import io
from collections.abc import Iterable

_ESCAPE = "'"


def csv_record(cells: Iterable[object]) -> str:
    """One record, without its line ending."""
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def as_text(name: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula, or read as a value.

    Any digit may make a date, as in `sept2`.
    """
    is_plain = name[:1].isalpha() and not any(map(str.isdigit, name))
    return name if not name or (is_plain and name not in ("true", "false")) else _ESCAPE + name


def from_text(cell: str) -> str:
    return cell.removeprefix(_ESCAPE)
