"""Tell whether two pictures are one, after lining them up and matching their brightness."""

import numpy as np
from PIL import Image

from comparelearn.arrays import Floats

FINE_SIDE = 128

_MOST_CROP = 0.125
"""At each edge. A little above the tenth that counts, so that the search can reach that."""
_FIRST_CROPS = 0, -0.04, 0.04, -0.08, 0.08
_ALIGNED_AT, _STEPS = (12, 24, 48), 3
_MOST_MISFIT = 0.25
"""The share of a picture's deviation that may be left unexplained, once the two are lined up."""
_SLACK = 0.5
"""An edge may lie this many pixels off, or be blurred by as much."""
_NEARLY_WHITE = 225
"""Brightening clips the highlights, which no curve brings back."""
_MOST_DIFFERENCE = 8.0
"""In levels of 255, over two by two pixels. Compression leaves less, and a thin crack more."""


def line_up(first: Image.Image, second: Image.Image) -> Floats | None:
    """The shares to cut off at the left, top, right and bottom, or None if the two do not fit.

    A positive share is cut off the first picture, and a negative one off the second.
    """
    grey = first.convert("F"), second.convert("F")
    starts = (_improved(*grey, np.full(4, each), _ALIGNED_AT[0]) for each in _FIRST_CROPS)
    crop, misfit = min(starts, key=lambda each: each[1])
    for side in _ALIGNED_AT:
        for _ in range(_STEPS):
            crop, misfit = _improved(*grey, crop, side)
        if misfit > 2 * _MOST_MISFIT:
            return None
    return crop if misfit <= _MOST_MISFIT else None


def largest_difference(first: Image.Image, second: Image.Image, crop: Floats) -> float:
    """How much the two differ anywhere, beyond what resizing and brightening explain."""
    side = min(FINE_SIDE, max(_ALIGNED_AT[1], min(*first.size, *second.size) // 2))
    grey = first.convert("F"), second.convert("F")
    for _ in range(2):
        crop, _ = _improved(*grey, crop, side)
    darker, brighter = sorted([_cut(first, crop, side), _cut(second, -crop, side)], key=np.mean)
    # One curve for all channels, so that another colour is a difference.
    shares = np.linspace(0.01, 0.99, 25)
    before, after = ([0, *np.quantile(each, shares), 255] for each in (darker, brighter))
    expected = np.interp(darker, before, after)
    edges = np.hypot(*np.gradient(brighter, axis=(0, 1))).max(axis=2, keepdims=True)
    excess = (np.abs(brighter - expected) - _SLACK * edges).clip(0)
    excess = np.mean(excess * (np.minimum(brighter, expected) < _NEARLY_WHITE), axis=2)
    return float((excess[1:, 1:] + excess[1:, :-1] + excess[:-1, 1:] + excess[:-1, :-1]).max() / 4)


def agree_in_detail(first: Image.Image, second: Image.Image, crop: Floats) -> bool:
    return largest_difference(first, second, crop) <= _MOST_DIFFERENCE


def _improved(
    first: Image.Image, second: Image.Image, crop: Floats, side: int
) -> tuple[Floats, float]:
    """One step of Gauss and Newton's method. Returns the new crop, and the misfit that is left."""
    moving, fixed = _cut(first, crop, side), _cut(second, -crop, side)
    down, across = np.gradient((moving + fixed) * side / 2)
    along = (np.arange(side) + 0.5) / side
    slopes = across * (1 - along), (down.T * (1 - along)).T, -across * along, -(down.T * along).T
    terms = np.stack([*slopes, moving, moving**2 / 255, np.ones_like(moving)]).reshape(7, -1).T
    solution = np.linalg.lstsq(terms.T @ terms, terms.T @ fixed.ravel())[0]
    misfit = np.std(fixed.ravel() - terms @ solution) / (np.std(fixed) + 1)
    return (crop + solution[:4]).clip(-_MOST_CROP, _MOST_CROP), float(misfit)


def _cut(picture: Image.Image, crop: Floats, side: int) -> Floats:
    left, top, right, bottom = crop.clip(0) * (picture.size * 2)
    box = left, top, picture.width - right, picture.height - bottom
    return np.asarray(picture.resize((side, side), Image.Resampling.BILINEAR, box), float)
