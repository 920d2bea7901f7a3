"""Remove sampling noise, which differs by material and would let a learner cheat."""

from __future__ import annotations

from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sola_data.develop import Pixels

_FLOOR_BLUR = 1.6
_SPECKLE_RATIO = 1.1
_REACH = 3
_BLUR = 2.0
_NORMAL_TOLERANCE = 0.35
# Pixels whose tones differ by this many standard errors still count as alike.
_TONE_TOLERANCE = 2.0


def smooth_floor(traced: Pixels, floor: NDArray[np.bool_]) -> Pixels:
    """Blur the pixels of `traced` (H, W, 3) where `floor` (H, W) holds, leaving the rest out."""
    # Light that glances off a shiny object reaches the floor as rare, bright samples.
    typical = ndimage.median_filter(traced, size=3, axes=(0, 1))
    weight = floor[..., None].astype(np.float32)
    clipped = np.minimum(traced, _SPECKLE_RATIO * typical)
    total = ndimage.gaussian_filter(clipped * weight, _FLOOR_BLUR, axes=(0, 1))
    share = ndimage.gaussian_filter(weight, _FLOOR_BLUR, axes=(0, 1))
    return np.where(floor[..., None], total / np.maximum(share, 1e-6), traced)


def merge_passes(passes: Pixels, normals: Pixels) -> Pixels:
    """One clean image (H, W, 3) from independent passes (P, H, W, 3) and normals (H, W, 3).

    This is non-local means: a pixel is averaged with neighbours that face the same way and whose
    patches differ by no more than the noise, which the spread between the passes measures.
    """
    mean = passes.mean(axis=0)
    tone = _tone(mean)
    variance = _tone(passes).var(axis=0, ddof=1).sum(axis=-1, keepdims=True) / len(passes)
    variance = ndimage.gaussian_filter(variance, 1.5, axes=(0, 1)) + 1e-5
    margin = ((_REACH, _REACH), (_REACH, _REACH), (0, 0))
    padded = [np.pad(layer, margin, "edge") for layer in (tone, variance, normals)]
    height, width, _ = mean.shape
    total, share = np.zeros_like(tone), np.zeros_like(variance)
    for row, column in product(range(2 * _REACH + 1), repeat=2):
        other_tone, other_variance, other_normals = (
            layer[row : row + height, column : column + width] for layer in padded
        )
        unlike = _squared_length(tone - other_tone) / (variance + other_variance)
        distance = (
            ndimage.uniform_filter(unlike, 3, axes=(0, 1)) / _TONE_TOLERANCE**2
            + _squared_length(normals - other_normals) / _NORMAL_TOLERANCE**2
            + ((row - _REACH) ** 2 + (column - _REACH) ** 2) / _BLUR**2
        )
        weight = np.exp(-distance / 2)
        total += weight * other_tone
        share += weight
    return _light(total / share)


def soften(traced: Pixels) -> Pixels:
    """Blur (H, W, 3) by half a pixel as a lens does, so that highlights have no jagged edges."""
    return _light(ndimage.gaussian_filter(_tone(traced), 0.5, axes=(0, 1)))


def _tone(light: Pixels) -> Pixels:
    """Compress light into [0, 1), where one bright sample cannot swamp an average."""
    return light / (1 + light)


def _light(tone: Pixels) -> Pixels:
    return tone / (1 - tone)


def _squared_length(vectors: Pixels) -> Pixels:
    squared: Pixels = np.einsum("hwc,hwc->hw", vectors, vectors)[..., None]
    return squared
