"""Boxes on a picture: check them, write them as text, and match them with an image's regions."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from comparelearn.arrays import Floats, Ints
from comparelearn.errors import ComparelearnError

Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the upright image."""

_DIGITS = 4
_LEAST_SHARE = 0.003
"""Of a region that misses the boxes, beside 1 for the one that fits them best."""


def as_box(given: Any) -> Box:
    """Check four numbers, or text that lists them."""
    try:
        parts = re.split(r"[,\s]+", given.strip("()[] ")) if isinstance(given, str) else given
        left, top, right, bottom = (round(float(each), _DIGITS) for each in parts)
    except (TypeError, ValueError):
        raise ComparelearnError(
            "A box is four numbers for left, top, right and bottom, as in 0.1,0.2,0.4,0.5, and "
            f"not {given!r}."
        ) from None
    if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
        raise ComparelearnError(
            f"The box {given!r} must be fractions of the image, from 0 to 1, with left below right "
            "and top below bottom."
        )
    return left, top, right, bottom


def clipped(corners: Sequence[float]) -> Box | None:
    """The part that lies on the image, if any."""
    left, top, right, bottom = np.clip(corners, 0, 1).round(_DIGITS).tolist()
    return (left, top, right, bottom) if left < right and top < bottom else None


def to_text(boxes: Iterable[Box]) -> str:
    """With spaces, which no spreadsheet takes for part of a number."""
    return "; ".join(" ".join(f"{each:g}" for each in box) for box in boxes)


def from_text(text: str) -> tuple[Box, ...]:
    return tuple(as_box(each) for each in text.split(";") if each.strip())


def region_shares(regions: Ints, boxes: Sequence[Box]) -> Floats:
    """(regions, 4) in 255ths -> (regions,): how well each fits a box, and about 1 for the best."""
    own, given = regions[:, np.newaxis] / 255, np.array(boxes)
    sides = np.minimum(own[..., 2:], given[:, 2:]) - np.maximum(own[..., :2], given[:, :2])
    common = sides.clip(0).prod(axis=-1)
    areas = sum((each[..., 2:] - each[..., :2]).prod(axis=-1) for each in (own, given))
    overlaps = (common / (areas - common)).max(axis=1)
    return np.asarray((overlaps / (overlaps.max() + 1e-12)) ** 2 + _LEAST_SHARE)
