"""Logistic regression from examples that a user picked, for the collection that will be searched.

How many likes and unlikes a user gives says little about how common a concept is. So the likes are
taken as draws from the collection's true images, and the unlikes from its false ones (Lancaster and
Imbens, 1996). With p an image's probability and s the collection's mean of it, a like has the
likelihood p / s, and an unlike (1 - p) / (1 - s). That needs no unlike at all.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.optimize
from scipy.special import expit, logit

from comparelearn.arrays import Bools, Floats

_EDGE = 1e-9
_TAIL = 4.0
"""The prior on a weight has Student's heavy tails, so that clear evidence overrides it."""


class Belief(NamedTuple):
    """A prior's centre and scale."""

    mean: Floats | float
    spread: Floats | float


class Line(NamedTuple):
    """`evidence @ weights + bias` is the log-odds."""

    weights: Floats
    bias: float
    cost: float
    """The negative log of the likelihood and the priors."""


@dataclass(frozen=True)
class Sample:
    """Some kinds of evidence for one concept. An example's own label has not shaped its row."""

    examples: Floats
    """(examples, kinds)"""
    holds: Bools
    """(examples,)"""
    collection: Floats
    """(images, kinds)"""

    def fit(self, weights: Belief, share: Belief, correction: float) -> Line:
        """The likeliest line whose weights are not negative.

        Args:
            weights: The prior on each kind's weight.
            share: The prior on the log-odds of a random image of the collection.
            correction: From 0, for a plain logistic regression that takes the examples'
                proportions for the collection's, to 1, which ignores them.
        """
        # Centred, so that the bias does not depend on the weights, and the search is quick.
        centre = self.collection.mean(axis=0, dtype=np.float64)
        examples, collection = (
            np.asfortranarray(np.column_stack([rows - centre, np.ones(len(rows))]))
            for rows in (self.examples, self.collection)
        )
        signed = examples * np.where(self.holds, -1, 1)[:, np.newaxis]
        likes, unlikes = correction * self.holds.sum(), correction * (~self.holds).sum()

        def cost_and_gradient(line: Floats) -> tuple[float, Floats]:
            against, chances = signed @ line, expit(collection @ line)
            of_truth = expit(-against)
            mean = np.clip(chances.mean(), _EDGE, 1 - _EDGE)
            weights_off = (line[:-1] - weights.mean) / weights.spread
            share_off = (logit(mean) - share.mean) / share.spread
            cost = (
                (np.maximum(against, 0) - np.log(np.maximum(of_truth, 1 - of_truth))).sum()
                + likes * np.log(mean)
                + unlikes * np.log1p(-mean)
                + np.log1p(weights_off**2 / _TAIL).sum() * _TAIL / 2
                + share_off**2 / 2
            )
            by_mean = likes / mean - unlikes / (1 - mean)
            by_mean += share_off / share.spread / (mean * (1 - mean))
            gradient = (1 - of_truth) @ signed
            gradient += by_mean / len(collection) * (chances * (1 - chances)) @ collection
            gradient[:-1] += weights_off / weights.spread / (1 + weights_off**2 / _TAIL)
            return cost, gradient

        start = np.append(weights.mean, share.mean)
        bounds = [(0, None)] * len(centre) + [(None, None)]
        best = scipy.optimize.minimize(cost_and_gradient, start, jac=True, bounds=bounds)
        return Line(best.x[:-1], float(best.x[-1] - centre @ best.x[:-1]), float(best.fun))
