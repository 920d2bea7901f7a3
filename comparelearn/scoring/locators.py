"""Say which regions of an image show an attribute's values, or a phrase.

The result is the two tables that `something(...)` is computed from: see `logic.variables`. This
needs only numpy, so that a search starts quickly. `locating` does the fitting.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from comparelearn.arrays import Floats, narrowed, yes_or_no
from comparelearn.scoring.projections import Projections
from comparelearn.scoring.subspace import Subspace

LOCATORS = "locators"
"""Their key in a concept file."""

CONTEXT = 0.3
"""The share of an image's mean region that is taken off each, since its patches see each other."""

# These are in a locator's scores, which run from 0 for a typical unlike to 1 for a typical like.
_THRESHOLD, _SLOPE = 0.35, 11.0
_BELOW_BEST, _FADE = 0.7, 0.15
"""What an image shows is also in the regions that score up to this much below its best one."""
_RIVAL_SLOPE = 20.0
_PHRASE_SPAN = 0.1
"""The difference in cosine that counts as 1."""

_DISTANCE_SLOPE = 19.0
"""In log-odds, for a distance of one more threshold."""
_LEAST_LOGIT = -80.0
"""Single precision has a much quicker exponential, which would be 0 not far below this."""


class Located(NamedTuple):
    throughout: Floats
    """(images, values + 2): one value in every region, none in any, or it varies."""
    in_region: Floats
    """(images, regions, values + 1): given that it varies."""
    scores: Floats
    """(images, regions, values): how well each region shows each value."""


@dataclass(frozen=True)
class Locator:
    """A linear score of a region for each of an attribute's values.

    The whole image tells values apart better than a region does, but only in images like the
    examples. So it decides in those, and each region is judged alone in the others.
    """

    directions: Floats
    """(width, values)"""
    biases: Floats
    examples: Subspace
    """The images that are like the examples."""
    rival: float
    """The score of a second value from which an image shows several."""
    typicality: float
    """From 0 to 1, how far the examples are images like the indexed ones. To that degree a lone
    concept must be found in the whole image, whether or not that one is like the examples."""
    skill: float | None = None
    """From 0 for chance to 1, how well the held-out examples were told apart. Concept files
    before format 3 do not say."""

    def scores(self, images: Projections) -> Floats:
        """-> (images, regions, values)"""
        # In Fortran's order, numpy's inner loops run over the images, and not over a few values.
        scores = images.regions(self.directions).astype(np.float64, order="F")
        scores += self.biases - CONTEXT * scores.mean(axis=1, keepdims=True)
        return scores

    def locate(self, whole: Floats, images: Projections, columns: Sequence[int]) -> Located:
        """Locate the values in `columns`. The others count as none of them.

        `whole` holds the whole images' probabilities, (images, len(columns) + 1).
        """
        scores, whole = self.scores(images), whole.astype(np.float64, order="F")
        distances = self.examples.distances_from(images.whole(self.examples.axes))
        alike = yes_or_no(_DISTANCE_SLOPE * (1 - distances / np.float64(self.examples.threshold)))
        alone = narrowed(_with_none(_SLOPE * (scores - _THRESHOLD)), columns)
        if scores.shape[2] > 1:
            single = yes_or_no(_RIVAL_SLOPE * (self.rival - _second_best(scores.max(axis=1))))
            varies = alike[:, 1] + alike[:, 0] * single[:, 1]
            throughout = np.vstack([whole.T * (alike[:, 0] * single[:, 0]), varies]).T
            return Located(throughout, alone, scores[..., columns])
        by_whole = alike[:, 0] * whole[:, 0]
        by_regions = alike[:, 1] * (self.typicality * whole[:, 0] + 1 - self.typicality)
        present = by_whole + by_regions + np.finfo(float).tiny
        absent = (alike[:, 0] + alike[:, 1] * self.typicality) * whole[:, 1]
        shares = (np.array([by_whole, present - by_whole]) / present)[..., None, None]
        in_region = _near_best(scores) * shares[0] + alone * shares[1]
        return Located(np.array([0 * present, absent, present]).T, in_region, scores)

    def to_tree(self) -> dict[str, Any]:
        return vars(self) | {"examples": self.examples.to_tree()}

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "Locator":
        fields: dict[str, Any] = {**tree, "examples": Subspace.from_tree(tree["examples"])}
        return cls(**fields)


def locators_in(tree: dict[str, Any]) -> dict[str, Locator]:
    """Attribute -> its locator, for those of a concept file that have one."""
    return {name: Locator.from_tree(each) for name, each in tree.get(LOCATORS, [])}


def locate_phrase(whole: Floats, cosines: Floats) -> Located:
    """The whole image says whether a phrase is true, and its regions' cosines say where."""
    scores = cosines[..., np.newaxis].astype(np.float64, order="F") / _PHRASE_SPAN
    throughout = np.array([0 * whole[:, 0], whole[:, 1], whole[:, 0]]).T
    return Located(throughout, _near_best(scores), scores)


def everywhere(whole: Floats, regions: int) -> Located:
    """For an attribute without a locator: what holds of the whole image holds of each region."""
    in_region = np.broadcast_to(whole[:, np.newaxis], (len(whole), regions, whole.shape[1]))
    throughout = np.column_stack([whole, np.zeros(len(whole))])
    return Located(throughout, in_region, np.zeros_like(in_region[..., :-1]))


def _near_best(scores: Floats) -> Floats:
    """(images, regions, 1) -> (images, regions, 2). The best region holds it for certain."""
    below = scores.max(axis=1, keepdims=True) - scores
    return yes_or_no(np.where(below > 0, (_BELOW_BEST - below) / _FADE, np.inf)[..., 0])


def _second_best(scores: Floats) -> Floats:
    """(images, values) -> (images,)"""
    best = second = np.full(len(scores), -np.inf)
    for column in scores.T:
        best, second = np.maximum(best, column), np.maximum(second, np.minimum(best, column))
    return second


def _with_none(logits: Floats) -> Floats:
    """The softmax over the last axis and one more outcome, whose logit is 0."""
    odds = np.concatenate([logits.T, np.zeros_like(logits.T[:1])], dtype=np.float32)
    odds -= odds.max(axis=0)
    np.exp(np.maximum(odds, _LEAST_LOGIT, out=odds), out=odds)
    return np.asarray(odds / odds.sum(axis=0, dtype=np.float64)).T
