"""Turn a picture into a backbone's inputs for each view, and their outputs into its features."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from comparelearn.arrays import FINAL, Features, Floats, View, take
from comparelearn.backbones.base import PATCHES
from comparelearn.backbones.preprocess import Preprocess
from comparelearn.backbones.regions import find_regions, region_count

_LONGEST_UNTILED = 2.0
_TILE_ASPECT = 1.33
_OVERLAP = 0.1
_MOST_TILES = 8


class ViewInputs:
    """One picture's inputs for some views. An input that both views need is there only once."""

    def __init__(self, picture: Image.Image, fit: Preprocess, views: Sequence[View]) -> None:
        self._views = views
        self._tiles = frame_tiles(*picture.size)
        self.pixels: list[NDArray[np.uint8]] = []
        """Arrays of shape (height, width, 3): first the frame's tiles, and last the crop."""
        if "frame" in views:
            self.pixels += fit.squash(picture, self._tiles)
        if "crop" in views:
            crop = fit(picture)
            if not (self.pixels and np.array_equal(crop, self.pixels[-1])):
                self.pixels.append(crop)

    def features(self, outputs: Features) -> Mapping[View, Features]:
        """Combine the backbone's outputs for `pixels` into the image's features in each view."""
        return {
            view: _frame(take(outputs, slice(len(self._tiles))), self._tiles)
            if view == "frame"
            else {layer: values[-1] for layer, values in outputs.items() if layer != PATCHES}
            for view in self._views
        }


def frame_tiles(width: int, height: int) -> Floats:
    """Cover a picture with tiles: (tiles, 4), left, top, right and bottom as shares of it."""
    aspect = max(width, height) / min(width, height)
    count = 1 if aspect <= _LONGEST_UNTILED else min(round(aspect / _TILE_ASPECT), _MOST_TILES)
    starts = np.arange(count) * (1 - _OVERLAP)
    tiles = np.tile([0.0, 0.0, 1.0, 1.0], (count, 1))
    along = 0 if width > height else 1
    tiles[:, along::2] = np.array([starts, starts + 1]).T / (starts[-1] + 1)
    return tiles


def _frame(outputs: Features, tiles: Floats) -> Features:
    whole = {layer: values.mean(axis=0) for layer, values in outputs.items() if layer != PATCHES}
    if PATCHES not in outputs:
        return whole
    count = region_count({layer: len(vector) for layer, vector in whole.items()})
    return {**whole, **find_regions(outputs[PATCHES], outputs[FINAL], tiles, count)}
