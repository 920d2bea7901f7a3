"""Score images against a concept's name, in the linear form that the default learner stores.

A raw cosine mostly says how well an image suits any caption. So a name's direction is what sets it
apart from other text: everyday words, and some nonsense.
"""

from typing import NamedTuple

import numpy as np

from comparelearn.arrays import (
    FINAL,
    REGIONS,
    Features,
    Floats,
    best_region_scores,
    project_unit_rows,
    unit_rows,
)


class Curve(NamedTuple):
    """`slope * score + bias` is the log-odds."""

    slope: float
    bias: float


REGION_WEIGHT = 0.8
"""How much an image's best region counts, beside the whole image."""

# A backbone's `name_length` fits its scores to these.
WITH_REGIONS = Curve(slope=15.3, bias=-4.15)
WHOLE_IMAGE = Curve(slope=33.9, bias=-3.63)

_NONSENSE_SHARE = 0.25
"""Of what is subtracted from a name. The rest is the everyday words' mean."""
_SENSE_BY_PLACE = (0.35, 0.8), (1.0, 0.25)
"""How far a text lies on the way from words to nonsense, and its `sense` there."""


def name_directions(embeddings: Floats, everyday: Floats, nonsense: Floats) -> Floats:
    """-> (names, width). Each has the length 1, and less if its name is close to nonsense."""
    offsets, axis = embeddings - everyday, nonsense - everyday
    lengths = sense(embeddings, everyday, nonsense)[:, np.newaxis]
    return np.asarray(unit_rows(offsets - _NONSENSE_SHARE * axis) * lengths)


def sense(embeddings: Floats, everyday: Floats, nonsense: Floats) -> Floats:
    """-> (texts,): 1 for real words, and less for what is close to random letters."""
    axis = nonsense - everyday
    nonsensical = np.vecdot(embeddings - everyday, axis)  # The same in any batch, unlike `@`.
    return np.asarray(np.interp(nonsensical / (axis @ axis), *_SENSE_BY_PLACE), np.float32)


def curve_for(features: Features) -> Curve:
    return WITH_REGIONS if REGIONS in features else WHOLE_IMAGE


def name_scores(features: Features, directions: Floats) -> Floats:
    """-> (images, names): the cosine with the whole image, plus that with its best region."""
    scores = project_unit_rows(features[FINAL], directions.T)
    if REGIONS in features:
        scores += REGION_WEIGHT * best_region_scores(features[REGIONS], directions.T)
    return scores


def name_log_odds(features: Features, directions: Floats) -> Floats:
    """-> (images, names): the log-odds that each name is true of each image."""
    slope, bias = curve_for(features)
    return slope * name_scores(features, directions) + bias
