"""What an image says of a word, and of a value against its siblings. Both are comparisons.

An image without regions counts as its own only region.
"""

import functools
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from comparelearn.arrays import Floats, best_of_regions, unit_rows
from comparelearn.scoring.projections import Projections

TEMPERATURE = 70.0
"""Log-odds for a cosine of 1."""

_COSINE_UNIT = 0.1
_OFF_THE_NOUN = 25.0
"""What a region loses in log-odds for each unit of cosine that it shows the noun less well."""
_PRIOR_TRUE, _PRIOR_FALSE = 1.0, 2.0
"""Imagined images, which keep a small index from deciding much."""
_KEPT_WORDS, _KEPT_SIBLINGS = 8, 4
"""In an estimate. With more, the codes' own error would still be the larger."""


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

    def scores(self, images: Projections) -> Floats:
        """-> (images, 4): the log-odds against its rivals in the whole image and in the best
        region, and then the name's cosine in each."""
        whole = images.whole(texts := self._texts)
        of_whole = of_best = self._log_odds(whole[:, :-1])
        cosine = best_cosine = whole[:, -1]
        if images.has_regions:
            cosines = images.regions(np.column_stack([self.direction, self.name]))
            best = images.chosen_regions(cosines[..., 0].argmax(axis=1), texts[:, :-1])
            of_best, best_cosine = self._log_odds(best), best_of_regions(cosines[..., 1])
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
        own, rivals = map(_shares, self._odds_in(images))
        return unit_rows(self.direction + unit_rows(own @ self.own - rivals @ self.everyday))

    def pruned(self, images: Floats) -> "Word":
        """Keep the kinds and rivals that count most in these. One mean stands for other rivals."""
        own, rivals = self._odds_in(images)
        shares = _shares(rivals)
        kept, rest = np.split(np.argsort(-shares), [_KEPT_WORDS])
        mean = shares[rest] @ self.everyday[rest] / (shares[rest].sum() + 1e-35)
        ratios = np.log(rivals[:, rest].sum(axis=1) + 1e-35) - TEMPERATURE * images @ mean
        return replace(
            self,
            own=self.own[np.argsort(-_shares(own))[:_KEPT_WORDS]],
            everyday=np.vstack([self.everyday[kept], mean]),
            rivalry=np.append(self.rivalry[kept], np.exp(ratios.mean())),
        )

    @functools.cached_property
    def _texts(self) -> Floats:
        return np.vstack([self.own, self.everyday, self.name]).T

    def _odds_in(self, images: Floats) -> tuple[Floats, Floats]:
        return _odds(images @ self.own.T), _odds(images @ self.everyday.T) * self.rivalry

    def _log_odds(self, cosines: Floats) -> Floats:
        """From the cosines of `own` and then of `everyday`, which it overwrites."""
        own, rivals = np.hsplit(_odds(cosines), [len(self.own)])
        return np.asarray(np.log(own.sum(axis=1)) - np.log(rivals @ self.rivalry + 1e-35))


@dataclass(frozen=True)
class Siblings:
    texts: Floats
    """(1 + siblings, width): the embeddings of what was asked for, and of its siblings."""
    noun: Floats | None
    """(width,): the `direction` of the word that they describe, if any."""

    def evidence(self, images: Projections) -> Floats:
        """-> (images, 2): its margin in the whole image, and in the best region with the noun."""
        of_whole = of_best = _margin(images.whole(self.texts.T))
        if images.has_regions:
            noun = np.zeros_like(self.texts[0]) if self.noun is None else self.noun
            cosines = images.regions(np.vstack([self.texts, noun]).T)
            shortfall = best_of_regions(cosines[..., -1])[:, np.newaxis] - cosines[..., -1]
            of_best = best_of_regions(_margin(cosines[..., :-1]) - _OFF_THE_NOUN * shortfall)
        return np.column_stack([of_whole, of_best]).astype(np.float64)

    def pruned(self, images: Floats) -> "Siblings":
        """Keep the siblings that fit these images best."""
        kept = np.argsort(-self.texts[1:] @ images.mean(axis=0))[:_KEPT_SIBLINGS]
        return replace(self, texts=self.texts[[0, *(1 + kept)]])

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


def _shares(odds: Floats) -> Floats:
    """(images, words) -> (words,): each one's mean share of an image's odds."""
    return np.asarray((odds / (odds.sum(axis=1, keepdims=True) + 1e-35)).mean(axis=0))


def _odds(cosines: Floats) -> Floats:
    """It overwrites `cosines`. Up to 1, a thousand such odds fit in single precision."""
    np.clip(cosines, -1, 1, out=cosines)
    cosines *= TEMPERATURE
    return np.asarray(np.exp(cosines, out=cosines))
