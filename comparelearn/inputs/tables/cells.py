"""A table's raw cells, and the word that each one stands for as a label."""

import functools
import json
import math
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np

from comparelearn.inputs.tables.boxes import Boxed, GivenBox
from comparelearn.logic import normalise

Cell: TypeAlias = str | float | np.floating[Any] | Decimal
"""Text as the source has it, or "" if empty. A fraction that the source stores as a number stays
one, because as text its decimal point could be taken for a thousands separator."""

_SPREADSHEET_ERROR = re.compile(r"#(n/a|name\?|(div/0|value|ref|num|null|spill|calc)!)")
_STRAY_MARKS = re.compile(r"""^["'`‘“]+ ?|(?<![.,;:!?"'`’”。 ])[.,;:!?"'`’”。 ]+$""")  # noqa: RUF001
_WHOLE_NUMBER = re.compile(r"(-?\d+)(\.0+|(\.0+)?e\+00)")


class FolderName(str):
    """A cell that is a subfolder's name. No spreadsheet wrote it, so `2.0` is not read as `2`."""

    __slots__ = ()


class JoinedNames(FolderName):
    """A subfolder's name that may be several classes, as Roboflow joins them with spaces."""

    __slots__ = ()


CLASSES = "class"
"""The heading of the column that a format without headings is read into."""


class Objects(str):
    """A cell that says which classes or tags an image shows, and so that it shows no other.

    Attributes:
        shown: Their normalised names.
        unsure: Those that it may or may not show, such as VOC's difficult objects.
        absent: If not None, the only ones that it is known not to show.
        boxes: Where those that it shows are, as far as is known.
    """

    shown: frozenset[str]
    unsure: frozenset[str]
    absent: frozenset[str] | None
    boxes: dict[str, list[GivenBox]]

    def __new__(
        cls,
        shown: Iterable[str],
        unsure: Iterable[str] = (),
        boxes: Iterable[tuple[str, GivenBox]] = (),
        absent: Iterable[str] | None = None,
    ) -> "Objects":
        sure, maybe = (frozenset(map(_as_word, set(own))) - {""} for own in (shown, unsure))
        cell = super().__new__(cls, f"{sorted(sure)} or {sorted(maybe)}")
        cell.shown, cell.unsure, cell.boxes = sure, maybe, {}
        cell.absent = None if absent is None else frozenset(map(_as_word, absent))
        for name, box in boxes:
            cell.boxes.setdefault(_as_word(name), []).append(box)
        return cell

    def answer(self, name: str) -> str:
        if name in self.boxes:
            return Boxed("yes", self.boxes[name])
        is_absent = name not in self.unsure if self.absent is None else name in self.absent
        return "yes" if name in self.shown else "no" if is_absent else ""


def as_cell(value: object) -> Cell:
    """Convert a value from a format that has types, such as JSON, Parquet or a workbook."""
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return ""
        # A column of whole numbers with a gap in it is saved as floats.
        return str(int(value)) if value.is_integer() else value
    if isinstance(value, Decimal):
        return value
    if isinstance(value, list | tuple | dict | np.ndarray):
        plain = value.tolist() if isinstance(value, np.ndarray) else value
        return json.dumps(plain, ensure_ascii=False, default=str)
    return "" if value is None else str(value).strip()


def as_words(cells: Iterable[Cell]) -> list[str]:
    """Each cell's normalised word, or "" if it is empty or a spreadsheet's error.

    Among cells that say `dog`, one that says `dog.` is `dog` too, and `dog?` is unknown.
    """
    listed = list(cells)
    words = [*map(functools.lru_cache(maxsize=None, typed=True)(_as_word), listed)]
    distinct = set(words)
    slips = {
        word: "" if "?" in word.replace(bare, "", 1) else bare
        for word in distinct
        if (bare := _STRAY_MARKS.sub("", word)) != word and bare and bare in distinct
    }
    if slips and not isinstance(listed[0], FolderName):
        return [slips.get(word, word) for word in words]
    return words


def _as_word(cell: Cell) -> str:
    if isinstance(cell, FolderName):
        return normalise(cell)
    word = normalise(str(cell).strip("\0\u200b\ufeff"))
    if _SPREADSHEET_ERROR.fullmatch(word):
        return ""
    # Whole numbers that were saved as floats: 1.0 is the same label as 1.
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(word)) else word
