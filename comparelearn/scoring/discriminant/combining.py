"""Turn the detectors of an attribute's values into one choice among them and "none of these"."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from comparelearn.arrays import Floats, Ints, log_sum_exp
from comparelearn.scoring.discriminant.case_control import Belief, Sample
from comparelearn.scoring.discriminant.detectors import DetectorFit
from comparelearn.scoring.discriminant.margins import other_source

_EXAMPLES_FOR_HALF = 20
"""With this many, the joint discriminant and the detectors count alike in the choice of a value."""
_SLOPE_SPREAD, _SHARE_SPREAD, _SHARE_LIMITS = 0.5, 1.0, (0.005, 0.95)
_MARGIN = 1.0
"""The log-odds in favour of having a value, if the collection comes from another source."""
_BOLD = 0.8
"""The share of the case-control correction that is applied..."""
_CAUTIOUS = 0.04
"""...and the share if the collection comes from another source, which alone lowers its scores."""


class Combination(NamedTuple):
    joint_share: float
    """The joint discriminant's share in the choice of a value. The detectors have the rest."""
    slope: float
    """With `bias`, turns the detectors' summed odds into the log-odds of having any value."""
    bias: float

    def __call__(self, value_logits: Floats, detected: Floats) -> Floats:
        """Both (images, values) -> each value's log-odds against "none of these"."""
        which = self.joint_share * value_logits + (1 - self.joint_share) * detected
        which += self.slope * log_sum_exp(detected) + self.bias - log_sum_exp(which)
        return np.asarray(which)


def fit_combination(fit: DetectorFit, values: Ints) -> Combination:
    """`values` holds each example's value, one past the last for none, and -1 if it is unknown."""
    detected, values = fit.held_out[values >= 0], values[values >= 0]
    has_value = values < detected.shape[1]
    earned = len(values) / (len(values) + _EXAMPLES_FOR_HALF)
    choice = Combination(earned, slope=1.0, bias=0.0)
    if has_value.all() and not fit.correction:
        return choice
    own, others = (log_sum_exp(each) for each in (detected, fit.collection))
    share = logit(np.clip(expit(fit.collection).sum(axis=1).mean(), *_SHARE_LIMITS))
    sample = Sample(own, has_value, others)
    priors = Belief(np.ones(1), _SLOPE_SPREAD), Belief(share, _SHARE_SPREAD)
    line = sample.fit(*priors, _CAUTIOUS * fit.correction)
    # One value may look different there, though the others do not.
    scores, nearest = others @ line.weights, fit.collection.argmax(axis=1)
    doubt = max(
        other_source(own[values == value] @ line.weights, scores[nearest == value], -line.bias)
        for value in range(detected.shape[1])
    )
    line = sample.fit(*priors, (doubt * _CAUTIOUS + (1 - doubt) * _BOLD) * fit.correction)
    return choice._replace(slope=float(line.weights[0]), bias=line.bias + doubt * _MARGIN)
