"""What an image says of a word, and of a value against its siblings. Both are comparisons.

An image without regions counts as its own only region.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from comparelearn.arrays import (
    FINAL,
    REGION_SCALE,
    REGIONS,
    Features,
    Floats,
    region_scores,
    unit_rows,
)

TEMPERATURE = 70.0
"""Log-odds for a cosine of 1."""

_COSINE_UNIT = 0.1
_OFF_THE_NOUN = 25.0
"""What a region loses in log-odds for each unit of cosine that it shows the noun less well."""
_PRIOR_TRUE, _PRIOR_FALSE = 1.0, 2.0
"""Imagined images, which keep a small index from deciding much."""


class InIndex(NamedTuple):
    """A word's cosines in the index: with the whole image, and with the best region."""

    presence: float
    """From 0 to 1, how sure it is that the index has true images."""
    of_true: Floats
    of_false: Floats

    @classmethod
    def of(cls, scores: Floats, chances: Floats) -> "InIndex":
        """From a sample's `Word.scores`, and a first guess at each image's probability."""
        cosines, true, false = scores[:, 2:], chances.sum(), (1 - chances).sum()
        means = chances @ cosines / (true + 1e-30), (1 - chances) @ cosines / (false + _PRIOR_FALSE)
        return cls(float(true / (true + _PRIOR_TRUE)), *means)


@dataclass(frozen=True)
class Word:
    own: Floats
    """(1 + kinds, width): the embeddings of the word and of its kinds."""
    everyday: Floats
    """(words, width)"""
    rivalry: Floats
    """(words,): from 0 to 1, how far each counts against the word."""
    name: Floats
    """(width,): what sets the word apart from the everyday ones, at unit length."""
    direction: Floats
    """The same for the word together with its kinds. It finds the best region."""
    sense: float = 1.0
    """Scales its odds, so that random letters and digits seldom pass."""

    def scores(self, features: Features) -> Floats:
        """-> (images, 4): the log-odds against its rivals in the whole image and in the best
        region, and then the name's cosine in each."""
        whole = best = unit_rows(features[FINAL])
        of_whole = of_best = self._log_odds(whole)
        cosine = best_cosine = whole @ self.name
        if REGIONS in features:
            cosines = region_scores(features[REGIONS], np.column_stack([self.direction, self.name]))
            chosen = np.arange(len(whole)), cosines[..., 0].argmax(axis=1)
            best = features[REGIONS][chosen] / np.float32(REGION_SCALE)
            of_best, best_cosine = self._log_odds(best), cosines[..., 1].max(axis=1)
        columns = of_whole, of_best, cosine / _COSINE_UNIT, best_cosine / _COSINE_UNIT
        return np.column_stack(columns).astype(np.float64)

    def evidence(self, scores: Floats, index: InIndex) -> Floats:
        """-> (images, 7): the log-odds, the cosines as they stand to the index's true and false
        images, and the word's breadth, since a broad word's name suits no image well."""
        cosines, breadth = scores[:, 2:], np.full(len(scores), np.log(len(self.own)))
        from_true = index.presence * (cosines - index.of_true)
        return np.column_stack([scores[:, :2], from_true, cosines - index.of_false, breadth])

    def contrast(self, images: Floats) -> Floats:
        """(width,): the one direction along which its log-odds rise in images like these."""
        own, rivals = _odds(images @ self.own.T), _odds(images @ self.everyday.T) * self.rivalry
        shares = [(each / (each.sum(1, keepdims=True) + 1e-35)).mean(0) for each in (own, rivals)]
        return unit_rows(
            self.direction + unit_rows(shares[0] @ self.own - shares[1] @ self.everyday)
        )

    def _log_odds(self, images: Floats) -> Floats:
        own, rivals = _odds(images @ self.own.T), _odds(images @ self.everyday.T)
        return np.asarray(np.log(own.sum(axis=1)) - np.log(rivals @ self.rivalry + 1e-35))


@dataclass(frozen=True)
class Siblings:
    texts: Floats
    """(1 + siblings, width): the embeddings of what was asked for, and of its siblings."""
    noun: Floats | None
    """(width,): the `direction` of the word that they describe, if any."""

    def evidence(self, features: Features) -> Floats:
        """-> (images, 2): its margin in the whole image, and in the best region with the noun."""
        of_whole = of_best = _margin(unit_rows(features[FINAL]) @ self.texts.T)
        if REGIONS in features:
            noun = np.zeros_like(self.texts[0]) if self.noun is None else self.noun
            cosines = region_scores(features[REGIONS], np.vstack([self.texts, noun]).T)
            shortfall = cosines[..., -1].max(axis=1, keepdims=True) - cosines[..., -1]
            of_best = (_margin(cosines[..., :-1]) - _OFF_THE_NOUN * shortfall).max(axis=1)
        return np.column_stack([of_whole, of_best]).astype(np.float64)

    def against_regions(self, cosines: Floats) -> Floats:
        """(images, regions, texts) -> the margins, in the noun's cosines. Beside a noun they can
        only count against a region, so that its box stays on the noun."""
        margins = _margin(cosines) / _OFF_THE_NOUN
        return margins if self.noun is None else np.minimum(margins, 0)

    def contrast(self) -> Floats:
        return unit_rows(self.texts[0] - self.texts[1:].mean(axis=0))


def _margin(cosines: Floats) -> Floats:
    """By how much the first text beats the best of the others, in log-odds."""
    return np.asarray(TEMPERATURE * (cosines[..., 0] - cosines[..., 1:].max(axis=-1)))


def _odds(cosines: Floats) -> Floats:
    """It overwrites `cosines`. Up to 1, a thousand such odds fit in single precision."""
    np.clip(cosines, -1, 1, out=cosines)
    cosines *= TEMPERATURE
    return np.asarray(np.exp(cosines, out=cosines))
