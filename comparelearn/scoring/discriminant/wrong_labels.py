"""Leave out the examples with a wrong value, if an attribute has many of them.

Each label is taken to be right, or else to be any other value, and the rate of that is fitted to
held-out scores. A hard example lies between two values and a mislabelled one deep in another, so a
weak classifier alone does not raise the rate.
"""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from comparelearn.arrays import FINAL, MIDDLE, Bools, Features, Floats, Ints
from comparelearn.data.labels import Examples
from comparelearn.scoring.discriminant.fisher import fit_and_validate
from comparelearn.scoring.discriminant.linear import Standardiser
from comparelearn.scoring.folds import random_folds

_LOG = logging.getLogger(__name__)

_FEWEST_EXAMPLES = 100
"""Fewer were probably picked one by one, often just because the model got them wrong."""
_FEWEST_OF_A_VALUE = 10
"""With fewer, the others say too little about what the value looks like."""
_SHRINKAGE = 4.0
"""Heavy, so that the discriminant cannot memorise wrong labels."""
_SCALES = np.geomspace(0.01, 100, 80)
_RATES = [percent / 100 for percent in range(2, 46)]
"""The first is harmless, and about what the odd images of a clean data set amount to."""
_EVIDENCE = 3.0
"""Another rate must explain the labels better than that one, by this log-likelihood."""
_ROUNDS = 2
_SCORES_AT_ONCE, _LEAST_LOG_ODDS = 100_000, -80.0


class _Noise(NamedTuple):
    rate: float
    wrong: Bools
    """(examples,): whether the label is more likely wrong than right."""
    evidence: float
    """The log of the likelihood ratio against the first rate that was tried."""


def without_wrong_labels(examples: Examples, attribute: str) -> Examples:
    """The examples of one attribute, less those that clearly show another of its values."""
    values = examples.labels.values(attribute)
    words = len(examples.labels.vocabulary)
    counts = np.bincount(values[values >= 0], minlength=words)[:words]
    common = np.flatnonzero(counts >= _FEWEST_OF_A_VALUE)
    rows = np.flatnonzero(np.isin(values, common))
    if len(common) < 2 or len(rows) < _FEWEST_EXAMPLES:
        return examples
    layers = [layer for layer in (FINAL, MIDDLE) if layer in examples.features]
    features = {layer: examples.features[layer][rows] for layer in layers}
    wrong = rows[_find_wrong(features, common.searchsorted(values[rows]))]
    if not len(wrong):
        return examples
    _LOG.warning(
        "%d of the %d examples of %r look like another of its values, so they were left out of "
        "the fit. They are still stored.",
        *(len(wrong), len(examples), attribute),
    )
    return examples.take(np.delete(np.arange(len(examples)), wrong))


def _find_wrong(features: Features, classes: Ints) -> Bools:
    """Test on the final layer, which is cheap. Then judge on all layers, without the suspects."""
    wrong = np.zeros(len(classes), bool)
    final = Standardiser(features, [FINAL])(features)
    noise = _fit_noise(_held_out_scores(final, classes, ~wrong), classes, _RATES)
    if noise.evidence < _EVIDENCE:
        return wrong
    inputs = Standardiser(features, list(features))(features)
    for _ in range(_ROUNDS):
        noise = _fit_noise(_held_out_scores(inputs, classes, ~noise.wrong), classes, [noise.rate])
    return noise.wrong


def _held_out_scores(inputs: Floats, classes: Ints, trusted: Bools) -> Floats:
    """-> (examples, classes), each from a fit to trusted examples other than itself."""
    own = classes[trusted]
    weights, biases, held_out = fit_and_validate(
        inputs[trusted], own, classes.max() + 1, random_folds(own), _SHRINKAGE
    )
    scores = inputs @ weights + biases
    scores[trusted] = held_out
    return np.asarray(scores)


def _fit_noise(scores: Floats, classes: Ints, rates: Sequence[float]) -> _Noise:
    """Choose the scores' scale and one of the rates on a grid, as the likelihood has many peaks."""
    centred = (scores - scores.mean(axis=1, keepdims=True)).astype(np.float64)
    centred /= centred.std() or 1.0
    counts, examples = np.bincount(classes), np.arange(len(classes))
    scales = _SCALES[-1:] if _fall_apart(centred) else _SCALES
    # In single precision and in parts that fit the cache, as there may be a thousand values.
    below_best = (centred - centred.max(axis=1, keepdims=True)).astype(np.float32)
    parts = np.array_split(below_best, 1 + below_best.size // _SCORES_AT_ONCE)
    weights = counts.astype(np.float32)
    totals = [[_odds(part, scale) @ weights for scale in scales] for part in parts]
    own = np.array([_odds(below_best[examples, classes], scale) for scale in scales])
    chances = np.minimum(own.astype(np.float64) * counts[classes] / np.hstack(totals), 1)

    def if_right_and_wrong(chance: Floats, rate: float) -> tuple[Floats, Floats]:
        return (1 - rate) * chance, rate * (1 - chance) / (len(counts) - 1)

    fits = np.array([np.log(np.add(*if_right_and_wrong(chances, r))).sum(axis=1) for r in rates])
    rate, scale = divmod(int(fits.argmax()), len(scales))
    wrong = np.less(*if_right_and_wrong(chances[scale], rates[rate]))
    # A value that would lose most of its examples is one that the features do not show.
    wrong &= (np.bincount(classes, wrong) <= counts / 2)[classes]
    return _Noise(rates[rate], wrong, float(fits.max() - fits[0].max()))


def _odds(below_best: Floats, scale: float) -> Floats:
    return np.asarray(np.exp(np.maximum(np.float32(scale) * below_best, _LEAST_LOG_ODDS)))


def _fall_apart(scores: Floats) -> bool:
    """Whether hardly any example lies between two values.

    All are then about equally sure, so a low scale would explain wrong labels as well as a rate.
    """
    second, best = np.sort(scores, axis=1)[:, -2:].T
    narrow, usual = np.quantile(best - second, [0.1, 0.5])
    return bool(narrow > usual / 2)
