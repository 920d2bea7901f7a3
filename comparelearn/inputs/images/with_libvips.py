"""Open with libvips what Pillow refuses or gets wrong: deep colour, extra channels, crop boxes."""

from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image

from comparelearn.inputs.images.colour import MAX_CHANNELS, WHITE_IS_ZERO, Channels
from comparelearn.inputs.images.opened import Opened, shrink_factor
from comparelearn.inputs.images.with_pillow import PillowFile
from comparelearn.inputs.images.with_tifffile import tiff_channels

_LOADERS = {"TIFF": "tiffload_source", "PNG": "pngload_source", "AVIF": "heifload_source"}
_ONLY_IN_PILLOW = ("lzma", "zstd")
_LAB = ("lab", "labs", "labq")


def needs_libvips(file: PillowFile) -> bool:
    """Pillow cuts deep colour to 8 bits, takes 32 bits for signed and a fourth channel for opacity,
    leaves a deep negative as it is, and does not crop an AVIF."""
    image: Any = file.image
    if image.format == "AVIF":
        return b"\0\0\0\x28clap" in file.header
    if image.format == "TIFF" and image.info.get("compression") not in _ONLY_IN_PILLOW:
        tags, tag = image.tag_v2, ExifTags.Base
        is_negative = tags.get(tag.PhotometricInterpretation) == WHITE_IS_ZERO
        if np.max(tags.get(tag.BitsPerSample, 8)) > 8:
            return image.mode in ("RGB", "RGBA", "I") or is_negative
        return image.mode == "RGBA" and tag.ExtraSamples not in tags
    is_deep = image.format == "PNG" and any(";16" in tile.args for tile in image.tile)
    return is_deep and image.mode in ("RGB", "RGBA", "I")


class VipsFile(Opened):
    def __init__(self, stream: BinaryIO, header: PillowFile | None = None) -> None:
        """`header` is the file as Pillow has opened it. Without one, it is a TIFF."""
        self._stream, self._kind = stream, (header and header.image.format) or "TIFF"
        self._date = header.date() if header else None
        self._code_points = header.code_points if header else {}
        self._open(page=0)
        self.has_more_frames = self._kind == "TIFF" and self._image.get_n_pages() > 1

    def date(self) -> str | None:
        return self._date

    def go_to_frame(self, number: int) -> None:
        self._open(number)

    def load(self, least_side: int | None) -> Image.Image:
        image = self._image
        if (factor := shrink_factor(self.size, least_side)) > 1:
            image = image.shrink(min(factor, image.width), min(factor, image.height))
        if image.interpretation in _LAB:
            image = image.colourspace("srgb")
        samples = np.asarray(image.numpy()).reshape(image.height, image.width, image.bands)
        picture = self._channels.picture(samples)
        picture.info |= self._code_points
        if image.get_typeof("icc-profile-data"):
            picture.info["icc_profile"] = image.get("icc-profile-data")
        if image.get_typeof("orientation"):
            picture.getexif()[ExifTags.Base.Orientation] = image.get("orientation")
        return picture

    def _open(self, page: int) -> None:
        import pyvips

        tagged = tiff_channels(self._stream, page) if self._kind == "TIFF" else None
        self._stream.seek(0)
        self._source = pyvips.SourceCustom()
        self._source.on_read(self._stream.read)
        self._source.on_seek(self._stream.seek)
        load, options = getattr(pyvips.Image, _LOADERS[self._kind]), {"page": page} if page else {}
        self._image = image = load(self._source, access="sequential", fail_on="error", **options)
        if image.bands > MAX_CHANNELS:
            raise ValueError(f"it has more than {MAX_CHANNELS} channels")
        self.size = image.width, image.height
        # libvips has turned a negative, and looked up a palette's colours.
        mode = "L" if image.bands < 3 else "RGB"
        if tagged and tagged.used <= image.bands and (tagged.mode != "L" or image.bands < 3):
            self._channels = tagged._replace(is_negative=False)
        else:
            self._channels = Channels(mode, len(mode) if image.bands > len(mode) else None)
