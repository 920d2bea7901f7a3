"""Open with libvips what Pillow refuses or gets wrong: deep colour, and an AVIF's crop box."""

from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image

from comparelearn.inputs.images.depth import MAX_CHANNELS, as_picture
from comparelearn.inputs.images.opened import Opened, shrink_factor
from comparelearn.inputs.images.with_pillow import PillowFile

_LOADERS = {"TIFF": "tiffload_source", "PNG": "pngload_source", "AVIF": "heifload_source"}
_AVIF_HEADER_BYTES = 16_384
_ONLY_IN_PILLOW = ("lzma", "zstd")


def needs_libvips(file: PillowFile, stream: BinaryIO) -> bool:
    """Pillow cuts deep colour to 8 bits, takes 32 bits for signed, and does not crop an AVIF."""
    image: Any = file.image
    if image.format == "AVIF":
        stream.seek(0)
        return b"\0\0\0\x28clap" in stream.read(_AVIF_HEADER_BYTES)
    if image.mode not in ("RGB", "RGBA", "I"):
        return False
    if image.format == "TIFF":
        is_deep = np.max(image.tag_v2.get(ExifTags.Base.BitsPerSample, 8)) > 8
        return bool(is_deep) and image.info.get("compression") not in _ONLY_IN_PILLOW
    return image.format == "PNG" and any(";16" in tile.args for tile in image.tile)


class VipsFile(Opened):
    def __init__(self, stream: BinaryIO, kind: str, date: str | None = None) -> None:
        import pyvips

        stream.seek(0)
        self._source = pyvips.SourceCustom()
        self._source.on_read(stream.read)
        self._source.on_seek(stream.seek)
        load = getattr(pyvips.Image, _LOADERS[kind])
        self._image = load(self._source, access="sequential", fail_on="error")
        if self._image.bands > MAX_CHANNELS:
            raise ValueError(f"it has more than {MAX_CHANNELS} channels")
        self.size = self._image.width, self._image.height
        self._date = date

    def date(self) -> str | None:
        return self._date

    def load(self, least_side: int | None) -> Image.Image:
        image = self._image
        if (factor := shrink_factor(self.size, least_side)) > 1:
            image = image.shrink(min(factor, image.width), min(factor, image.height))
        samples = np.asarray(image.numpy()).reshape(image.height, image.width, image.bands)
        picture = as_picture(samples, is_cmyk=image.interpretation == "cmyk")
        if image.get_typeof("icc-profile-data"):
            picture.info["icc_profile"] = image.get("icc-profile-data")
        if image.get_typeof("orientation"):
            picture.getexif()[ExifTags.Base.Orientation] = image.get("orientation")
        return picture
