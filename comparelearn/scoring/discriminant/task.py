"""One attribute's examples, and the reference images that they are compared with."""

import numpy as np

from comparelearn.arrays import (
    FINAL,
    MIDDLE,
    REGION_SCALE,
    REGIONS,
    Features,
    Floats,
    Ints,
    take,
    unit_rows,
)
from comparelearn.data.labels import Examples
from comparelearn.logic import NO, YES
from comparelearn.scoring.discriminant import copies
from comparelearn.scoring.discriminant.ridge import Ridge
from comparelearn.scoring.discriminant.settings import DiscriminantSettings
from comparelearn.scoring.shared_work import work_on
from comparelearn.scoring.whitening import Whitening

_MOST_FILLERS, _IMAGES_FOR_REGIONS = 2048, 512
_FREE_INTERCEPT = 2.0
_NEARER_THAN_NEIGHBOURS = 0.6
"""Where the index is full of look-alikes, such as one product, copies must be nearer than they."""


class Task:
    """The reference is the index's sample, filled up with the examples if it is small.

    Attributes:
        likes: (examples, words), from 0 to 1. So is `unlikes`. Both are 0 where a label is unknown.
        classes: Each example's value, as in `Labels.values`.
        copies: (examples, examples): how far two with the same value are one image.
        weights: (examples,). Those of some near-copies add up to about 1.
        places: Each example's row in the reference, or -1.
        shares: Each reference image's weight. They add up to 1.
    """

    def __init__(self, examples: Examples, settings: DiscriminantSettings) -> None:
        (attribute,) = examples.labels.vocabulary.attributes
        self.settings, self.features = settings, examples.features
        self.layers = [layer for layer in (FINAL, MIDDLE) if layer in self.features]
        self.classes = examples.labels.values(attribute)
        self.likes, self.unlikes = (
            np.asarray(examples.labels.truth == each, np.float32) for each in (YES, NO)
        )
        self.region_shares = examples.region_shares.get(attribute)
        names = examples.names
        self.names = [names[each] for each in examples.labels.vocabulary] if names else []
        self.reference = examples.collection or take(self.features, slice(0))
        self.index_size = len(self.reference[FINAL])
        places = examples.places_in_collection
        self.places = np.full(len(examples), -1) if places is None else places.copy()
        fillers = self._fill_reference()
        self._of_reference = work_on(self.reference)
        self._of_both = work_on(self.features, beside=self.reference)
        self._weigh_copies()
        weights, lack = self.weights[fillers], settings.least_index - self.index_size
        weights *= min(1, lack / max(1, weights.sum()))
        shares = np.append(np.ones(self.index_size, np.float32), weights)
        self.shares = shares / shares.sum()
        # Examples that are centred on their own mean give a held-out one away, unless the
        # intercept is free.
        own = float(self.shares[self.places[self.places >= 0]].sum())
        self._constant = settings.intercept + _FREE_INTERCEPT * own

    @property
    def doubts(self) -> bool:
        return self.settings.drop_wrong_labels

    @property
    def words(self) -> int:
        return int(self.likes.shape[1])

    def whitened_reference(self, layer: str) -> tuple[Whitening, Floats]:
        def compute() -> tuple[Whitening, Floats]:
            points = unit_rows(self.reference[layer])
            whitening = self._whitening(points, self.shares)
            return whitening, whitening(points)

        return self._of_reference.once((layer, self.settings), compute)

    def region_whitening(self) -> Whitening:
        def compute() -> Whitening:
            regions = self.reference[REGIONS][:_IMAGES_FOR_REGIONS]
            shares = np.repeat(self.shares[: len(regions)], regions.shape[1])
            points = regions.reshape(len(shares), -1) / np.float32(REGION_SCALE)
            return self._whitening(points, shares / shares.sum())

        return self._of_reference.once((REGIONS, self.settings), compute)

    def ridge_of_layer(self, layer: str) -> Ridge:
        whitening, _ = self.whitened_reference(layer)
        return self._of_both.once(
            (whitening, self._fineness, self._constant),
            lambda: self.ridge(whitening(unit_rows(self.features[layer])), self.weights),
        )

    def ridge(self, points: Floats, weights: Floats) -> Ridge:
        return Ridge(points, weights, self.settings.shrinkage * self._fineness, self._constant)

    def in_reference(self, of_reference: Floats, of_examples: Floats) -> Floats:
        """Give the reference images that are examples the examples' values, in place."""
        of_reference[self.places[self.places >= 0]] = of_examples[self.places >= 0]
        return of_reference

    def typical_distance(self, layer: str) -> float:
        return self._of_reference.once(
            ("distance", layer), lambda: copies.typical_distance(unit_rows(self.reference[layer]))
        )

    @property
    def _neighbour_distance(self) -> float:
        return self._of_reference.once(
            "neighbours", lambda: copies.neighbour_distance(unit_rows(self.reference[FINAL]))
        )

    def _fill_reference(self) -> Ints:
        """Return the examples that were added."""
        is_small = self.index_size < self.settings.least_index
        outside = np.flatnonzero(self.places < 0) if is_small else np.zeros(0, int)
        if len(fillers := np.random.default_rng(0).permutation(outside)[:_MOST_FILLERS]):
            self.places[fillers] = self.index_size + np.arange(len(fillers))
            self.reference = _joined(self.reference, take(self.features, fillers))
        return fillers

    def _weigh_copies(self) -> None:
        """Distances are judged on the index's scale, or on a finer one where the values differ
        much less than the indexed images do."""
        points = self._of_both.once("points", lambda: unit_rows(self.features[FINAL]))
        typical = self.typical_distance(FINAL)
        between = copies.distance_between_classes(points, self.classes, typical)
        self._fineness = min(1.0, 2 * between / typical)
        distance = self.settings.copy_distance * self._fineness * typical
        distance = min(distance, _NEARER_THAN_NEIGHBOURS * self._neighbour_distance)
        every = self._of_both.once(distance, lambda: copies.near_copies(points, distance))
        self.weights = 1 / every.sum(axis=1)
        self.copies = copies.within_classes(every, self.classes)

    def _whitening(self, points: Floats, shares: Floats) -> Whitening:
        images = float(1 / (self.shares @ self.shares))
        ridge = self.settings.whitening + self.settings.whitening_images / images
        return Whitening(points, shares, images, ridge)


def _joined(first: Features, second: Features) -> Features:
    return {layer: np.concatenate([first[layer], values]) for layer, values in second.items()}
