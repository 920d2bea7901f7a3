"""Read the date that a file beside a picture gives: Google Takeout's JSON, or an editor's XMP."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from comparelearn.inputs.images.suffixes import IMAGE_SUFFIXES

SIDECAR_SUFFIXES = ".json", ".xmp"

_LONGEST_STEM = 46
"""Takeout cuts a sidecar's name to this, before its number and its suffix."""
_COPY = re.compile(r"(?s)(.*?)(\(\d+\))?")
_MOST_BYTES = 1_000_000


def sidecars_in(folder: str) -> dict[str, list[str]]:
    """The path of each image that has sidecars -> theirs."""
    try:
        names = os.listdir(folder)
    except OSError:
        return {}
    beside = {name.lower(): name for name in names if name.lower().endswith(SIDECAR_SUFFIXES)}
    found = {}
    for name in names if beside else ():
        if name.lower().endswith(IMAGE_SUFFIXES) and (
            own := [beside[each] for each in _sidecar_names(name.lower()) if each in beside]
        ):
            found[os.path.join(folder, name)] = [os.path.join(folder, each) for each in own]
    return found


def sidecar_date(path: str) -> str | None:
    """The local time as "YYYY-MM-DDTHH:MM:SS", or None if the file gives none."""
    from comparelearn.inputs.images.dates import xmp_date  # Pillow is slow to import.

    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, OverflowError):
        if os.path.isfile(path) and os.path.getsize(path) <= _MOST_BYTES:
            content = Path(path).read_bytes()
            if path.lower().endswith(".xmp"):
                return xmp_date(content)
            if seconds := int(json.loads(content)["photoTakenTime"]["timestamp"]):
                return datetime.fromtimestamp(seconds).isoformat()
    return None


def _sidecar_names(image: str) -> Iterator[str]:
    """a(1).jpg has a.jpg(1).json, and a-edited.jpg shares that of a.jpg."""
    stem, suffix = os.path.splitext(image)
    yield from (f"{image}.xmp", f"{stem}.xmp")
    copy = _COPY.fullmatch(stem)
    assert copy is not None
    for base, number in dict.fromkeys([(stem, ""), (copy[1], copy[2] or "")]):
        for original in dict.fromkeys([base, base.removesuffix("-edited")]):
            for ending in (".supplemental-metadata", ""):
                yield f"{(original + suffix + ending)[:_LONGEST_STEM]}{number}.json"
