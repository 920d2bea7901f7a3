"""Write CSV whose names stay text in a spreadsheet, and whose paths can be read back."""

import csv
import io
import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote_to_bytes

_ESCAPE = "'"
_URI = "file://"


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


def path_cell(path: str) -> str:
    """A path that a text file would not keep, such as one that is not UTF-8, becomes a URI."""
    return path if path.isprintable() and path == path.strip() else Path(path).as_uri()


def cell_path(cell: str) -> str:
    if not cell.startswith(_URI):
        return cell
    path = os.fsdecode(unquote_to_bytes(cell.removeprefix(_URI)))
    return path[1:] if os.path.splitdrive(path[1:])[0] else path  # As in file:///C:/a.jpg.
