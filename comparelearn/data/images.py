"""Decode an image file to the picture that an image viewer shows."""

import contextlib
import io
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from comparelearn.errors import UnreadableImageError

MAX_PIXELS = 250_000_000

# Only these decoders see a file's bytes: Pillow's others include one that starts Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF")
_TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 1_000_000} megapixels"

pillow_heif.register_heif_opener()
# Pillow's own guard is process-wide, and lies below the 200 megapixels of phone cameras.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def decode(source: Path | BinaryIO) -> Image.Image:
    """Return the upright, opaque, 8-bit sRGB picture, or raise UnreadableImageError."""
    try:
        with Image.open(source, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.load()
            # Viewers show a picture whose EXIF block is damaged.
            with contextlib.suppress(SyntaxError, ValueError, TypeError):
                ImageOps.exif_transpose(image, in_place=True)
            return _as_displayed(image)
    except Image.DecompressionBombError:
        raise UnreadableImageError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise UnreadableImageError("not an image in a supported format") from None
    except Exception as error:  # Decoders raise all kinds on damaged files.
        raise UnreadableImageError(f"cannot be decoded: {error}") from error


def _as_displayed(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        image = _to_eight_bits(image)
    if not image.has_transparency_data:
        return _to_srgb(image, profile)
    grey = image.mode in ("L", "LA")
    image = image.convert("RGBA")
    colours = _to_srgb(image.convert("L" if grey else "RGB"), profile)
    page = Image.new("RGB", image.size, "white")
    page.paste(colours, mask=image.getchannel("A"))
    return page


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255, which turns a 16-bit picture white."""
    values = np.nan_to_num(np.asarray(image, dtype=np.float32))
    peak = float(values.max())
    if image.mode.startswith("I;16"):
        white = 65535.0
    else:  # 32-bit files do not state their range.
        white = next((level for level in (1.0, 255.0, 65535.0) if peak <= level), peak)
    return Image.fromarray(np.clip(values * (255 / white) + 0.5, 0, 255).astype(np.uint8))


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if image.mode not in ("L", "RGB", "CMYK", "LAB"):
        image = image.convert("RGB")
    if profile:
        # Viewers ignore a profile that is damaged or made for another colour space.
        with contextlib.suppress(ImageCms.PyCMSError):
            converted = ImageCms.profileToProfile(
                image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
            )
            image = converted or image
    return image.convert("RGB")
