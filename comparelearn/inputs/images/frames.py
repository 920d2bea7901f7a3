"""Choose the frame of an animation, or the page of a document, that stands for the file."""

import contextlib
from collections.abc import Callable

from PIL import Image, ImageStat

_BLANK = 10
"""The deviation, of 255, that a blank page's noise and a fade's first frames stay under."""
_MOST_FRAMES, _MOST_PIXELS = 100, 250_000_000
_SIDE = 256


def first_that_shows_something(
    first: Image.Image, frame: Callable[[int], Image.Image]
) -> Image.Image:
    """The first frame, unless it is blank. A fade is followed for as long as its contrast grows."""
    best, most = first, _contrast(first)
    if most >= _BLANK:
        return first
    # After the last frame, or at a damaged one, decoders raise all kinds.
    with contextlib.suppress(Exception):
        for number in range(1, min(_MOST_FRAMES, 2 + _MOST_PIXELS // (first.width * first.height))):
            if (contrast := _contrast(picture := frame(number))) > most:
                best, most = picture, contrast
            elif most >= _BLANK:
                break
    return best


def _contrast(picture: Image.Image) -> float:
    small = picture.resize((_SIDE, _SIDE), Image.Resampling.NEAREST)
    return max(ImageStat.Stat(small).stddev)
