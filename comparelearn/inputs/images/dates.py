"""Read when a photograph was taken."""

import contextlib
import re
from collections.abc import Iterable
from datetime import datetime
from typing import BinaryIO

from PIL import ExifTags, Image

_TAGS = (ExifTags.Base.DateTimeOriginal, ExifTags.Base.DateTimeDigitized)
# EXIF asks for "2024:12:31 23:59:59", but some programs write dashes, or add a time zone.
_DATE = re.compile(r"\s*(\d{4})[:/-](\d\d)[:/-](\d\d)[ T](\d\d):(\d\d):(\d\d)")
_XMP_PROPERTIES = b"exif:DateTimeOriginal", b"photoshop:DateCreated", b"x[am]p:CreateDate"
_XMP_VALUE = rb"""\s*(?:=\s*["']|>)\s*(\d{4}-\d\d-\d\d(?:T\d\d:\d\d(?::\d\d)?)?)"""
"""A property is an attribute or an element."""
_RAW_HEADER_BYTES = 1 << 18
_DATE_IN_BYTES = re.compile(rb"\d{4}:\d\d:\d\d \d\d:\d\d:\d\d(?=\0)")


def exif_date(image: Image.Image) -> str | None:
    """Return the camera's local time as "YYYY-MM-DDTHH:MM:SS", or None if absent or invalid."""
    # Pillow raises all kinds on a damaged block, and the picture is still good.
    with contextlib.suppress(Exception):
        # A PNG's own `getexif` would decode the picture, to look for EXIF after it.
        tags = Image.Image.getexif(image).get_ifd(ExifTags.IFD.Exif)
        if date := _first_date(map(tags.get, _TAGS)):
            return date
    xmp = image.info.get("xmp")
    return xmp_date(xmp) if isinstance(xmp, bytes) else None


def xmp_date(xmp: bytes) -> str | None:
    """As `exif_date`, for an XMP packet. It may leave out the seconds, or the whole time."""
    found = (re.search(name + _XMP_VALUE, xmp) for name in _XMP_PROPERTIES)
    return _first_date(each[1] + b"T00:00:00"[len(each[1]) - 10 :] for each in found if each)


def raw_date(stream: BinaryIO) -> str | None:
    """As `exif_date`, for a RAW file. LibRaw tells the date only after a slow unpacking."""
    with contextlib.suppress(Exception):
        stream.seek(0)
        (exif := Image.Exif()).load_from_fp(stream)
        if date := _first_date(map(exif.get_ifd(ExifTags.IFD.Exif).get, _TAGS)):
            return date
    # The makers that do not use TIFF each have a container of their own, with EXIF near its start.
    stream.seek(0)
    return _first_date(_DATE_IN_BYTES.findall(stream.read(_RAW_HEADER_BYTES)))


def _first_date(values: Iterable[object]) -> str | None:
    for value in values:
        text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
        if found := _DATE.match(text):
            with contextlib.suppress(ValueError):
                return datetime.fromisoformat(
                    "{}-{}-{}T{}:{}:{}".format(*found.groups())
                ).isoformat()
    return None
