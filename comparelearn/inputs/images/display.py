"""Turn a decoded picture into what a viewer shows: upright, opaque, and in 8-bit sRGB."""

import contextlib
import math
import struct

import numpy as np
from PIL import ExifTags, Image, ImageOps

from comparelearn.inputs.images.colour import ColourSpace
from comparelearn.inputs.images.depth import Levels, levels_of, sampling_step, to_eight_bits
from comparelearn.inputs.images.opened import shrink_factor

_BAND_PIXELS = 4_000_000


def displayed(image: Image.Image, least_side: int | None) -> Image.Image:
    """With `least_side`, a large picture comes back smaller, with sides of about that or more."""
    return _upright(_in_bands(image, shrink_factor(image.size, least_side)), image)


def _upright(picture: Image.Image, original: Image.Image) -> Image.Image:
    # Viewers show a picture whose EXIF block is damaged.
    with contextlib.suppress(SyntaxError, ValueError, TypeError, struct.error):
        turn = original.getexif().get(ExifTags.Base.Orientation, 1)
        picture.getexif()[ExifTags.Base.Orientation] = turn
        ImageOps.exif_transpose(picture, in_place=True)
    return picture


def _in_bands(image: Image.Image, factor: int) -> Image.Image:
    """Convert to sRGB and shrink by `factor`, in bands of rows because each step makes a copy."""
    levels = _levels(image)
    rows = factor * max(1, _BAND_PIXELS // (image.width * factor))
    if factor == 1 and image.height <= rows:  # Cutting and pasting one band would only copy it.
        picture = _as_displayed(image, levels)
        picture.info = {}
        return picture
    picture = Image.new("RGB", (math.ceil(image.width / factor), math.ceil(image.height / factor)))
    for top in range(0, image.height, rows):
        band = image.crop((0, top, image.width, min(image.height, top + rows)))
        picture.paste(_as_displayed(band, levels).reduce(factor), (0, top // factor))
    return picture


def _levels(image: Image.Image) -> Levels | None:
    """The levels of a grey picture with more than 8 bits a sample, and None for any other."""
    if image.mode != "F" and not image.mode.startswith("I"):
        return None
    step = sampling_step(*image.size)
    size = math.ceil(image.width / step), math.ceil(image.height / step)
    return levels_of(np.asarray(image.resize(size, Image.Resampling.NEAREST)))


def _as_displayed(image: Image.Image, levels: Levels | None) -> Image.Image:
    space = ColourSpace.of(image)
    if levels:  # Pillow's own conversion clips at 255, turning a 16-bit picture white.
        image = Image.fromarray(to_eight_bits(np.asarray(image), levels))
    if not image.has_transparency_data:
        return space.to_srgb(image)
    grey = image.mode in ("L", "LA")
    image = image.convert("RGBA")
    colours = space.to_srgb(image.convert("L" if grey else "RGB"))
    page = Image.new("RGB", image.size, "white")
    page.paste(colours, mask=image.getchannel("A"))
    return page
