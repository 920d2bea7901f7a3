"""Turn the detectors of an attribute's values into one choice among them and "none of these"."""

from typing import NamedTuple

import numpy as np
import scipy.optimize
from scipy.special import expit, log_softmax, logit, logsumexp

from comparelearn.arrays import Floats, Ints
from comparelearn.learners.discriminant.case_control import Belief, Sample
from comparelearn.learners.discriminant.detectors import DetectorFit

_WEIGHT_SPREAD = 0.5
_SHARE_SPREAD, _SHARE_LIMITS = 1.0, (0.005, 0.95)
_RELAXATION = 0.8


class Combination(NamedTuple):
    of_values: float
    """The weight of the joint discriminant in the choice of a value..."""
    of_detectors: float
    """...and of the detectors."""
    slope: float
    """With `bias`, turns the detectors' summed odds into the log-odds of having any value."""
    bias: float

    def __call__(self, value_logits: Floats, detected: Floats) -> Floats:
        """Both (images, values) -> each value's log-odds against "none of these"."""
        which = log_softmax(self.of_values * value_logits + self.of_detectors * detected, axis=1)
        any_value = self.slope * logsumexp(detected, axis=1, keepdims=True) + self.bias
        return np.asarray(which + any_value)


def fit_combination(value_logits: Floats, fit: DetectorFit, values: Ints) -> Combination:
    """Fit on held-out scores.

    Args:
        value_logits: (examples whose value is known, values), from the joint discriminant.
        fit: The detectors.
        values: (examples,): each one's value, one past the last for none, and -1 if unknown.
    """
    detected, values = fit.held_out[values >= 0], values[values >= 0]
    has_value = values < detected.shape[1]
    was_held_out = has_value & (np.bincount(values)[values] > 1)
    weights = _fit_weights(
        np.stack([value_logits, detected])[:, was_held_out], values[was_held_out]
    )
    if has_value.all() and not fit.correction:
        return Combination(*weights, slope=1.0, bias=0.0)
    own, others = (logsumexp(each, axis=1, keepdims=True) for each in (detected, fit.collection))
    share = logit(np.clip(expit(fit.collection).sum(axis=1).mean(), *_SHARE_LIMITS))
    line = Sample(own, has_value, others).fit(
        Belief(np.ones(1), _WEIGHT_SPREAD),
        Belief(share, _SHARE_SPREAD),
        _RELAXATION * fit.correction,
    )
    return Combination(*weights, slope=float(line.weights[0]), bias=line.bias)


def _fit_weights(scores: Floats, values: Ints) -> tuple[float, float]:
    """The weights of (2, examples, values) scores. With few examples, the detectors count alone."""
    expected = np.array([0.0, 1.0])

    def cost(weights: Floats) -> float:
        chosen = log_softmax(np.tensordot(weights, scores, 1), axis=1)[range(len(values)), values]
        return float(np.square((weights - expected) / _WEIGHT_SPREAD).sum() / 2 - chosen.sum())

    first, second = scipy.optimize.minimize(cost, expected, bounds=[(0, None)] * 2).x
    return float(first), float(second)
