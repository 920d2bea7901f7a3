"""The probability of a typed phrase: its noun is there, and each of its values fits best."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from comparelearn.arrays import (
    FINAL,
    REGIONS,
    Features,
    Floats,
    best_of_regions,
    sigmoid,
    unit_rows,
)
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


class _Factor(NamedTuple):
    log_odds: Callable[[Features], Floats]
    contrast: Callable[[], Floats]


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
        self._word, self._sample = word, sample
        self._of_objects = [each for kind, each in comparisons if kind in _OF_ONE_OBJECT]
        self._factors = [_word_factor(word, curves, sample)] if word else []
        self._factors += [_value_factor(kind, each, curves) for kind, each in comparisons]

    def log_odds(self, features: Features) -> Floats:
        return of_all(self.factors(Exact(features)))

    def factors(self, images: Projections, start: int = 0) -> list[Floats]:
        """The log-odds of any noun, and then of each value, from the one at `start` on.

        From codes they are estimated, by one direction each, to choose candidates.
        """
        if isinstance(images, Exact):
            return [factor.log_odds(images.features) for factor in self._factors[start:]]
        directions, lines = self._lines[isinstance(images, WholeOnly)]
        return [
            *np.einsum("cif,fc->fi", self.columns(images, directions[:, start:]), lines[start:])
        ]

    def noun_cosines(self, images: Projections) -> Floats:
        """-> (images, regions), and 0 without a noun."""
        noun = self._word.direction if self._word else np.zeros(self._sample[FINAL].shape[1])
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

    @functools.cached_property
    def _lines(self) -> list[tuple[Floats, Floats]]:
        """The factors' directions, and the lines from their products to their log-odds in the
        sample: with regions, and then from the whole image alone."""
        directions = np.column_stack([factor.contrast() for factor in self._factors])
        exact, sample = np.array(self.factors(Exact(self._sample))), Exact(self._sample)
        weights = np.sqrt(sigmoid(exact) + _WEIGHT_OF_UNLIKELY)

        def lines(images: Projections) -> Floats:
            columns = self.columns(images, directions).T * weights[..., np.newaxis]
            return np.array(
                [np.linalg.lstsq(*each)[0] for each in zip(columns, exact * weights, strict=True)]
            )

        return [(directions, lines(each)) for each in (sample, WholeOnly(sample))]

    def columns(self, images: Projections, directions: Floats) -> Floats:
        """-> (columns, images, factors): the products with the whole image and with any best
        region, and ones."""
        whole, has_regions = images.whole(directions), REGIONS in self._sample
        has_regions &= not isinstance(images, WholeOnly)
        regions = [best_of_regions(images.regions(directions))] if has_regions else []
        return np.array([whole, *regions, np.ones_like(whole)])


def on_curve(evidence: Floats, curve: Sequence[float]) -> Floats:
    return np.asarray(evidence @ np.array(curve[:-1]) + curve[-1])


def in_index(scores: Floats, curves: Curves) -> InIndex:
    return InIndex.of(scores, sigmoid(on_curve(scores[:, :2], curves[FIRST_GUESS])))


def _word_factor(word: Word, curves: Curves, sample: Features) -> _Factor:
    index = in_index(scores := word.scores(sample), curves)

    def log_odds(features: Features) -> Floats:
        evidence = word.evidence(scores if features is sample else word.scores(features), index)
        return on_curve(evidence, curves[WORD]) + math.log(word.sense)

    def contrast() -> Floats:
        likeliest = np.argsort(-on_curve(word.evidence(scores, index), curves[WORD]))[:_LIKELIEST]
        return word.contrast(unit_rows(sample[FINAL][likeliest]))

    return _Factor(log_odds, contrast)


def _value_factor(kind: Kind, siblings: Siblings, curves: Curves) -> _Factor:
    def log_odds(features: Features) -> Floats:
        # Most pictures have some part that is blurry or dark, so regions would mislead.
        layers = {FINAL: features[FINAL]} if kind == "picture" else features
        return on_curve(siblings.evidence(layers), curves[kind])

    return _Factor(log_odds, siblings.contrast)


def of_all(factors: Sequence[Floats]) -> Floats:
    """The log-odds that all hold, if they are independent. Their odds against add up as in
    (1 + a)(1 + b) - 1, which stays precise near 0 and 1."""
    against = -factors[0]
    for other in factors[1:]:
        against = np.logaddexp(np.logaddexp(against, -other), against - other)
    return np.asarray(-against)
