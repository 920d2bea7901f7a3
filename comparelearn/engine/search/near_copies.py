"""Group near-copies: the same picture resized, saved again, brightened or slightly cropped.

Embeddings alone cannot do it. A smaller copy often lies further from its original than another
photograph of the same kind does. So they only choose which pictures are compared.
"""

import contextlib
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from comparelearn.arrays import Floats, unit_rows
from comparelearn.errors import UnreadableImageError
from comparelearn.inputs.images.alignment import FINE_SIDE, agree_in_detail, line_up
from comparelearn.inputs.images.decode import decode, pixel_count
from comparelearn.utils.parallel import batched, cores, map_ahead

_KEPT_SIDE, _KEPT_PICTURES = 64, 64
_MISSES = 4
"""An image's neighbours are compared with it, nearest first, until this many in a row differ."""
_LEAST_COSINE = 0.75
_SAME_EMBEDDING = 0.999
"""The cosine that decides for an image without a readable file. Parts of one design reach .99."""


class _Seen(NamedTuple):
    path: str
    pixels: int
    small: Image.Image


class Grouping:
    """Sorts some images into groups, as far as is asked for. An image is known by its place."""

    def __init__(self, embeddings: Floats) -> None:
        self._embeddings = unit_rows(embeddings)
        self._is_grouped = np.zeros(len(embeddings), bool)
        self._seen: dict[int, _Seen | None] = {}
        self._picture = functools.lru_cache(_KEPT_PICTURES)(_for_details)

    def is_grouped(self, place: int) -> bool:
        return bool(self._is_grouped[place])

    def group_of(self, place: int, paths_of: Callable[[int], Sequence[str]]) -> list[int]:
        """The image and those of its near-copies that are in no group yet, the largest first.

        Args:
            paths_of: The files of the image at a place.
        """
        self._is_grouped[place] = True
        cosines = np.where(self._is_grouped, -1, self._embeddings @ self._embeddings[place])
        near = np.flatnonzero(cosines >= _LEAST_COSINE)
        others = near[np.argsort(-cosines[near], kind="stable")].tolist()
        group, misses = [place], 0
        for batch in batched(others, _MISSES):
            new = [each for each in (place, *batch) if each not in self._seen]
            read = map_ahead(self._read, [*map(paths_of, new)], cores())
            self._seen.update(zip(new, read, strict=True))
            for other in batch:
                is_copy = self._are_copies(place, other, cosines[other])
                group, misses = ([*group, other], 0) if is_copy else (group, misses + 1)
            if misses >= _MISSES:
                break
        self._is_grouped[group] = True
        return sorted(group, key=lambda each: -(own.pixels if (own := self._seen.get(each)) else 0))

    def _read(self, paths: Sequence[str]) -> _Seen | None:
        for path in paths:
            with contextlib.suppress(UnreadableImageError):
                small = self._picture(path).resize((_KEPT_SIDE, _KEPT_SIDE))
                return _Seen(path, pixel_count(Path(path)), small)
        return None

    def _are_copies(self, one: int, other: int, cosine: float) -> bool:
        first, second = self._seen[one], self._seen[other]
        if not (first and second):
            return cosine >= _SAME_EMBEDDING
        if (crop := line_up(first.small, second.small)) is None:
            return False
        with contextlib.suppress(UnreadableImageError):
            return agree_in_detail(self._picture(first.path), self._picture(second.path), crop)
        return False


def _for_details(path: str) -> Image.Image:
    return decode(Path(path), shrink=True, least_side=3 * FINE_SIDE)
