"""Where a concept that is compared with a collection ends. Its examples were picked by a user, so
their proportions say nothing of it.

Each function gives the scale and bias that make the (examples,) held-out `scores` log-odds.
"""

import numpy as np

from comparelearn.arrays import Bools, Floats
from comparelearn.learners.calibration import fit_platt

# How far the scores of true images typically spread, in standard deviations of the collection's.
_TYPICAL_SPREAD = 0.55
# The log-odds that one standard deviation of held-out scores is worth, at the least.
_STEEPNESS = 3.0


def calibrate_on_marks(scores: Floats, holds: Bools, fitted: Floats) -> tuple[float, float]:
    """Platt scaling, but with the boundary no higher than halfway between the `fitted` scores of
    the likes and of the unlikes.

    Unlikes are often the nearest misses, or far outnumber the likes. Held out, they then push the
    boundary above every image, though the ranking is right.
    """
    scale, bias = fit_platt(scores, holds)
    halfway = float(fitted[holds].mean() + fitted[~holds].mean()) / 2
    if scale * halfway + bias >= 0:
        return scale, bias
    deviations = scores - np.where(holds, scores[holds].mean(), scores[~holds].mean())
    spread = max(deviations.std(), 0.1 * scores.std(), 1e-6)
    scale = max(scale, float(_STEEPNESS / spread))
    return scale, -scale * halfway


def calibrate_on_likes(scores: Floats, holds: Bools, collection: Floats) -> tuple[float, float]:
    """With too few counter-examples to place the boundary, put it just below the liked images.

    Presuming the collection false would not do: any share of it may be true.
    """
    likes, others = scores[holds], scores[~holds]
    # A lone example was not held out, so its own score is far too high.
    level = likes.mean() if len(likes) > 1 else min(likes[0], np.quantile(collection, 0.99))
    typical = _TYPICAL_SPREAD * max(collection.std(), 0.1 * abs(level - collection.mean()), 1e-6)
    spread = np.sqrt((len(likes) * likes.var() + 3 * typical**2) / (len(likes) + 2))
    boundary = level - spread
    if len(others):  # They allow a wider margin, up to halfway to them.
        widest = level - spread * (1 + min(1, len(others) / 10))
        boundary = np.clip((level + others.mean()) / 2, widest, boundary)
    return 2 / spread, -2 * boundary / spread
