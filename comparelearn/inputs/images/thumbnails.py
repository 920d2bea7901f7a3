"""Make JPEG thumbnails for web pages."""

import io
from pathlib import Path
from typing import BinaryIO

from PIL import Image

from comparelearn.inputs.images.decode import decode


def jpeg_thumbnail(source: Path | BinaryIO | Image.Image, side: int) -> bytes:
    """Shrink an image to fit a square of `side` pixels, and encode it as JPEG.

    Only the pixels are kept: no metadata, and nothing that a browser would run.
    """
    if isinstance(source, Image.Image):
        picture = source.convert("RGB")
    else:
        picture = decode(source, shrink=True, least_side=side)
    picture.thumbnail((side, side))
    picture.info.clear()
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()
