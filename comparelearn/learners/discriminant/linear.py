"""Linear maps of an image's whole-image layers, each of which is first scaled to unit length."""

from typing import NamedTuple

import numpy as np

from comparelearn.arrays import Features, Floats, project_unit_rows, unit_rows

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
        return np.asarray(sum(project_unit_rows(features[n], w) for n, w in parts) + self.biases)


class Standardiser:
    """Joins some layers, and gives each feature mean 0 and variance 1 among reference images."""

    def __init__(self, reference: Features, layers: list[str]) -> None:
        self._layers = layers
        inputs = self._joined(reference)
        self._centre, variances = inputs.mean(axis=0), inputs.var(axis=0)
        if len(inputs) < _ENOUGH_FOR_VARIANCES:  # Too few to tell one variance from another.
            variances[:] = variances.mean()
        self._spread = np.sqrt(variances + 0.05 * variances.mean() + 1e-12)

    def __call__(self, features: Features) -> Floats:
        """-> (images, total width of the layers)"""
        return np.asarray((self._joined(features) - self._centre) / self._spread)

    def on_raw_features(self, weights: Floats, biases: Floats) -> LinearMap:
        """The map that gives `self(features) @ weights + biases`."""
        weights = (weights / self._spread[:, None]).astype(np.float32)
        return LinearMap(self._layers, weights, biases - self._centre @ weights)

    def _joined(self, features: Features) -> Floats:
        return np.hstack([unit_rows(features[layer]) for layer in self._layers])
