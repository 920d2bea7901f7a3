"""Decide how much a word's name and its examples count, from the examples' held-out scores.

With no example the name counts alone, as free text does. The priors here lead from that to the
examples, and many examples override them. They were chosen on the training rows of four data sets.
Weights are in log-odds for each standard deviation of a score within the collection.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from comparelearn.arrays import Floats
from comparelearn.learners.discriminant.case_control import Belief, Line, Sample

CORRECTION = 0.75
"""Below 1, since examples resemble each other more than they do the collection's true images, and
the full correction would then put the threshold too high."""

_TRUST = 3.0
"""The prior log-odds that a name is useful."""
_TOP, _NEARLY_FOUND, _DOUBT = 0.99, -1.0, 3.0
"""As free text, a name should give log-odds of _NEARLY_FOUND to the likes, or to the _TOP quantile
of the collection. _DOUBT times its shortfall is taken off _TRUST."""

# Pairs are for the examples' score of the whole image, and of its best region.
_BESIDE_A_NAME, _LIKES_FOR_HALF_BESIDE = np.array([1.2, 1.2]), 4
_WITHOUT_A_NAME, _LIKES_FOR_HALF_WITHOUT = np.array([2.0, 1.4]), np.array([0.5, 3.0])
_NAME_SPREAD, _EXAMPLE_SPREAD, _FIXED = 0.2, 0.35, 0.01

_SHARE_LIMITS, _SHARE_SPREAD = (0.005, 0.9), 1.0
_SHARE_WITHOUT_A_NAME = Belief(-2.0, 2.0)


class Name(NamedTuple):
    trust: float
    """The probability that the name says something about the concept."""
    share: float
    """The log-odds that a random image of the collection matches it as free text."""


NO_NAME = Name(0.0, 0.0)


def judge_name(text: Sample) -> Name:
    """Test a name against chance. `text` holds its log-odds as free text.

    Unlikes can only count against it: a name that merely rejects them may describe something else.
    """
    likes = Sample(text.examples[text.holds], text.holds[text.holds], text.collection)
    share = float(logit(np.clip(expit(text.collection).mean(), *_SHARE_LIMITS)))
    priors = Belief(np.ones(1), _FIXED), Belief(share, _SHARE_SPREAD)
    # A name that says nothing has the cost 0, so this cost is the log of a likelihood ratio.
    cost = max(each.fit(*priors, correction=1.0).cost for each in (likes, text))
    best = max(likes.examples.mean(), np.quantile(text.collection, _TOP))
    return Name(float(expit(_TRUST - _DOUBT * max(0.0, _NEARLY_FOUND - best) - cost)), share)


def weigh(evidence: Sample, name: Name, correction: float) -> Line:
    """Find the weights of the name's log-odds as free text, and of the examples' scores."""
    spreads = evidence.collection.std(axis=0, dtype=np.float64) + 1e-9
    standard = Sample(evidence.examples / spreads, evidence.holds, evidence.collection / spreads)
    line = standard.fit(*_priors(name, int(evidence.holds.sum()), spreads), correction)
    return line._replace(weights=line.weights / spreads)


def _priors(name: Name, likes: int, spreads: Floats) -> tuple[Belief, Belief]:
    """The beliefs about the weights, and about the share of the collection that is true."""
    earned = likes**2 / (likes**2 + _LIKES_FOR_HALF_BESIDE**2)
    beside = earned * _BESIDE_A_NAME
    without = likes / (likes + _LIKES_FOR_HALF_WITHOUT) * _WITHOUT_A_NAME
    of_examples = name.trust * beside + (1 - name.trust) * without
    if len(spreads) == 2:  # There are no regions.
        of_examples = of_examples.sum(keepdims=True)
    means = np.append(name.trust * spreads[0], of_examples)
    # A lone like cannot be held out, so its scores say nothing about their weights.
    doubts = np.full(len(means), _EXAMPLE_SPREAD if likes > 1 else _FIXED)
    doubts[0] = _NAME_SPREAD
    shares = np.array([(name.share, _SHARE_SPREAD), _SHARE_WITHOUT_A_NAME])
    return Belief(means, doubts), Belief(*(np.array([name.trust, 1 - name.trust]) @ shares))
