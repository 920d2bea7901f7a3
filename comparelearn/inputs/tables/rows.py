"""What the reader of each file format gives: rows, among which the header is still to be found."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.cells import Cell

Row: TypeAlias = tuple[int, list[Cell]]
"""The row's number as an editor shows it, and its cells, without surrounding spaces."""


class Candidate(NamedTuple):
    """Rows that may hold the table: the file split by one delimiter, or one worksheet."""

    rows: Iterable[Row]
    filled_rows: int = 0
    """The number of non-empty lines below the first, or 0 if only parsing can tell."""


class StrayQuoteError(ComparelearnError):
    """A row's quotation marks do not pair up. This is ignored until the header is found."""
