"""Turn a picture into a backbone's inputs for each view, and their outputs into its features."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from array_api_compat import to_device
from numpy.typing import NDArray
from PIL import Image

from comparelearn.arrays import BOXES, FINAL, Features, Floats, Ints, View, take
from comparelearn.backbones.base import PATCHES, RegionHead
from comparelearn.backbones.devices import GPU_ERRORS
from comparelearn.backbones.preprocess import Preprocess
from comparelearn.backbones.regions import find_regions, region_count
from comparelearn.utils.parallel import batched

_LONGEST_UNTILED = 1.7
"""Just under 16:9, at whose ends one squashed input distorts small objects too much."""
_TILE_ASPECT = 1.33
_OVERLAP = 0.1
_MOST_TILES = 8
_CLUSTERED_ON_A_GPU = 128
"""So many pictures take less memory than their forward pass did. A CPU's cache holds only one."""
_EDGE_SQUEEZE = 2.0
"""An untiled picture's ends are squashed twice as much as its aspect ratio asks.
That keeps its central square closer to the shape and size that the backbone was trained on."""


class ViewInputs:
    """One picture's inputs for some views. An input that both views need is there only once."""

    def __init__(self, picture: Image.Image, fit: Preprocess, views: Sequence[View]) -> None:
        self._views = views
        self.tiles = frame_tiles(*picture.size)
        self.pixels: list[NDArray[np.uint8]] = []
        """Arrays of shape (height, width, 3): first the frame's tiles, and last the crop."""
        self._along = int(picture.height >= picture.width)
        self._side = (fit.width, fit.height)[self._along]
        # A backbone that was trained on evenly squashed pictures does best on those.
        has_strips = len(self.tiles) == 1 and fit.resize_mode != "squash"
        self._strips = frame_strips(*picture.size, self._side) if has_strips else None
        if "frame" in views and self._strips:
            self.pixels.append(fit.squash_strips(picture, *self._strips))
        elif "frame" in views:
            self.pixels += fit.squash(picture, self.tiles)
        if "crop" in views:
            crop = fit(picture)
            if not (self.pixels and np.array_equal(crop, self.pixels[-1])):
                self.pixels.append(crop)

    def features(self, outputs: Features, regions: Features) -> Mapping[View, Features]:
        """Combine the whole-image outputs for `pixels`, and any regions, into each view."""
        if regions and self._strips:
            (cuts, places), ends = self._strips, regions[BOXES][:, self._along :: 2]
            ends[:] = np.rint(255 * np.interp(ends / 255, cuts / self._side, places))
        return {
            view: {n: each[: len(self.tiles)].mean(axis=0) for n, each in outputs.items()}
            | {**regions}
            if view == "frame"
            else take(outputs, -1)
            for view in self._views
        }


def features_of(
    pictures: Sequence[ViewInputs], outputs: Features, head: RegionHead | None
) -> list[Mapping[View, Features]]:
    """Turn the backbone's outputs for all the pictures' `pixels` into each picture's features."""
    if PATCHES not in outputs or isinstance(outputs[PATCHES], np.ndarray):
        return _features(pictures, outputs, head, at_once=1)
    try:
        return _features(pictures, outputs, head, _CLUSTERED_ON_A_GPU)
    except GPU_ERRORS:
        patches = np.asarray(to_device(outputs[PATCHES], "cpu"))
        return features_of(pictures, {**outputs, PATCHES: patches}, head)


def _features(
    pictures: Sequence[ViewInputs], outputs: Features, head: RegionHead | None, at_once: int
) -> list[Mapping[View, Features]]:
    whole = {layer: values for layer, values in outputs.items() if layer != PATCHES}
    starts = np.cumsum([0, *(len(each.pixels) for each in pictures)])
    with_same_tiles = defaultdict[bytes, list[int]](list)
    for number, each in enumerate(pictures if PATCHES in outputs else ()):
        with_same_tiles[each.tiles.tobytes()].append(number)
    regions: dict[int, Features] = {}
    for numbers in (part for own in with_same_tiles.values() for part in batched(own, at_once)):
        tiles = pictures[numbers[0]].tiles
        rows = starts[numbers, np.newaxis] + np.arange(len(tiles))
        count = region_count({layer: each.shape[1] for layer, each in whole.items()}, bool(head))
        found = find_regions(outputs[PATCHES][rows], whole[FINAL][rows], tiles, count, head)
        regions |= {number: take(found, place) for place, number in enumerate(numbers)}
    return [
        each.features(take(whole, slice(*starts[n : n + 2])), regions.get(n, {}))
        for n, each in enumerate(pictures)
    ]


def frame_tiles(width: int, height: int) -> Floats:
    """Cover a picture with tiles: (tiles, 4), left, top, right and bottom as shares of it."""
    aspect = max(width, height) / min(width, height)
    tiled = min(max(round(aspect / _TILE_ASPECT), 2), _MOST_TILES)
    count = 1 if aspect <= _LONGEST_UNTILED else tiled
    starts = np.arange(count) * (1 - _OVERLAP)
    tiles = np.tile([0.0, 0.0, 1.0, 1.0], (count, 1))
    along = 0 if width > height else 1
    tiles[:, along::2] = np.array([starts, starts + 1]).T / (starts[-1] + 1)
    return tiles


def frame_strips(width: int, height: int, side: int) -> tuple[Ints, Floats] | None:
    """Divide the longer side into the central square and the two ends, unless those are tiny.

    Returns the strips' bounds in an input of `side` pixels, and as shares of the picture.
    """
    aspect = max(width, height) / min(width, height)
    end = (1 - 1 / aspect) / 2
    pixels = round(side * end / _EDGE_SQUEEZE)
    if not pixels:
        return None
    return np.array([0, pixels, side - pixels, side]), np.array([0, end, 1 - end, 1])
