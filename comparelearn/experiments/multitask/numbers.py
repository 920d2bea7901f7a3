"""Read a column of numbers with the config's decimal mark."""

import contextlib
import math
import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from comparelearn.arrays import Floats
from comparelearn.inputs.tables.cells import Cell

DecimalMark: TypeAlias = Literal["point", "comma"]

_UNKNOWN = frozenset(["", "-", "?", "na", "n/a", "#n/a", "nan", "none", "null"])
# Dashes and full-width forms. NFKC would also turn 10² into 102.
_TO_ASCII = str.maketrans(dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}", "-")) | {
    0xFEE0 + code: chr(code) for code in range(0x21, 0x7F)
}
_NUMBER_WITH_UNIT = re.compile(r"([+-]?) ?([$€£¥₹]?) ?(.*[\d.,]) ?([a-zµ°º%$€£¥₹]*)")
_SEPARATORS = " '_\N{RIGHT SINGLE QUOTATION MARK}"
_THOUSANDS = {
    mark: re.compile(rf"^[+-]?(?!0)\d{{1,3}}([{separators}]\d{{3}})+(?!\d)")
    for mark, separators in (
        (None, _SEPARATORS),
        ("point", _SEPARATORS + ","),
        ("comma", _SEPARATORS + "."),
    )
}
_MAX_MAGNITUDE = 1e15
"""Squares of differences must fit single precision."""


class NumberError(ValueError):
    """A cell cannot be read. `row` is its index, and the message completes "..., which"."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


def read_numbers(cells: Sequence[Cell], decimal: DecimalMark | None = None) -> Floats:
    """Return one number for each cell, or NaN where it is unknown.

    A unit, such as kg or $, must be the same in all cells. Without `decimal` the mark is the point,
    and a column is refused if it has a comma, or if its points could all separate thousands.
    """
    numbers = np.full(len(cells), math.nan)
    column_unit = None
    for row, cell in enumerate(cells):
        if is_unknown(cell):
            continue
        unit = _split_unit(cell)[1]
        if (number := _parse(cell, decimal)) is None:
            raise NumberError(row, _why_unreadable(cell, decimal))
        # A missing unit also differs, or 5k beside 900 and 30% beside 0.5 would be misread.
        if column_unit not in (None, unit):
            raise NumberError(
                row, f"has another unit than the cells above ({column_unit or 'none'})"
            )
        if not abs(number) < _MAX_MAGNITUDE:
            raise NumberError(row, f"is beyond the limit of {_MAX_MAGNITUDE:.0e}")
        numbers[row], column_unit = number, unit
    if decimal is None and all(is_unknown(c) or _parse(c, "comma") is not None for c in cells):
        for row, cell in enumerate(cells):
            if is_ambiguous(cell):
                raise NumberError(row, _why_unreadable(cell, decimal))
    return numbers


def is_unknown(cell: Cell) -> bool:
    return _tidy(cell) in _UNKNOWN


def is_number(cell: Cell) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return bool(_meanings(cell))


def is_ambiguous(cell: Cell) -> bool:
    """Whether the cell's value depends on the decimal mark, as that of 1.234 does."""
    return len(_meanings(cell)) > 1


def _meanings(cell: Cell) -> list[float]:
    values = {_parse(cell, "point"), _parse(cell, "comma")}
    return sorted((value for value in values if value is not None), key=abs)


def _why_unreadable(cell: Cell, decimal: DecimalMark | None) -> str:
    if not (meanings := _meanings(cell)):
        return "is not a plain number"
    if decimal:
        return f"does not fit decimal={decimal}"
    if len(meanings) > 1:
        return f"may mean {meanings[0]:g} or {meanings[1]:g}: add decimal=point or decimal=comma"
    mark = "comma" if _parse(cell, "point") is None else "point"
    return f"can be read only if you add decimal={mark}"


def _parse(cell: Cell, decimal: DecimalMark | None) -> float | None:
    if not isinstance(cell, str):
        return float(cell)
    text = _THOUSANDS[decimal].sub(lambda m: re.sub(r"[^\d+-]", "", m[0]), _split_unit(cell)[0])
    if decimal == "comma":
        text = text.translate(str.maketrans(",.", ".,"))
    with contextlib.suppress(ValueError):
        return None if "_" in text else float(text)  # `float` would read the code 1_2 as 12.
    return None


def _split_unit(cell: Cell) -> tuple[str, str]:
    """-> the number's text, and its unit. A degree sign is optional, so it counts as no unit."""
    if not (match := _NUMBER_WITH_UNIT.fullmatch(_tidy(cell))):
        return "", ""
    sign, currency, number, unit = match.groups()
    return sign + number, (currency + unit).strip("°º")


def _tidy(cell: Cell) -> str:
    """Remove invisible padding and a spreadsheet's leading apostrophe, and use ASCII forms."""
    text = str(cell).strip("\0\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}")
    return " ".join(text.split()).translate(_TO_ASCII).lower().removeprefix("'")
