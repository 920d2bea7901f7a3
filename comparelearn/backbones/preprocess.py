"""Fit a picture to a backbone's input, as open_clip's evaluation transform does."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from comparelearn.arrays import Floats, Ints


@dataclass(frozen=True)
class Preprocess:
    """A backbone's input size and normalisation, with the fields of open_clip's preprocess_cfg."""

    height: int
    width: int
    mean: tuple[float, ...]
    std: tuple[float, ...]
    interpolation: str = "bicubic"
    resize_mode: str = "shortest"
    fill_color: int = 0

    def __call__(self, image: Image.Image) -> NDArray[np.uint8]:
        """Fit an RGB picture to (height, width, 3). The backbone applies `mean` and `std`."""
        resample = Image.Resampling[self.interpolation.upper()]
        if self.resize_mode == "longest":
            return np.asarray(self._padded(image, resample))
        box = self._centre(image) if self.resize_mode == "shortest" else None
        return np.asarray(image.resize((self.width, self.height), resample, box))

    def squash(self, image: Image.Image, tiles: Floats) -> list[NDArray[np.uint8]]:
        """Resize each tile to (height, width, 3). `tiles` are boxes, as shares of the picture."""
        size, resample = (self.width, self.height), Image.Resampling[self.interpolation.upper()]
        # Reducing first bounds the memory for a picture of 1 x 1,000,000 pixels.
        gap = 3.0 if len(tiles) > 1 else None
        boxes = (tiles * (*image.size, *image.size)).tolist()
        return [np.asarray(image.resize(size, resample, tuple(box), gap)) for box in boxes]

    def squash_strips(self, image: Image.Image, cuts: Ints, places: Floats) -> NDArray[np.uint8]:
        """Resize strips along the picture's longer side, and join them to (height, width, 3).

        `places` are the strips' ends as shares of that side, and `cuts` their ends in the result.
        """
        resample, is_wide = Image.Resampling[self.interpolation.upper()], image.width > image.height
        strips = []
        for length, (start, end) in zip(np.diff(cuts).tolist(), pairwise(places), strict=True):
            size = (length, self.height) if is_wide else (self.width, length)
            box = np.array([start, 0, end, 1] if is_wide else [0, start, 1, end]) * (2 * image.size)
            strips.append(np.asarray(image.resize(size, resample, tuple(box.tolist()))))
        return np.concatenate(strips, axis=int(is_wide))

    def _centre(self, image: Image.Image) -> tuple[float, float, float, float]:
        """Return the box that resizing and then cropping would keep.

        Resizing only this box bounds the memory for a picture of 1 x 50,000 pixels.
        """
        scale = max(self.width / image.width, self.height / image.height)
        left, right = _middle_span(image.width, scale, self.width)
        top, bottom = _middle_span(image.height, scale, self.height)
        return left, top, right, bottom

    def _padded(self, image: Image.Image, resample: Image.Resampling) -> Image.Image:
        scale = min(self.width / image.width, self.height / image.height)
        width, height = (max(1, round(side * scale)) for side in image.size)
        page = Image.new("RGB", (self.width, self.height), (self.fill_color,) * 3)
        corner = (self.width - width) // 2, (self.height - height) // 2
        page.paste(image.resize((width, height), resample), corner)
        return page


def _middle_span(side: int, scale: float, kept: int) -> tuple[float, float]:
    resized = max(kept, int(side * scale + 1e-6))
    start = round((resized - kept) / 2)
    return start * side / resized, (start + kept) * side / resized
