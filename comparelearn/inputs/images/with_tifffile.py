"""Open with tifffile the TIFFs of 64 bits a sample, as numpy saves them. libvips refuses those."""

import contextlib
import math
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from comparelearn.inputs.images.depth import MAX_CHANNELS, as_picture
from comparelearn.inputs.images.opened import Opened


def open_if_64_bit(stream: BinaryIO, stack: contextlib.ExitStack) -> "WideTiff | None":
    import tifffile

    stream.seek(0)
    page = stack.enter_context(tifffile.TiffFile(stream, name="image.tif")).pages.first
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
        return as_picture(np.concatenate(planes, axis=2))
