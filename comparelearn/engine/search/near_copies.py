"""Recognise near-copies: the same picture resized, saved again, brightened or slightly cropped.

Embeddings alone cannot do it. A smaller copy often lies further from its original than another
photograph of the same kind does. So small versions of the pictures are compared.
"""

import contextlib
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from comparelearn.arrays import Floats, unit_rows
from comparelearn.errors import UnreadableImageError
from comparelearn.inputs.images.decode import decode

_KEPT_SIDE, _DETAIL_SIDE, _LAYOUT_SIDE = 64, 32, 8
_CANDIDATES = 3
_LEAST_COSINE, _LEAST_LAYOUT = 0.75, 0.8
"""Pictures whose embeddings or layouts differ more are not compared in detail."""
_SAME_DETAIL = 0.965
_SAME_EMBEDDING = 0.98
"""The cosine that decides for an image without a readable file."""
_MOST_CROP = 0.1
"""The share that a near-copy may have lost at each edge."""
_CROP_STEPS = (0.04, 0.02, 0.02, 0.01, 0.005)


class Likeness(NamedTuple):
    """What an image is compared by."""

    embedding: Floats
    picture: Image.Image | None

    @classmethod
    def of(cls, embedding: Floats, paths: Sequence[str]) -> "Likeness":
        for path in paths:
            with contextlib.suppress(UnreadableImageError):
                picture = decode(Path(path), shrink=True, least_side=4 * _KEPT_SIDE)
                return cls(unit_rows(embedding), picture.resize((_KEPT_SIDE, _KEPT_SIDE)))
        return cls(unit_rows(embedding), None)


class Originals:
    """Some images, of which none is a near-copy of an earlier one."""

    def __init__(self, most: int, width: int) -> None:
        self._pictures: list[Image.Image | None] = []
        self._embeddings = np.empty((most, width), np.float32)
        self._layouts = np.zeros((most, 3 * _LAYOUT_SIDE**2), np.float32)

    def add(self, image: Likeness) -> bool:
        """Add an image and return True, unless it is a near-copy."""
        count = len(self._pictures)
        cosines = self._embeddings[:count] @ image.embedding
        for other in np.flatnonzero(cosines >= _SAME_EMBEDDING):
            if image.picture is None or self._pictures[other] is None:
                return False
        self._layouts[count] = 0
        if image.picture is not None:
            self._layouts[count] = _standardised(_pixels(image.picture, _LAYOUT_SIDE))
            alike = self._layouts[:count] @ self._layouts[count] * (cosines >= _LEAST_COSINE)
            near = np.flatnonzero(alike >= _LEAST_LAYOUT)
            for other in near[np.argsort(-alike[near])[:_CANDIDATES]]:
                if _show_the_same(image.picture, self._pictures[other]):
                    return False
        self._embeddings[count] = image.embedding
        self._pictures.append(image.picture)
        return True


def _show_the_same(first: Image.Image, second: Image.Image | None) -> bool:
    pairs = [(first, second), (second, first)] if second else []
    return any(_best_match(whole, part) >= _SAME_DETAIL for whole, part in pairs)


def _best_match(whole: Image.Image, part: Image.Image) -> float:
    """The highest correlation of `part` with a crop of `whole`, found one edge at a time."""
    crop = [0.0] * 4
    wanted = _details(part, crop)
    best = float(_details(whole, crop) @ wanted)
    for step, edge, sign in itertools.product(_CROP_STEPS, range(4), (1, -1)):
        if best >= _SAME_DETAIL:
            break
        tried = [*crop[:edge], crop[edge] + sign * step, *crop[edge + 1 :]]
        if 0 <= tried[edge] <= _MOST_CROP and (match := _details(whole, tried) @ wanted) > best:
            best, crop = float(match), tried
    return best


def _details(picture: Image.Image, crop: Sequence[float]) -> Floats:
    """The differences between neighbouring pixels. Many pictures share their broad layout."""
    left, top, right, bottom = (share * _KEPT_SIDE for share in crop)
    box = left, top, _KEPT_SIDE - right, _KEPT_SIDE - bottom
    pixels = _pixels(picture, _DETAIL_SIDE, box)
    return _standardised(np.concatenate([np.diff(pixels, axis=axis).ravel() for axis in (0, 1)]))


def _pixels(
    picture: Image.Image, side: int, box: tuple[float, float, float, float] | None = None
) -> Floats:
    return np.asarray(picture.resize((side, side), Image.Resampling.BILINEAR, box), np.float32)


def _standardised(values: Floats) -> Floats:
    return unit_rows(values.ravel() - values.mean())
