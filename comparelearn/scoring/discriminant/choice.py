"""Choose among classes by a softmax of held-out scores, allowing for wrong labels.

Each label is taken to be right, or else to be a slip, and the rate of slips is fitted too.
A hard example lies between two classes and a mislabelled one deep in another, so weak scores alone
do not raise the rate.
"""

from typing import NamedTuple

import numpy as np
import scipy.optimize

from comparelearn.arrays import Floats, Ints

_WEIGHT, _LOG_WEIGHT_SPREAD, _BIAS_SPREAD = 6.0, 1.0, 2.0
"""The priors, for scores that run from 0 to 1."""
_RIGHT_LABELS = 15.0
"""The prior on the rate is that of this many more labels, all right."""
_RANDOM_SLIPS = 60.0
"""The prior on what a class is mislabelled as is that of this many slips to random labels."""
_LEAST_RATE, _FIRST_RATE, _MOST_RATE = 1e-3, 0.3, 0.8
"""From a low start, the search can settle on weak scores in place of wrong labels."""


class Choice(NamedTuple):
    weights: Floats
    """(kinds,)"""
    biases: Floats
    """(classes,), for classes that are equally common."""
    log_sizes: Floats
    """What the biases gain among the examples."""
    wrong_rate: float
    slips: Floats
    """(examples, classes): the chance that a slip gives its label to an image of that class."""

    def chances(self, evidence: Floats) -> Floats:
        """(kinds, examples, classes) -> (examples, classes)"""
        odds = np.tensordot(self.weights.astype(np.float32), evidence, 1)
        odds += (self.biases + self.log_sizes).astype(np.float32)
        odds -= odds.max(axis=1, keepdims=True)
        np.exp(odds, out=odds)
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    def label_chances(self, labels: Ints) -> Floats:
        """(examples, classes): the chance of each one's label, if it were of that class."""
        chances = self.wrong_rate * self.slips
        chances[np.arange(len(labels)), labels] += 1 - self.wrong_rate
        return chances

    def wrong_share(self, labels: Ints) -> float:
        return float(self.wrong_rate * (1 - self.slips[np.arange(len(labels)), labels].mean()))


def fit_choice(evidence: Floats, classes: Ints, weights: Floats, doubts: bool = True) -> Choice:
    """`evidence` is (kinds, examples, classes), and `weights` are the examples'.

    Unless it `doubts` them, the labels are taken to be right.
    """
    kinds, _, count = evidence.shape
    rows, sizes = np.arange(len(classes)), np.bincount(classes, weights, count) + 1e-9
    # The biases' prior is centred where the classes' means balance.
    even = weights / sizes[classes] / len(np.unique(classes))
    middle = even.astype(np.float32) @ evidence
    evidence = evidence - middle[:, np.newaxis]
    slips = _slips(evidence.sum(axis=0), classes)
    # The only example of a class weighs nothing, since without it nothing is known of the class.
    weights = (weights * np.clip(sizes[classes] - 1, 0, 1)).astype(np.float32)
    spreads = np.repeat([_LOG_WEIGHT_SPREAD, _BIAS_SPREAD], [kinds, count])
    # The search needs far fewer steps in units that give every number a like curvature.
    curvatures = np.hstack([np.full(kinds, weights.sum()), sizes / 4, weights.sum() / 50])
    units = 1 / np.sqrt(1 + curvatures)

    def unpacked(numbers: Floats) -> Choice:
        scales, rate = _WEIGHT * np.exp(numbers[:kinds]), float(np.exp(numbers[-1]))
        return Choice(scales, numbers[kinds:-1], np.log(sizes), rate, slips)

    def cost_and_gradient(in_units: Floats) -> tuple[float, Floats]:
        choice, offsets = unpacked(in_units * units), (in_units * units)[:-1] / spreads
        chances, rate = choice.chances(evidence), choice.wrong_rate
        right, slipped = chances[rows, classes], np.vecdot(chances, slips)
        likelihoods = (1 - rate) * right + rate * slipped
        pulls = weights / likelihoods
        errors = slips * (-rate * pulls)[:, np.newaxis]
        errors += weights[:, np.newaxis]
        errors[rows, classes] -= (1 - rate) * pulls
        errors *= chances
        by_line = np.append(np.tensordot(evidence, errors) * choice.weights, errors.sum(axis=0))
        by_rate = pulls @ (right - slipped) + _RIGHT_LABELS
        cost = offsets @ offsets / 2 - weights @ np.log(likelihoods, dtype=np.float64)
        cost += _RIGHT_LABELS * rate
        return cost, np.append(by_line + offsets / spreads, by_rate * rate) * units

    rates = np.log([_LEAST_RATE, _FIRST_RATE, _MOST_RATE] if doubts else [_LEAST_RATE] * 3)
    bounds = np.vstack([np.outer(spreads, [-5, 5]), rates[::2]]) / units[:, np.newaxis]
    start, options = np.hstack([np.ones(kinds), np.zeros(count), rates[1]]), {"ftol": 1e-7}
    best = scipy.optimize.minimize(
        cost_and_gradient, start / units, jac=True, bounds=bounds, options=options
    )
    found = unpacked(best.x * units)
    return found._replace(biases=found.biases - found.weights @ middle)


def _slips(scores: Floats, labels: Ints) -> Floats:
    """They follow the other examples whose best score and label disagree."""
    guesses, count = scores.argmax(axis=1), scores.shape[1]
    rows = np.flatnonzero(guesses != labels)
    own, confusion = np.zeros(scores.shape, np.float32), np.zeros((count, count), np.float32)
    own[rows, guesses[rows]] = 1
    np.add.at(confusion, (labels[rows], guesses[rows]), 1)
    random = (_RANDOM_SLIPS * np.bincount(labels)[labels, None] / len(labels)).astype(np.float32)
    totals = confusion.sum(axis=0) - own + _RANDOM_SLIPS
    return np.asarray((confusion[labels] - own + random) / totals)
