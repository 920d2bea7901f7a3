"""Open a camera's RAW file with LibRaw: by its embedded preview, or else by developing it."""

import contextlib
import io
import math
import re
from typing import Any, BinaryIO

from PIL import ExifTags, Image

from comparelearn.inputs.images.dates import raw_date
from comparelearn.inputs.images.opened import Opened
from comparelearn.inputs.images.with_pillow import PillowFile
from comparelearn.inputs.images.with_tifffile import has_sensor_data

TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

_RAW_START = re.compile(rb"(?s)II\*\0....CR|....ftypcrx|......HEAPCCDR|FUJIFILM|IIR[OS]|MMOR|IIU\0")
"""Canon's three formats, and those of Fujifilm, Olympus and Panasonic."""
_SRGB_GAMMA = (2.4, 12.92)
_LEAST_PREVIEW_SIDE = 320
"""Some files have only a thumbnail of 160 x 120 pixels, which is below any backbone's input."""
_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)
"""EXIF's orientation for each of LibRaw's."""
_DEVELOPING_COST = 3
"""Developing takes this many times the memory of the finished picture."""


def looks_like_raw(stream: BinaryIO) -> bool:
    """Whether a file starts as a RAW file does. Most are TIFFs, whose first page is a thumbnail."""
    stream.seek(0)
    if _RAW_START.match(start := stream.read(16)):
        return True
    if start.startswith(TIFF_STARTS):
        with contextlib.suppress(Exception):  # Libraries raise all kinds on a damaged header.
            stream.seek(0)
            (tags := Image.Exif()).load_from_fp(stream)
            # A microscope's pyramid has a maker and pages under its first one too.
            is_from_camera = ExifTags.Base.SubIFDs in tags and ExifTags.Base.Make in tags
            return ExifTags.Base.DNGVersion in tags or (is_from_camera and has_sensor_data(stream))
    return False


def open_raw(stream: BinaryIO, stack: contextlib.ExitStack) -> "RawFile | None":
    """Returns None for a file that LibRaw does not know. `stack` closes it."""
    import rawpy

    stream.seek(0)
    # From a path, LibRaw reads only what it needs. But rawpy takes every path to be UTF-8.
    name = stream.name if isinstance(stream, io.BufferedReader) else None
    source = name if isinstance(name, str) and name.isascii() else stream
    try:
        raw = stack.enter_context(rawpy.imread(source))
    except rawpy.LibRawError:
        return None
    return RawFile(raw, stream)


class RawFile(Opened):
    def __init__(self, raw: Any, stream: BinaryIO) -> None:
        self._raw, self._stream = raw, stream
        self.size = raw.sizes.width, raw.sizes.height
        self._orientation = _ORIENTATIONS[raw.sizes.flip % len(_ORIENTATIONS)]
        self._preview = _usable_preview(raw, min(_LEAST_PREVIEW_SIDE, min(self.size) // 2))

    def date(self) -> str | None:
        return raw_date(self._stream)

    def pixels_to_load(self, least_side: int | None) -> int:
        if isinstance(self._preview, PillowFile):
            return self._preview.pixels_to_load(least_side)
        return _DEVELOPING_COST * math.prod(self.size)

    def load(self, least_side: int | None) -> Image.Image:
        picture = None
        with contextlib.suppress(OSError):  # A damaged preview leaves the sensor's data.
            is_jpeg = isinstance(self._preview, PillowFile)
            picture = self._preview.load(least_side) if is_jpeg else self._preview
        if picture is None:
            # Half the size is quick, but has coloured fringes unless it is shrunk further.
            is_halved = least_side is not None and min(self.size) >= 4 * least_side
            samples = self._raw.postprocess(
                use_camera_wb=True, half_size=is_halved, gamma=_SRGB_GAMMA, user_flip=0
            )
            picture = Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)
        # Most previews lie as the sensor did, but some are turned already.
        is_turned = (picture.width - picture.height) * (self.size[0] - self.size[1]) < 0
        picture.getexif()[ExifTags.Base.Orientation] = 1 if is_turned else self._orientation
        return picture


def _usable_preview(raw: Any, least_side: int) -> Any:
    """The largest preview, as a PillowFile or a PIL image. None if there is none large enough."""
    import rawpy

    with contextlib.suppress(rawpy.LibRawError, NotImplementedError, OSError, TypeError):
        content = raw.extract_thumb().data
        is_jpeg = isinstance(content, bytes)
        preview = PillowFile(io.BytesIO(content)) if is_jpeg else Image.fromarray(content)
        return preview if min(preview.size) >= least_side else None
    return None
