"""Score images against text: a phrase in a query, or a concept's name.

A raw cosine mostly says how well an image suits any caption. So a text's direction is what sets it
apart from other text: everyday nouns, and some nonsense.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from comparelearn.arrays import (
    FINAL,
    REGIONS,
    Features,
    Floats,
    best_of_regions,
    best_region_scores,
    project_unit_rows,
    unit_rows,
)
from comparelearn.scoring.prompts import phrase_prompts
from comparelearn.scoring.reference_words import NONSENSE, NOUNS

EncodeTexts: TypeAlias = Callable[[Sequence[str]], Floats]


class Curve(NamedTuple):
    """`slope * score + bias` is the log-odds."""

    slope: float
    bias: float


REGION_WEIGHT = 0.8
"""How much an image's best region counts, beside the whole image."""

# benchmarks/free_text.py fits both on the words of three data sets. The biases are then raised by
# 0.4, since the cost of a missed image is usually above that of a false hit.
WITH_REGIONS = Curve(slope=15.3, bias=-4.15)
WHOLE_IMAGE = Curve(slope=33.9, bias=-3.63)
_WHOLE_IMAGE_HANDICAP = 1.0
"""In log-odds, since an image that has regions gets two chances."""

_NONSENSE_SHARE = 0.25
"""Of what is subtracted from a text. The rest is the nouns' mean."""
_LENGTH_BY_NONSENSE = (0.35, 0.8), (1.0, 0.25)
"""How far a text lies on the way from nouns to nonsense, and the length of its direction there."""


def reference_vectors(encode_texts: EncodeTexts) -> Floats:
    """-> (2, width): the mean embeddings of everyday nouns and of nonsense."""
    return np.stack([_embed(encode_texts, words).mean(axis=0) for words in (NOUNS, NONSENSE)])


def text_directions(encode_texts: EncodeTexts, reference: Floats, texts: Sequence[str]) -> Floats:
    """-> (texts, width). A direction has the length 1, and less if its text is close to nonsense.

    `reference` is the backbone's `reference_vectors`.
    """
    nouns, nonsense = reference
    offsets, axis = _embed(encode_texts, texts) - nouns, nonsense - nouns
    nonsensical = offsets @ axis / (axis @ axis)
    lengths = np.interp(nonsensical, *_LENGTH_BY_NONSENSE).astype(np.float32)
    return np.asarray(unit_rows(offsets - _NONSENSE_SHARE * axis) * lengths[:, np.newaxis])


def curve_for(features: Features) -> Curve:
    return WITH_REGIONS if REGIONS in features else WHOLE_IMAGE


def text_scores(features: Features, directions: Floats) -> Floats:
    """-> (images, texts): the cosine with the whole image, plus that with its best region."""
    scores = project_unit_rows(features[FINAL], directions.T)
    if REGIONS in features:
        scores += REGION_WEIGHT * best_region_scores(features[REGIONS], directions.T)
    return scores


def phrase_log_odds(features: Features, directions: Floats) -> Floats:
    """-> (images, texts): the log-odds that each text is true of each image."""
    slope, bias = curve_for(features)
    return slope * text_scores(features, directions) + bias


def free_text_log_odds(whole: Floats, regions: Floats | None) -> Floats:
    """As `phrase_log_odds`, but the whole image may also pass alone.

    Some text, such as "black and white", describes a picture and none of its parts.

    Args:
        whole: (images, texts): the cosines with the whole images.
        regions: (images, regions, texts): those with their regions, if they have any.
    """
    alone = WHOLE_IMAGE.slope * whole + WHOLE_IMAGE.bias
    if regions is None:
        return alone
    both = WITH_REGIONS.slope * (whole + REGION_WEIGHT * best_of_regions(regions))
    return np.asarray(np.maximum(both + WITH_REGIONS.bias, alone - _WHOLE_IMAGE_HANDICAP))


def _embed(encode_texts: EncodeTexts, texts: Sequence[str]) -> Floats:
    """-> (texts, width): the mean over each text's prompts, at unit length."""
    vectors = unit_rows(encode_texts([each for text in texts for each in phrase_prompts(text)]))
    return unit_rows(vectors.reshape(len(texts), -1, vectors.shape[1]).mean(axis=1))
