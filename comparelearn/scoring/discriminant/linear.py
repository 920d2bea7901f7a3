"""The linear scores that the default model is made of. Layers are first scaled to unit length."""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from comparelearn.arrays import (
    FINAL,
    REGIONS,
    Features,
    Floats,
    Ints,
    best_region_scores,
    project_unit_rows,
    unit_rows,
)
from comparelearn.data.labels import Name


class LinearMap(NamedTuple):
    layers: list[str]
    weights: Floats
    """(total width of the layers, outputs)"""
    biases: Floats

    def __call__(self, features: Features) -> Floats:
        """-> (images, outputs)"""
        ends = np.cumsum([features[layer].shape[1] for layer in self.layers])
        parts = zip(self.layers, np.split(self.weights, ends[:-1]), strict=True)
        first, *others = (project_unit_rows(features[layer], weights) for layer, weights in parts)
        return np.asarray(sum(others, first) + self.biases)

    def times(self, factor: float | Floats) -> "LinearMap":
        """One factor for all outputs, or one for each."""
        return LinearMap(self.layers, factor * self.weights, factor * self.biases)

    def chosen_outputs(self, features: Features, columns: Ints) -> Floats:
        """Compute only some outputs of each image. `columns` and the result are (images, n)."""
        inputs = np.hstack([unit_rows(features[layer]) for layer in self.layers])
        rows = np.ascontiguousarray(self.weights.T)
        products = np.column_stack([np.vecdot(inputs, rows[each]) for each in columns.T])
        return np.asarray(products + self.biases[columns])


class Terms(NamedTuple):
    """A score for each word. It is linear in the whole image, and in some best regions."""

    whole: dict[str, Floats]
    """Layer -> (width, words)"""
    regions: list[Floats]
    """Each is (width, words), and adds its score on the region that suits it best."""
    biases: Floats

    def __call__(self, features: Features) -> Floats:
        """-> (images, words)"""
        parts = [project_unit_rows(features[layer], each) for layer, each in self.whole.items()]
        parts += [best_region_scores(features[REGIONS], each) for each in self.regions]
        return np.asarray(sum(parts, self.biases))

    @classmethod
    def of_names(cls, names: Sequence[Name], layers: Container[str]) -> "Terms":
        whole, region, biases = (np.array(each, np.float32).T for each in zip(*names, strict=True))
        return cls({FINAL: whole}, [region] if REGIONS in layers else [], biases)

    @classmethod
    def sum(cls, parts: Sequence["Terms"], weights: Floats, biases: Floats) -> "Terms":
        """`weights` is (parts, words), and not negative, so that each best region stays."""
        whole: dict[str, Floats] = {}
        regions = []
        for part, weight in zip(parts, weights.astype(np.float32), strict=True):
            for layer, each in part.whole.items():
                whole[layer] = whole.get(layer, 0) + weight * each
            regions += [weight * each for each in part.regions]
            biases = biases + weight * part.biases
        return cls(whole, regions, biases)

    def of_whole(self) -> LinearMap:
        weights = np.vstack([*self.whole.values()], dtype=np.float32)
        return LinearMap([*self.whole], weights, self.biases)
