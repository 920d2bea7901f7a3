"""Decide how much a word's name and its examples count, from the examples' held-out scores.

With no example the name counts alone, as free text does. The priors here lead from that to the
examples, and many examples override them. They were chosen on the training rows of four data sets.
Weights are in log-odds for each standard deviation of a score within the collection.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from comparelearn.arrays import FINAL, MIDDLE, REGIONS
from comparelearn.scoring.discriminant.case_control import Belief, Line, Sample

CORRECTION = 0.75
"""Below 1, since examples resemble each other more than they do the collection's true images, and
the full correction would then put the threshold too high."""

_TRUST = 3.0
"""The prior log-odds that a name is useful."""
_TOP, _NEARLY_FOUND, _DOUBT = 0.99, -1.0, 3.0
"""As free text, a name should give log-odds of _NEARLY_FOUND to the likes, or to the _TOP quantile
of the collection, and the likes should reach the collection's mean. _DOUBT times the shortfalls is
taken off _TRUST."""


class _Worth(NamedTuple):
    """The weight expected of the examples' score in one layer, once there are many likes."""

    beside_a_name: float
    without_a_name: float
    likes_for_half: float
    """How many likes earn half the weight without a name."""


_WORTH = {
    FINAL: _Worth(1.0, 1.5, 0.5),
    MIDDLE: _Worth(0.6, 0.8, 0.5),
    REGIONS: _Worth(1.1, 1.3, 3.0),
}
_TOTALS = np.sum(list(_WORTH.values()), axis=0)
_LIKES_FOR_HALF_BESIDE_A_NAME = 4
_NAME_SPREAD, _FIXED = 0.2, 0.01
_SPREAD_BY_LIKES = (1, 2, 5, 10), (_FIXED, 0.3, 0.3, 0.6)
"""How far the examples' weights may stray. A lone like cannot be held out, so moves none."""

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
    shortfalls = _NEARLY_FOUND - best, text.collection.mean() - likes.examples.mean()
    return Name(float(expit(_TRUST - _DOUBT * np.maximum(shortfalls, 0).sum() - cost)), share)


def weigh(evidence: Sample, layers: list[str], name: Name, correction: float) -> Line:
    """Weigh the name's log-odds as free text, and the examples' score in each of `layers`."""
    spreads = evidence.collection.std(axis=0, dtype=np.float64) + 1e-9
    standard = Sample(evidence.examples / spreads, evidence.holds, evidence.collection / spreads)
    line = standard.fit(*_priors(name, layers, int(evidence.holds.sum()), spreads[0]), correction)
    return line._replace(weights=line.weights / spreads)


def _priors(name: Name, layers: list[str], likes: int, spread: float) -> tuple[Belief, Belief]:
    """The beliefs about the weights, and about the share of the collection that is true."""
    beside, without, half = np.array([_WORTH[layer] for layer in layers]).T
    # Fewer layers share the same total weight.
    beside, without = beside / beside.sum() * _TOTALS[0], without / without.sum() * _TOTALS[1]
    beside *= likes**2 / (likes**2 + _LIKES_FOR_HALF_BESIDE_A_NAME**2)
    without *= likes / (likes + half)
    means = np.append(name.trust * spread, name.trust * beside + (1 - name.trust) * without)
    doubts = np.full(len(means), np.interp(likes, *_SPREAD_BY_LIKES))
    doubts[0] = _NAME_SPREAD
    shares = np.array([(name.share, _SHARE_SPREAD), _SHARE_WITHOUT_A_NAME])
    return Belief(means, doubts), Belief(*(np.array([name.trust, 1 - name.trust]) @ shares))
