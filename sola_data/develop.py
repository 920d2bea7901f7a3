"""Turn one path-traced image into a picture in any colour and brightness.

The three colour channels are traced independently, so each can use a different albedo. One trace
thus shows the object dark, medium and pale, and any colour is interpolated from those.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.float32]

TRACED_ALBEDOS = (0.0, 0.45, 0.9)

_ALBEDO_OF_COLOR = {
    "brown": (0.27, 0.11, 0.018),
    "green": (0.003, 0.4, 0.003),
    "blue": (0.003, 0.04, 0.85),
    "aqua": (0.003, 0.7, 0.7),
    "purple": (0.33, 0.003, 0.4),
    "red": (0.8, 0.003, 0.003),
    "yellow": (0.9, 0.85, 0.02),
    "white": (0.9, 0.9, 0.9),
}
# These put the floor near the greys of the authors' figure: 56, 126 and 200 of 255.
_EXPOSURE_OF_BRIGHTNESS = {"dim": 0.03, "normal": 0.18, "bright": 1.0}
_DARK_SHARE_OF_BLACK = 0.45
_LIGHT_SHARE_OF_WHITE = 0.18
_HIGHLIGHT_BLEACH = 0.02


def albedo_of(color: str, shade: str) -> Pixels:
    """The linear RGB albedo (3,) of a colour in a shade."""
    albedo = np.array(_ALBEDO_OF_COLOR[color], dtype=np.float32)
    if shade == "dark":
        albedo *= 1 - _DARK_SHARE_OF_BLACK
    if shade == "light":
        albedo += _LIGHT_SHARE_OF_WHITE * (1 - albedo)
    return albedo


def paint(traced: Pixels, albedo: Pixels) -> Pixels:
    """Linear RGB (H, W, 3) of the object in `albedo`, from its trace (H, W, 3).

    The interpolation is quadratic, so it is exact for light that meets the object up to twice.
    """
    weights = np.vander(albedo, 3) @ np.linalg.inv(np.vander(TRACED_ALBEDOS, 3))
    painted: Pixels = np.einsum("hwa,ca->hwc", traced, weights.astype(np.float32))
    return np.maximum(painted, 0)


def expose(linear: Pixels, brightness: str) -> NDArray[np.uint8]:
    """8-bit sRGB (H, W, 3) of linear RGB (H, W, 3), with highlights rolled off as film does."""
    light = linear * _EXPOSURE_OF_BRIGHTNESS[brightness]
    grey = np.einsum("hwc->hw", light)[..., None] / 3
    light += _HIGHLIGHT_BLEACH * grey**2 / (1 + grey)
    tone = light / (1 + light)
    encoded = np.where(tone < 0.0031308, 12.92 * tone, 1.055 * tone ** (1 / 2.4) - 0.055)
    return np.asarray(np.rint(255 * encoded), dtype=np.uint8)
