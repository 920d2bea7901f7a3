"""The probability of a typed phrase: its noun is there, and each of its values fits best."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from comparelearn.arrays import FINAL, Features, Floats, Ints, sigmoid, unit_rows
from comparelearn.scoring.projections import Exact, Projections, WholeOnly
from comparelearn.scoring.text.evidence import InIndex, Siblings, Word
from comparelearn.scoring.text.values import Kind

Curves: TypeAlias = Mapping[str, Sequence[float]]
"""Name -> the weight of each column of evidence, and last the bias."""

FIRST_GUESS, WORD = "first guess", "word"
SAMPLE_SIZE = 1024
"""How many indexed images a phrase is given."""

_OF_ONE_OBJECT = "colour", "material", "alone"
_LIKELIEST = 16
_WEIGHT_OF_UNLIKELY = 0.02


_LogOdds: TypeAlias = Callable[[Projections], Floats]


class _Factor(NamedTuple):
    log_odds: _LogOdds
    contrast: Callable[[], Floats]
    pruned: Callable[[Floats], _LogOdds]
    """Images -> nearly the same log-odds for those like them, from far fewer products."""


class ScoredPhrase:
    """A phrase, ready to be scored on any images of one index.

    Args:
        word: The phrase's noun, unless it only has values.
        comparisons: Those of its values.
        sample: Some indexed images. They shift the noun's threshold a little.
    """

    def __init__(
        self,
        word: Word | None,
        comparisons: Sequence[tuple[Kind, Siblings]],
        curves: Curves,
        sample: Features,
    ) -> None:
        self._word, self._sample = word, Exact(sample)
        self._width = sample[FINAL].shape[1]
        self._of_objects = [each for kind, each in comparisons if kind in _OF_ONE_OBJECT]
        self._factors = [_word_factor(word, curves, sample)] if word else []
        self._factors += [_value_factor(kind, each, curves) for kind, each in comparisons]

    def log_odds(self, features: Features) -> Floats:
        return of_all(self.factors(Exact(features)))

    def factors(self, images: Projections, start: int = 0) -> list[Floats]:
        """The log-odds of any noun, and then of each value, from the one at `start` on."""
        return [factor.log_odds(images) for factor in self._factors[start:]]

    def estimate(self, likeliest: Ints) -> "EstimatedPhrase":
        """`likeliest` are the rows of the sample that are most like the images to be found."""
        images = unit_rows(self._sample.features[FINAL][likeliest])
        directions = np.column_stack([factor.contrast() for factor in self._factors])
        along, exact = self._sample.whole(directions), np.array(self.factors(self._sample))
        weights = np.sqrt(sigmoid(exact) + _WEIGHT_OF_UNLIKELY)
        lines = [
            np.linalg.lstsq(np.column_stack([products * w, w]), targets * w)[0]
            for products, targets, w in zip(along.T, exact, weights, strict=True)
        ]
        slopes, biases = np.array(lines, np.float32).T
        pruned = [factor.pruned(images) for factor in self._factors]
        return EstimatedPhrase(directions * slopes, biases, pruned)

    def noun_cosines(self, images: Projections) -> Floats:
        """-> (images, regions), and 0 without a noun."""
        noun = self._word.direction if self._word else np.zeros(self._width)
        return images.regions(noun.astype(np.float32)[:, np.newaxis])[..., 0]

    def places(self, images: Projections) -> Floats:
        """-> (images, regions): the noun's cosine, less what a region lacks of each value.

        What describes the whole picture is 0 everywhere.
        """
        found = self.noun_cosines(images)
        for siblings in self._of_objects:
            found = found + siblings.against_regions(images.regions(siblings.texts.T))
        return found

    def direction(self) -> Floats:
        """The one direction along which its log-odds rise most."""
        return unit_rows(np.sum([factor.contrast() for factor in self._factors], axis=0))


class EstimatedPhrase(NamedTuple):
    """Scores codes, to choose candidates: a whole image's by one line for each factor, and with
    its regions' by the few words and siblings that count most."""

    directions: Floats
    """(width, factors)"""
    biases: Floats
    pruned: list[_LogOdds]

    def factors(self, images: Projections, start: int = 0) -> list[Floats]:
        if isinstance(images, WholeOnly):
            return [*(images.whole(self.directions[:, start:]) + self.biases[start:]).T]
        return [log_odds(images) for log_odds in self.pruned[start:]]


def on_curve(evidence: Floats, curve: Sequence[float]) -> Floats:
    return np.asarray(evidence @ np.array(curve[:-1]) + curve[-1])


def in_index(scores: Floats, curves: Curves) -> InIndex:
    return InIndex.of(scores, sigmoid(on_curve(scores[:, :2], curves[FIRST_GUESS])))


def _word_factor(word: Word, curves: Curves, sample: Features) -> _Factor:
    index = in_index(scores := word.scores(Exact(sample)), curves)

    def of_scores(found: Floats) -> Floats:
        return on_curve(word.evidence(found, index), curves[WORD]) + math.log(word.sense)

    def by(scorer: Word) -> _LogOdds:
        def log_odds(images: Projections) -> Floats:
            is_sample = isinstance(images, Exact) and images.features is sample
            return of_scores(scores if is_sample else scorer.scores(images))

        return log_odds

    def contrast() -> Floats:
        likeliest = np.argsort(-of_scores(scores))[:_LIKELIEST]
        return word.contrast(unit_rows(sample[FINAL][likeliest]))

    return _Factor(by(word), contrast, lambda images: by(word.pruned(images)))


def _value_factor(kind: Kind, siblings: Siblings, curves: Curves) -> _Factor:
    def by(scorer: Siblings) -> _LogOdds:
        def log_odds(images: Projections) -> Floats:
            # Most pictures have some part that is blurry or dark, so regions would mislead.
            seen = WholeOnly(images) if kind == "picture" else images
            return on_curve(scorer.evidence(seen), curves[kind])

        return log_odds

    return _Factor(by(siblings), siblings.contrast, lambda images: by(siblings.pruned(images)))


def of_all(factors: Sequence[Floats]) -> Floats:
    """The log-odds that all hold, if they are independent. Their odds against add up as in
    (1 + a)(1 + b) - 1, which stays precise near 0 and 1."""
    if len(factors) == 1:
        return factors[0]
    odds = (np.exp(-each, dtype=np.float64) for each in factors)
    return np.asarray(-np.log(functools.reduce(lambda a, b: a + b + a * b, odds)))
