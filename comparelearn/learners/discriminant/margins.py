"""Keep the threshold low enough for true images that come from another camera than the examples.

Held-out examples come from the same source as the rest, so they cannot show how much lower such
images score.
"""

import numpy as np

from comparelearn.arrays import Floats
from comparelearn.learners.discriminant.case_control import Sample

_FAR_APART = 0.1
"""The squared distance, in variances of a feature, at which unlikes are not from the collection."""
_HIGHEST, _OWED_TO_THE_SOURCE = 0.997, 0.85
"""Where the likes score above this quantile of the collection, this share of the excess is theirs
alone."""


def least_bias(evidence: Sample, weights: Floats, unlikes_apart: float) -> float:
    """The least bias that leaves a margin below the likes. It may be minus infinity.

    Args:
        evidence: One word's held-out scores.
        weights: Their weights.
        unlikes_apart: The squared distance of the unlikes' mean from the collection's.
    """
    scores, collection = evidence.examples @ weights, evidence.collection @ weights
    likes, unlikes = scores[evidence.holds], scores[~evidence.holds]
    if len(likes) == 1:
        return -np.inf
    # Near misses, and unlikes from elsewhere, allow a margin of up to halfway to them.
    apart = min(1.0, unlikes_apart / _FAR_APART)
    halfway = apart * (likes.mean() - unlikes.mean()) / 2 if len(unlikes) else 0.0
    # Likes that vary as much as this have already shown how low a true image can score.
    unseen = max(collection.std(), halfway) ** 2 - likes.var(ddof=1)
    excess = max(0.0, likes.mean() - np.quantile(collection, _HIGHEST))
    margin = np.sqrt(max(unseen, 0.0)) + _OWED_TO_THE_SOURCE * excess
    return float(margin - likes.mean()) if margin else -np.inf
