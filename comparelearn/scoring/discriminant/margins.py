"""Keep the threshold low enough for true images that come from another camera than the examples.

Held-out examples come from the same source as the rest, so they cannot show how much lower such
images score.
"""

import numpy as np

from comparelearn.arrays import Floats
from comparelearn.scoring.discriminant.case_control import Sample

_HIGHEST, _OWED_TO_THE_SOURCE = 0.997, 0.85
"""If the likes' mean lies above that quantile of the collection, this share of the difference is
put down to their source, and the threshold is lowered by it."""
_CLEARANCE = 1.25
"""The highest unlike stays this many margins below the likes."""
_REACHING = (0.1, 0.2)
"""Shares of the collection's candidates that reach the median like: up to the first they are surely
from another source, and from the second on surely not."""


def other_source(likes: Floats, collection: Floats, lowest: float) -> float:
    """From 0 to 1, how sure it is that the collection's true images are unlike the likes.

    Its candidates are the images that score above `lowest`. If they came from the likes' source,
    about half of them would reach the median like.
    """
    candidates = collection[collection > lowest]
    reaching = np.mean(candidates >= np.median(likes)) if len(candidates) else 0.0
    return float(np.interp(reaching, _REACHING, (1, 0)))


def with_margin(evidence: Sample, weights: Floats, bias: float) -> float:
    """Raise a fitted bias until the threshold leaves a margin below the likes."""
    scores, collection = evidence.examples @ weights, evidence.collection @ weights
    likes, unlikes = scores[evidence.holds], scores[~evidence.holds]
    if len(likes) == 1:
        return bias
    level, widest = likes.mean(), collection.std()
    if len(unlikes):  # They allow a margin of up to halfway to them.
        halfway = (level - unlikes.mean()) / 2
        widest = max(widest, halfway * other_source(likes, collection, level - halfway))
    # Likes that vary as much as this have already shown how low a true image can score.
    margin = np.sqrt(max(0.0, widest**2 - likes.var(ddof=1)))
    margin += _OWED_TO_THE_SOURCE * max(0.0, level - np.quantile(collection, _HIGHEST))
    if len(unlikes):
        margin = min(margin, (level - np.quantile(unlikes, _HIGHEST)) / _CLEARANCE)
    else:
        margin = min(margin, _drop_across_gap(likes, collection, margin) / _CLEARANCE)
    return max(bias, float(margin - level)) if margin > 0 else bias


def _drop_across_gap(likes: Floats, collection: Floats, margin: float) -> float:
    """How far below the likes the collection resumes after a gap of half the margin, or infinity.

    The images below the gap stand in for unlikes. That needs a group above it which reaches the
    likes and outnumbers them: the collection's own true images.
    """
    ranked = np.sort(collection)[::-1]
    gaps = np.flatnonzero(-np.diff(ranked) > margin / 2)
    gaps = gaps[(gaps >= len(likes)) & (ranked[gaps + 1] < likes.min())]
    if not len(gaps) or np.median(ranked[: gaps[0] + 1]) < likes.mean() - margin / 10:
        return np.inf
    return float(likes.mean() - ranked[gaps[0] + 1])
