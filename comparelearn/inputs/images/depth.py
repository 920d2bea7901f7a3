"""Scale samples of more than 8 bits to 8, so that a picture shows whatever range it uses."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_OUTLIERS = 0.001
"""The share of samples at each end that may be a sensor's dead or hot pixels."""
_SAMPLED_PIXELS = 1_000_000


class Levels(NamedTuple):
    """The values that are shown as black and as white."""

    black: float
    white: float


def sampling_step(width: int, height: int) -> int:
    """Every so many rows and columns are enough to find a picture's levels."""
    return max(1, math.isqrt(width * height // _SAMPLED_PIXELS))


def levels_of(samples: NDArray[Any]) -> Levels:
    """Choose the levels for a picture with these samples.

    A photograph uses its type's whole range, 0 to 65,535 or 0 to 1, and keeps it. A microscope
    stores 10 or 12 bits in 16, which would be black: there, white is the top of the bits in use. A
    signal that sits on a large offset, as a thermal camera's does, is stretched.
    """
    whole = 1.0 if samples.dtype.kind == "f" else 65535.0
    finite = samples[np.isfinite(samples)].astype(np.float64)
    low, high = np.quantile(finite, [_OUTLIERS, 1 - _OUTLIERS]) if finite.size else (0, 0)
    if low == high and finite.size:  # A few marks on a plain ground are no outliers.
        low, high = finite.min(), finite.max()
    if high <= 0 or whole / 4 <= high <= whole * 1.5:
        white, least_spread = whole, whole / 32
    else:
        white = 2.0 ** math.ceil(math.log2(high + (high > 1))) - (high > 1)
        least_spread = white / 4
    is_offset = 0 < high - low < least_spread or low < min(high, -white / 8)
    return Levels(float(low), float(high)) if is_offset else Levels(0.0, float(white))


def to_eight_bits(samples: NDArray[Any], levels: Levels) -> NDArray[np.uint8]:
    with np.errstate(all="ignore"):
        shares = (samples.astype(np.float32) - levels.black) / (levels.white - levels.black)
        return np.asarray(np.clip(np.nan_to_num(shares * 255 + 0.5), 0, 255), np.uint8)
