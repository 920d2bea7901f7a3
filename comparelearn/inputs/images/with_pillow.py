"""Open the common formats with Pillow."""

import io
import math
import re
from typing import BinaryIO

import numpy as np
import pillow_heif
from PIL import Image, PngImagePlugin

from comparelearn.inputs.images.colour import code_points_in
from comparelearn.inputs.images.dates import exif_date
from comparelearn.inputs.images.opened import Opened

# Only these decoders see a file's bytes: Pillow's others include one that starts Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF")
_HEADER_BYTES = 16_384
_END_MARKER = b"\xff\xd9"
_SCAN_OF_FINEST_DETAIL = re.compile(rb"\xff\xda\x00\x08\x01(.)..\x3f(.)", re.DOTALL)
"""The header of a progressive scan up to coefficient 63: its component, and its bits."""
_MOST_MISSING = 0.05
"""The share of a JPEG's rows that may be cut off."""

pillow_heif.register_heif_opener()
# The limit on one text of a PNG is process-wide, and an editor's history in XMP often passes it.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, PngImagePlugin.MAX_TEXT_MEMORY)


class PillowFile(Opened):
    """Reads a stream, since Pillow maps a path into memory and then garbles a turned TIFF."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.image = Image.open(stream, formats=_FORMATS)
        self.size = self.image.size
        self._is_jpeg = self.image.format in ("JPEG", "MPO")
        # The other pictures of a JPEG or a HEIF only accompany its main one.
        is_sequence = not self._is_jpeg and self.image.format != "HEIF"
        self.has_more_frames = is_sequence and getattr(self.image, "is_animated", False)
        self.header = b""
        """The start of a PNG or an AVIF, which says more than Pillow reads."""
        if self.image.format in ("PNG", "AVIF"):
            place = stream.tell()
            stream.seek(0)
            self.header = stream.read(_HEADER_BYTES)
            stream.seek(place)
        self.code_points = code_points_in(self.header)
        self.image.info |= self.code_points

    def go_to_frame(self, number: int) -> None:
        self.image.seek(number)
        self.size = self.image.size

    def date(self) -> str | None:
        return exif_date(self.image)

    def pixels_to_load(self, least_side: int | None) -> int:
        if not self._is_jpeg or "progressive" in self.image.info:
            return math.prod(self.size)
        self._draft(least_side)  # It is decoded straight to the reduced size.
        return math.prod(self.image.size)

    def load(self, least_side: int | None) -> Image.Image:
        self._draft(least_side)
        try:
            self.image.load()
        except OSError as error:
            if not (self._is_jpeg and error.errno is None and self._load_unended(least_side)):
                raise
        return self.image.copy() if self.has_more_frames else self.image  # It gets closed.

    def _draft(self, least_side: int | None) -> None:
        if least_side is not None:
            self.image.draft(None, (least_side, least_side))

    def _load_unended(self, least_side: int | None) -> bool:
        """Load a JPEG that lacks its end marker. Returns whether its picture is about whole."""
        self._stream.seek(0)
        content = self._stream.read()
        self.image = Image.open(io.BytesIO(content + _END_MARKER), formats=["JPEG"])
        components = len(self.image.getbands())
        if "progressive" in self.image.info and not _reaches_full_detail(content, components):
            return False
        self._draft(least_side)
        self.image.load()
        return not _ends_in_padding(self.image)


def _reaches_full_detail(content: bytes, components: int) -> bool:
    """Whether a progressive JPEG has at least begun the last scan of every component."""
    scans = _SCAN_OF_FINEST_DETAIL.findall(content)
    return len({component for component, bits in scans if ord(bits) % 16 == 0}) >= components


def _ends_in_padding(image: Image.Image) -> bool:
    """Whether too many rows at the bottom are the plain grey that libjpeg puts for missing data."""
    top = min(int(image.height * (1 - _MOST_MISSING)), image.height - 1)
    rows = np.asarray(image.crop((0, top, image.width, image.height)))
    return bool(rows.min() >= 127 and rows.max() <= 128)
