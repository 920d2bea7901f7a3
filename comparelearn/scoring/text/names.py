"""A concept's name as a linear score, which follows its log-odds as free text in one index.

A taught word starts from that. In this form it costs two products an image, and needs no text
encoder or vocabulary once it is stored.
"""

import numpy as np
import scipy.optimize

from comparelearn.arrays import (
    FINAL,
    REGIONS,
    Features,
    Floats,
    best_of_regions,
    sigmoid,
    unit_rows,
)
from comparelearn.data.labels import Name
from comparelearn.logic import Concept, Vocabulary
from comparelearn.scoring.projections import Exact
from comparelearn.scoring.shared_work import SharedFeatures, work_on
from comparelearn.scoring.text.phrases import SAMPLE_SIZE, ScoredPhrase
from comparelearn.scoring.text.reader import TextReader
from comparelearn.scoring.whitening import Whitening

_RIDGE, _RIDGE_IMAGES, _STEPS = 0.01, 4, 6
_WEIGHT_OF_FALSE, _WEIGHT_OF_TRUE = 0.01, 0.06
"""Of an image that is surely so, beside about .25 for one at the threshold."""


def names_among(reader: TextReader, words: Vocabulary, examples: Features) -> dict[Concept, Name]:
    """Each concept's name where there is no index, so that its examples stand in for one."""
    layers = [layer for layer in (FINAL, REGIONS) if layer in examples]
    sample = SharedFeatures({layer: examples[layer][:SAMPLE_SIZE] for layer in layers})
    reader.read_ahead([each.word for each in words])
    return {each: linear_name(reader.phrase(each.word, sample), sample) for each in words}


def linear_name(phrase: ScoredPhrase, sample: Features) -> Name:
    """Fit a line along the phrase's own direction, and then what is left on the whole image."""
    direction, exact = phrase.direction(), phrase.log_odds(sample)
    yes, no = sigmoid(exact), sigmoid(-exact)
    weights = np.asarray(yes * no + _WEIGHT_OF_TRUE * yes + _WEIGHT_OF_FALSE * no, np.float32)
    images, along = Exact(sample), direction[:, np.newaxis]
    in_regions = [best_of_regions(images.regions(along))] if images.has_regions else []
    columns = np.hstack([whole := images.whole(along), *in_regions, np.ones_like(whole)])
    *slopes, bias = line = _rising_line(columns, exact, weights)
    whitening, points = work_on(sample).once("for names", lambda: _whitened(sample))
    errors, rest = (exact - columns @ line).astype(np.float32), np.zeros_like(points[0])
    for _ in range(_STEPS):  # Steepest descent, stopped early so that it holds for other images.
        along = points @ (gradient := (weights * errors) @ points)
        step = gradient @ gradient / (weights @ along**2 + 1e-20)
        rest, errors = rest + step * gradient, errors - step * along
    more, offset = whitening.on_points(rest)
    whole, region = slopes[0] * direction + more, slopes[-1] * direction * (REGIONS in sample)
    return Name(whole.astype(np.float32), region.astype(np.float32), float(bias + offset))


def _whitened(sample: Features) -> tuple[Whitening, Floats]:
    points, count = unit_rows(sample[FINAL]), len(sample[FINAL])
    shares = np.full(count, 1 / count, np.float32)
    whitening = Whitening(points, shares, count, _RIDGE + _RIDGE_IMAGES / count)
    return whitening, whitening(points)


def _rising_line(columns: Floats, targets: Floats, weights: Floats) -> Floats:
    """Weighted least squares, in which only the last coefficient may be negative."""
    roots, bounds = np.sqrt(weights), ([*[0] * (columns.shape[1] - 1), -np.inf], np.inf)
    return np.asarray(
        scipy.optimize.lsq_linear((columns.T * roots).T, targets * roots, bounds, "bvls").x
    )
