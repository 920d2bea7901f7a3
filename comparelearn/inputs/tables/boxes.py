"""The boxes of a labels file, which stay with the cells that they label."""

import contextlib
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from comparelearn.errors import UnreadableImageError
from comparelearn.logic import normalise
from comparelearn.utils.boxes import Box, clipped

Layout: TypeAlias = Literal["corners", "corner and size", "centre and size", "centre and radii"]


class GivenBox(NamedTuple):
    corners: Box
    in_pixels: bool
    """Of an image whose size the file does not state. Otherwise they are fractions."""

    def area(self) -> float:
        left, top, right, bottom = self.corners
        return (right - left) * (bottom - top)


class Boxed(str):
    """A cell that labels only some parts of its image."""

    boxes: Sequence[GivenBox]

    def __new__(cls, text: str, boxes: Sequence[GivenBox] = ()) -> "Boxed":
        cell = super().__new__(cls, text)
        cell.boxes = boxes
        return cell


def boxes_of(cell: object) -> Sequence[GivenBox]:
    return cell.boxes if isinstance(cell, Boxed) else ()


def read_box(numbers: Any, layout: Layout, size: Sequence[Any] = ()) -> list[GivenBox]:
    """The box, or nothing unless these are four numbers. The label holds without it.

    Args:
        size: The image's width and height in the same unit, if the file states them.
    """
    if len(values := as_numbers(numbers)) != 4:
        return []
    start, end = np.array(values[:2]), np.array(values[2:])
    if layout == "centre and radii":
        start, end = start - end, start + end
    elif layout != "corners":
        start = start - end / 2 * (layout == "centre and size")
        end = start + end
    is_stated = len(sides := as_numbers(size)) == 2 and min(sides) > 0
    in_pixels = max(values) > 1
    left, top, right, bottom = (
        np.ravel([start, end]) / (2 * sides if is_stated and in_pixels else 1)
    ).tolist()
    return [GivenBox((left, top, right, bottom), in_pixels and not is_stated)]


def box_around(points: Iterable[Any], size: Sequence[Any] = ()) -> list[GivenBox]:
    """As `read_box`, for an outline whose numbers are x and y in turns."""
    if len(values := as_numbers(points)) < 4 or len(values) % 2:
        return []
    across, down = values[::2], values[1::2]
    return read_box([min(across), min(down), max(across), max(down)], "corners", size)


def as_fractions(boxes: Sequence[GivenBox], path: str) -> tuple[Box, ...]:
    """Those that lie on the image. Its file is read only for boxes in pixels."""
    from comparelearn.inputs.images.decode import upright_size  # Slow to import.

    size = math.inf, math.inf  # An imported embedding has no file, and no regions either.
    if any(each.in_pixels for each in boxes):
        with contextlib.suppress(UnreadableImageError):
            size = upright_size(Path(path))
    scaled = (np.divide(each.corners, size * 2 if each.in_pixels else 1) for each in boxes)
    return tuple(sorted({box for each in scaled if (box := clipped(each.tolist()))}))


def as_numbers(given: Iterable[Any]) -> list[float]:
    """Empty unless all are numbers."""
    try:
        values = [float(normalise(str(each)).replace(",", ".")) for each in given]
    except (TypeError, ValueError):
        return []
    return values if all(abs(each) < 1e12 for each in values) else []
