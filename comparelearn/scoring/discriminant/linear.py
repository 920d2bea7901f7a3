"""Linear maps of an image's whole-image layers, each of which is first scaled to unit length."""

from typing import NamedTuple

import numpy as np

from comparelearn.arrays import Features, Floats, Ints, project_unit_rows, unit_rows
from comparelearn.scoring.reuse import frozen, reused

_ENOUGH_FOR_VARIANCES = 30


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

    def only(self, outputs: list[int]) -> "LinearMap":
        return LinearMap(self.layers, self.weights[:, outputs], self.biases[outputs])

    def chosen_outputs(self, features: Features, columns: Ints) -> Floats:
        """Compute only some outputs of each image. `columns` and the result are (images, n)."""
        inputs, rows = _joined(features, self.layers), np.ascontiguousarray(self.weights.T)
        products = np.column_stack([np.vecdot(inputs, rows[each]) for each in columns.T])
        return np.asarray(products + self.biases[columns])


class Standardiser:
    """Joins some layers, and gives each feature mean 0 and variance 1 among reference images."""

    def __init__(self, reference: Features, layers: list[str]) -> None:
        self._layers = layers
        inputs = _joined(reference, layers)
        self._centre, variances = inputs.mean(axis=0), inputs.var(axis=0)
        if len(inputs) < _ENOUGH_FOR_VARIANCES:  # Too few to tell one variance from another.
            variances[:] = variances.mean()
        self._spread = np.sqrt(variances + 0.05 * variances.mean() + 1e-12)

    def __call__(self, features: Features) -> Floats:
        """-> (images, total width of the layers)"""
        return np.asarray((_joined(features, self._layers) - self._centre) / self._spread)

    def on_raw_features(self, weights: Floats, biases: Floats) -> LinearMap:
        """The map that gives `self(features) @ weights + biases`."""
        weights = (weights / self._spread[:, None]).astype(np.float32)
        return LinearMap(self._layers, weights, biases - self._centre @ weights)


def standardised(
    features: Features, reference: Features, layer: str
) -> tuple[Standardiser, Floats, Floats]:
    """The standardiser of one layer of the reference images, and what it makes of both sets."""
    standardise, of_reference = _of_reference(reference[layer], layer)
    return standardise, _of_examples(features[layer], reference[layer], layer), of_reference


@reused
def _of_reference(reference: Floats, layer: str) -> tuple[Standardiser, Floats]:
    standardise = Standardiser({layer: reference}, [layer])
    return standardise, frozen(standardise({layer: reference}))


@reused
def _of_examples(examples: Floats, reference: Floats, layer: str) -> Floats:
    return frozen(_of_reference(reference, layer)[0]({layer: examples}))


def _joined(features: Features, layers: list[str]) -> Floats:
    return np.hstack([unit_rows(features[layer]) for layer in layers])
