"""Read a TIFF's tags, and open one of 64 bits a sample, which numpy saves and libvips refuses."""

import contextlib
import math
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from comparelearn.inputs.images.colour import MAX_CHANNELS, Channels
from comparelearn.inputs.images.opened import Opened

_SENSOR_DATA = 32803, 34892
"""The values of PhotometricInterpretation for a colour filter array, and for linear RAW."""


def tiff_channels(stream: BinaryIO, page: int) -> Channels:
    with _tiff(stream) as file:
        return _channels(file.pages[page])


def has_sensor_data(stream: BinaryIO) -> bool:
    """Whether the first page, or one under it, is a camera's undeveloped picture."""
    with _tiff(stream) as file:
        first = file.pages.first
        return any(page.photometric in _SENSOR_DATA for page in [first, *(first.pages or ())])


def open_if_64_bit(stream: BinaryIO, stack: contextlib.ExitStack) -> "WideTiff | None":
    page = stack.enter_context(_tiff(stream)).pages.first
    is_wide = page.bitspersample == 64 and page.imagedepth == 1
    return WideTiff(page) if is_wide and page.samplesperpixel <= MAX_CHANNELS else None


class WideTiff(Opened):
    def __init__(self, page: Any) -> None:
        self._page = page
        self.size = page.imagewidth, page.imagelength

    def pixels_to_load(self, least_side: int | None) -> int:
        return 2 * math.prod(self._page.shape)  # A sample takes the memory of two pixels.

    def load(self, least_side: int | None) -> Image.Image:
        planes = self._page.asarray(squeeze=False, maxworkers=1)[:, 0]
        return _channels(self._page).picture(np.concatenate(planes, axis=2))


def _tiff(stream: BinaryIO) -> Any:
    import tifffile

    stream.seek(0)
    return tifffile.TiffFile(stream, name="image.tif")


def _channels(page: Any) -> Channels:
    return Channels.of_tiff(page.photometric, page.samplesperpixel, page.extrasamples)
