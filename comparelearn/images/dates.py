"""Read when a photograph was taken."""

import contextlib
import re
from datetime import datetime

from PIL import ExifTags, Image

_TAGS = (ExifTags.Base.DateTimeOriginal, ExifTags.Base.DateTimeDigitized)
# EXIF asks for "2024:12:31 23:59:59", but some programs write dashes, or add a time zone.
_DATE = re.compile(r"\s*(\d{4})[:/-](\d\d)[:/-](\d\d)[ T](\d\d):(\d\d):(\d\d)")


def exif_date(image: Image.Image) -> str | None:
    """Return the camera's local time as "YYYY-MM-DDTHH:MM:SS", or None if absent or invalid."""
    try:
        # A PNG's own `getexif` would decode the picture, to look for EXIF after it.
        tags = Image.Image.getexif(image).get_ifd(ExifTags.IFD.Exif)
    except Exception:  # Pillow raises all kinds on a damaged block, and the picture is still good.
        return None
    for value in map(tags.get, _TAGS):
        text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
        if found := _DATE.match(text):
            with contextlib.suppress(ValueError):
                return datetime.fromisoformat(
                    "{}-{}-{}T{}:{}:{}".format(*found.groups())
                ).isoformat()
    return None
