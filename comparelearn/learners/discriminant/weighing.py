"""Decide how much a word's name and its examples count, from the examples' held-out scores.

With no example the name counts alone, as free text does. The priors here lead from that to the
examples, and many examples override them. They were chosen on the training rows of four data sets.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from comparelearn.arrays import Floats
from comparelearn.learners.discriminant.case_control import Belief, Line, Sample

CORRECTION = 0.75
"""Below 1, since examples resemble each other more than they do the collection's true images, and
the full correction would then put the threshold too high."""

_TOP = 0.99
_TRUST = 3.0
"""The log-odds that a name is useful, if as free text it nearly finds the likes, or anything..."""
_NEARLY_FOUND, _DOUBT = -1.0, 1.5
"""...and how many times their shortfall from this mean log-odds is taken off."""

# The log-odds that a standard deviation of the examples' scores is expected to be worth: on the
# whole image, and on its best region.
_BESIDE_A_NAME, _WITHOUT_A_NAME = np.array([1.2, 1.2]), np.array([2.0, 1.4])
_HALF_WEIGHT_LIKES = 4
"""Beside a trusted name, this many likes earn half of those weights."""
_HALF_WEIGHT_LIKES_ALONE = np.array([0.5, 3.0])
"""The same without a name, when it takes several likes to find the region that they share."""
_NAME_SPREAD, _EXAMPLE_SPREAD, _FIXED = 0.3, 0.5, 0.01
_SHARE_WITHOUT_A_NAME = Belief(-2.0, 2.0)
_SHARE_LIMITS = 0.005, 0.9


class Name(NamedTuple):
    trust: float
    """The probability that the name says something about the concept."""
    share: float
    """The log-odds that a random image of the collection matches it as free text."""


NO_NAME = Name(0.0, 0.0)


def judge_name(text: Sample) -> Name:
    """Test a name against chance. `text` holds its log-odds as free text."""
    share = float(logit(np.clip(expit(text.collection).mean(), *_SHARE_LIMITS)))
    # A name that says nothing has the cost 0, so this cost is the log of the likelihood ratio.
    cost = text.fit(Belief(np.ones(1), _FIXED), Belief(share, 1.0), correction=1.0).cost
    best = max(text.examples[text.holds].mean(), np.quantile(text.collection, _TOP))
    shortfall = max(0.0, _NEARLY_FOUND - float(best))
    return Name(float(expit(_TRUST - _DOUBT * shortfall - cost)), share)


def weigh(evidence: Sample, name: Name, correction: float) -> Line:
    """Add up the evidence: the name's log-odds as free text, and then the examples' scores, on the
    whole image and, if there are regions, on the best one."""
    spreads = evidence.collection.std(axis=0, dtype=np.float64) + 1e-9
    standard = Sample(evidence.examples / spreads, evidence.holds, evidence.collection / spreads)
    likes, trust = int(evidence.holds.sum()), name.trust
    earned = likes**2 / (likes**2 + _HALF_WEIGHT_LIKES**2)
    of_examples: Floats = trust * earned * _BESIDE_A_NAME
    of_examples += (1 - trust) * likes / (likes + _HALF_WEIGHT_LIKES_ALONE) * _WITHOUT_A_NAME
    if len(spreads) == 2:
        of_examples = of_examples.sum(keepdims=True)
    means = np.append(trust * spreads[0] * (1 - 0.3 * earned), of_examples)
    # A lone like cannot be held out, so its scores say nothing about their weights.
    doubts = np.full(len(means), _EXAMPLE_SPREAD if likes > 1 else _FIXED)
    doubts[0] = _NAME_SPREAD
    share = trust * np.array([name.share, 1.0]) + (1 - trust) * np.array(_SHARE_WITHOUT_A_NAME)
    line = standard.fit(Belief(means, doubts), Belief(*share), correction)
    return line._replace(weights=line.weights / spreads)
