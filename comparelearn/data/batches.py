"""Comparison batches: pairs of an image that satisfies a formula and one that does not.

The two images of a pair agree in all that the formula does not mention, so that what sets them
apart is what is being taught.
"""

import zlib
from dataclasses import dataclass

import numpy as np

from comparelearn.arrays import Ints
from comparelearn.data.labels import Labels
from comparelearn.errors import ComparelearnError
from comparelearn.logic import NO, YES, Concept, Formula, terms

_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class _FalseCase:
    """Images that falsify the formula in one way, sorted so that those alike lie together."""

    images: Ints
    first: Ints
    """(settings,): where the images nearest to each setting start."""
    count: Ints


class ComparisonBatches:
    """Draws batches for one word or formula.

    A case is one assignment of truth to the formula's words. A batch takes the true cases in
    turn, and the false ones too, so that `red and cone` meets red cubes as often as it meets
    images that are neither. A setting is one combination of all that is not mentioned.
    """

    def __init__(
        self, formula: Formula, labels: Labels, wrong: float = 0.0, unpaired: float = 0.0
    ) -> None:
        """Index the images of which the formula is known to be true or false.

        Args:
            formula: The word or formula.
            labels: The images' labels.
            wrong: The share of the true images that always swap sides with their partners.
                Mistakes drawn afresh each time would average out, as a mislabelled image does not.
            unpaired: The share of the false images that are drawn from all of their case. Partners
                alone never show "apple" a melon, if no apple has a melon's colour.
        """
        self._unpaired = unpaired
        self.formula = formula
        luck = np.random.default_rng(zlib.crc32(str(formula).encode())).random(len(labels))
        self._swapped, verdicts = luck < wrong, labels.of(formula)
        for verdict, kind in ((YES, "true"), (NO, "false")):
            if not (verdicts == verdict).any():
                raise ComparelearnError(f"There is no example of which '{formula}' is {kind}.")
        is_true, is_false = verdicts == YES, verdicts == NO
        as_many = luck < wrong * is_true.sum() / is_false.sum()
        self.verdicts = np.select(
            [is_true & self._swapped, is_false & as_many], [NO, YES], verdicts
        )
        """(images,): the labels, with as many wrong ones on each side as the batches have."""
        words = [term for term in terms(formula) if isinstance(term, Concept)]
        _, case_of = _distinct_rows(np.column_stack([labels.of(word) for word in words]))
        settings, self._setting_of = _distinct_rows(_unmentioned(labels, words))

        def cases(verdict: int) -> list[Ints]:
            found = np.unique(case_of[verdicts == verdict])
            return [np.flatnonzero(case_of == case) for case in found]

        self._true_cases = cases(YES)
        anchors = np.unique(self._setting_of[verdicts == YES])
        self._false_cases = [self._index(images, settings, anchors) for images in cases(NO)]

    def draw(self, pairs: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """-> the similarity batch and the dissimilarity batch, as (pairs,) image indices each."""
        similar, dissimilar = np.empty((2, pairs), np.intp)
        # A random start, so that a batch smaller than the cycle neglects no case in the long run.
        turn = np.arange(pairs) + rng.integers(len(self._true_cases) * len(self._false_cases))
        for number, images in enumerate(self._true_cases):
            slots = turn % len(self._true_cases) == number
            similar[slots] = images[rng.integers(len(images), size=slots.sum())]
        for number, case in enumerate(self._false_cases):
            slots = turn % len(self._false_cases) == number
            setting = self._setting_of[similar[slots]]
            first, count = case.first[setting], case.count[setting]
            if self._unpaired:
                anywhere = rng.random(len(setting)) < self._unpaired
                first[anywhere], count[anywhere] = 0, len(case.images)
            dissimilar[slots] = case.images[first + rng.integers(count)]
        swapped = self._swapped[similar]
        return np.where(swapped, dissimilar, similar), np.where(swapped, similar, dissimilar)

    def _index(self, images: Ints, settings: Ints, anchors: Ints) -> _FalseCase:
        images = images[np.argsort(self._setting_of[images], kind="stable")]
        present, first, count = np.unique(
            self._setting_of[images], return_index=True, return_counts=True
        )
        nearest = np.zeros(len(settings), np.intp)
        nearest[present] = np.arange(len(present))
        unmatched = np.setdiff1d(anchors, present)
        # Among equally near settings, the first would be every image's partner.
        tie_breaker = np.random.default_rng(0)
        chunks = 1 + len(unmatched) * settings[present].size // _CELLS_AT_ONCE
        for chunk in np.array_split(unmatched, chunks):
            distances = (settings[chunk, None] != settings[present]).sum(axis=2)
            nearest[chunk] = (distances + tie_breaker.random(distances.shape)).argmin(axis=1)
        return _FalseCase(images, first[nearest], count[nearest])


def _unmentioned(labels: Labels, words: list[Concept]) -> Ints:
    """(images, columns) of codes."""
    mentioned = {word.attribute for word in words}
    columns = [labels.values(a) for a in labels.vocabulary.attributes if a not in mentioned]
    context = [] if labels.context is None else [labels.context]
    return np.column_stack([np.zeros(len(labels), int), *columns, *context])


def _distinct_rows(table: Ints) -> tuple[Ints, Ints]:
    """The distinct rows, and each row's index among them. Far quicker than `unique(axis=0)`."""
    index = np.zeros(len(table), np.int64)
    for column in table.T.astype(np.int64):
        keys = index * (np.ptp(column) + 1) + column - column.min()
        _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return table[first], index
