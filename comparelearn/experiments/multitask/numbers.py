"""Read a column of numbers as people and spreadsheets write them, without guessing."""

import math
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from comparelearn.arrays import Floats

DecimalMark: TypeAlias = Literal["point", "comma"]

_UNKNOWN = frozenset(["", "-", "?", "na", "n/a", "#n/a", "nan", "none", "null"])
_SIGNS = str.maketrans(dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}", "-"))
_GROUPING = " '_\N{RIGHT SINGLE QUOTATION MARK}"
_CELL = re.compile(
    rf"(?P<sign>[+-]?) ?(?P<before>[$€£¥₹]?) ?(?P<late_sign>[+-]?)"
    rf"(?P<digits>[.,]?\d(?:[\d.,{_GROUPING}]*\d)?[.,]?)(?P<exponent>e[+-]?\d+)?"
    rf" ?(?P<after>[a-zµ°º%$€£¥₹]*)"
)
_FORMS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:[{other}{_GROUPING}]\d{{3}})+)(?:[{own}](\d*))?")
    for mark, own, other in (("point", ".", ","), ("comma", ",", "."))
}
_LARGEST = 1e15
"""Squares of differences must fit single precision."""


class NumberError(ValueError):
    """`row` is the index of the cell at fault, and the message follows a quotation of it."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


class _Reading(NamedTuple):
    values: dict[str, float]
    """Under each decimal mark that the cell allows."""
    unit: str


def is_unknown(cell: str) -> bool:
    return _plain(cell) in _UNKNOWN


def is_number(cell: str) -> bool:
    return _read(cell) is not None


def read_numbers(cells: Sequence[str], decimal: DecimalMark | None = None) -> Floats:
    """-> (cells,), with NaN where unknown. A unit, such as kg or $, must be the same throughout.

    The decimal mark is the one that suits every cell.
    """
    readings: dict[int, _Reading] = {}
    marks: list[str] = [decimal] if decimal else list(_FORMS)
    unit: str | None = None
    for row, cell in enumerate(cells):
        if is_unknown(cell):
            continue
        if (reading := _read(cell)) is None:
            raise NumberError(row, "is not a plain number")
        if not reading.values.keys() & marks:
            raise NumberError(row, f"does not use the column's decimal {marks[0]}")
        # A missing unit counts as another, or 5k beside 900 and 30% beside 0.5 would be misread.
        if unit not in (None, reading.unit):
            raise NumberError(row, f"has another unit than the cells above ({unit or 'none'})")
        unit = reading.unit
        if not all(abs(value) < _LARGEST for value in reading.values.values()):
            raise NumberError(row, f"is beyond the limit of {_LARGEST:.0e}")
        marks = [mark for mark in marks if mark in reading.values]
        readings[row] = reading
    if len(marks) > 1:
        _refuse_if_ambiguous(cells, readings)
    numbers = np.full(len(cells), math.nan)
    numbers[list(readings)] = [reading.values[marks[0]] for reading in readings.values()]
    return numbers


def _refuse_if_ambiguous(cells: Sequence[str], readings: dict[int, _Reading]) -> None:
    """1.234 is taken at its word, unless the likes of 950 beside it suggest thousands."""
    unclear = [row for row, each in readings.items() if len(set(each.values.values())) > 1]
    has_hundreds = any(
        abs(readings[row].values["point"]) >= 100 for row in readings.keys() - unclear
    )
    for row in unclear:
        if "," in cells[row] or has_hundreds:
            one, other = sorted(readings[row].values.values(), key=abs)
            raise NumberError(
                row, f"may mean {one:g} or {other:g}: add decimal=point or decimal=comma"
            )


def _plain(cell: str) -> str:
    spaced = " ".join(cell.strip("\0\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}").split())
    return spaced.translate(_SIGNS).lower().removeprefix("'")


def _read(cell: str) -> _Reading | None:
    match = _CELL.fullmatch(_plain(cell))
    if not match or (match["sign"] and match["late_sign"]):
        return None
    values = {}
    for mark, form in _FORMS.items():
        if parts := form.fullmatch(match["digits"]):
            whole = re.sub(r"\D", "", parts[1])
            sign = match["sign"] or match["late_sign"]
            values[mark] = float(f"{sign}0{whole}.{parts[2] or 0}{match['exponent'] or ''}")
    unit = (match["before"] + match["after"]).strip("°º")
    return _Reading(values, unit) if values else None
