"""Decode an image file to the picture that an image viewer shows."""

import contextlib
import functools
import io
import math
import struct
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from comparelearn.errors import UnreadableImageError
from comparelearn.images.dates import exif_date

MAX_PIXELS = 250_000_000
MAX_SIDE = 1_000_000
LOSSLESS_SIDE = 1024
"""Well above any backbone's input, so that shrinking to it first does not show in the features."""

# Only these decoders see a file's bytes: Pillow's others include one that starts Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF")
_TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 1_000_000} megapixels"
_SHRUNK_PIXELS = 16_000_000
_BAND_PIXELS = 4_000_000
_PIXELS_AT_ONCE = 100_000_000

pillow_heif.register_heif_opener()
# Pillow's own guard is process-wide, and lies below the 200 megapixels of phone cameras.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


class _PixelBudget:
    """Lets threads decode many small pictures side by side, but a huge one only alone."""

    def __init__(self, pixels: int) -> None:
        self._all = self._free = pixels
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def hold(self, pixels: int) -> Iterator[None]:
        pixels = min(pixels, self._all)
        with self._changed:
            self._changed.wait_for(lambda: self._free >= pixels)
            self._free -= pixels
        try:
            yield
        finally:
            with self._changed:
                self._free += pixels
                self._changed.notify_all()


_BUDGET = _PixelBudget(_PIXELS_AT_ONCE)


def check_header(source: Path) -> None:
    """Raise UnreadableImageError if the format or the size, read from the header, is unusable."""
    with _opened(source):
        pass


def date_taken(source: Path | str) -> str | None:
    """Return the date in the file's header as "YYYY-MM-DDTHH:MM:SS", or None if there is none."""
    with contextlib.suppress(UnreadableImageError), _opened(Path(source)) as image:
        return exif_date(image)
    return None


def decode(
    source: Path | BinaryIO, *, shrink: bool = False, least_side: int = LOSSLESS_SIDE
) -> Image.Image:
    """Return the upright, opaque, 8-bit sRGB picture, or raise UnreadableImageError.

    With `shrink`, a large picture comes back smaller, with sides of about `least_side` or more, and
    memory stays bounded on any number of threads.
    """
    return decode_with_date(source, shrink=shrink, least_side=least_side)[0]


def decode_with_date(
    source: Path | BinaryIO, *, shrink: bool = False, least_side: int = LOSSLESS_SIDE
) -> tuple[Image.Image, str | None]:
    """Return what `decode` and `date_taken` do, opening the file once."""
    with _opened(source) as image:
        pixels = image.width * image.height
        if shrink:
            image.draft(None, (least_side, least_side))
        if image.format in ("JPEG", "MPO") and "progressive" not in image.info:
            pixels = image.width * image.height  # It is decoded straight to the reduced size.
        # Closing frees the full picture before the next thread may start.
        with _BUDGET.hold(pixels), contextlib.closing(image):
            image.load()
            picture = _in_bands(image, _shrink_factor(image, least_side) if shrink else 1)
            return _upright(picture, image), exif_date(image)


def as_displayed(image: Image.Image) -> Image.Image:
    """Return what `decode` does with `shrink`, for a picture that is already open."""
    return _upright(_in_bands(image, _shrink_factor(image, LOSSLESS_SIDE)), image)


def _upright(picture: Image.Image, original: Image.Image) -> Image.Image:
    # Viewers show a picture whose EXIF block is damaged.
    with contextlib.suppress(SyntaxError, ValueError, TypeError, struct.error):
        turn = original.getexif().get(ExifTags.Base.Orientation, 1)
        picture.getexif()[ExifTags.Base.Orientation] = turn
        ImageOps.exif_transpose(picture, in_place=True)
    return picture


@contextlib.contextmanager
def _opened(source: Path | BinaryIO) -> Iterator[Image.Image]:
    # Pillow warns of a picture that is about to be refused here.
    warnings.filterwarnings("ignore", f".* limit of {MAX_PIXELS} ", Image.DecompressionBombWarning)
    try:
        with Image.open(source, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if max(image.size) > MAX_SIDE:
                raise UnreadableImageError(f"longer than the limit of {MAX_SIDE:,} pixels a side")
            yield image
    except UnreadableImageError:
        raise
    except Image.DecompressionBombError:
        raise UnreadableImageError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise UnreadableImageError("not an image in a supported format") from None
    except MemoryError as error:
        raise UnreadableImageError("there is not enough memory to decode it") from error
    except Exception as error:  # Decoders raise all kinds on damaged files.
        raise UnreadableImageError(f"cannot be decoded: {error}") from error


def _shrink_factor(image: Image.Image, least_side: int) -> int:
    by_area = math.ceil(math.sqrt(image.width * image.height / _SHRUNK_PIXELS))
    return max(min(image.size) // least_side, by_area)


def _in_bands(image: Image.Image, factor: int) -> Image.Image:
    """Convert to sRGB and shrink by `factor`, in bands of rows because each step makes a copy."""
    white = _white_level(image)
    rows = factor * max(1, _BAND_PIXELS // (image.width * factor))
    if factor == 1 and image.height <= rows:  # Cutting and pasting one band would only copy it.
        picture = _as_displayed(image, white)
        picture.info = {}
        return picture
    picture = Image.new("RGB", (math.ceil(image.width / factor), math.ceil(image.height / factor)))
    for top in range(0, image.height, rows):
        band = image.crop((0, top, image.width, min(image.height, top + rows)))
        picture.paste(_as_displayed(band, white).reduce(factor), (0, top // factor))
    return picture


def _white_level(image: Image.Image) -> float | None:
    """Return the value of white in a picture with more than 8 bits a sample, else None."""
    if image.mode.startswith("I;16"):
        return 65535.0
    if image.mode not in ("I", "F"):
        return None
    # 32-bit files do not state their range.
    peak = float(np.nan_to_num(np.nanmax(np.asarray(image))))
    return next((level for level in (1.0, 255.0, 65535.0) if peak <= level), peak)


def _as_displayed(image: Image.Image, white: float | None) -> Image.Image:
    profile = image.info.get("icc_profile")
    if white:
        image = _to_eight_bits(image, white)
    if not image.has_transparency_data:
        return _to_srgb(image, profile)
    grey = image.mode in ("L", "LA")
    image = image.convert("RGBA")
    colours = _to_srgb(image.convert("L" if grey else "RGB"), profile)
    page = Image.new("RGB", image.size, "white")
    page.paste(colours, mask=image.getchannel("A"))
    return page


def _to_eight_bits(image: Image.Image, white: float) -> Image.Image:
    """Scale to 8 bits. Pillow's own conversion clips at 255, turning a 16-bit picture white."""
    values = np.nan_to_num(np.asarray(image, dtype=np.float32))
    return Image.fromarray(np.clip(values * (255 / white) + 0.5, 0, 255).astype(np.uint8))


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if image.mode not in ("L", "RGB", "CMYK", "LAB"):
        image = image.convert("RGB")
    if profile and (transform := _transform_to_srgb(profile, image.mode)):
        return transform.apply(image)
    return image.convert("RGB")


@functools.lru_cache(maxsize=16)
def _transform_to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Build a profile's transform. Cached, as that is slow and a camera's pictures share one."""
    # Viewers ignore a profile that is damaged or made for another colour space.
    with contextlib.suppress(ImageCms.PyCMSError):
        return ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    return None
