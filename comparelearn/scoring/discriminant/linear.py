"""Linear maps of an image's whole-image layers, each of which is first scaled to unit length."""

from typing import NamedTuple

import numpy as np

from comparelearn.arrays import Features, Floats, Ints, project_unit_rows, unit_rows
from comparelearn.scoring.shared_work import SharedWork, work_on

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


class StandardLayer:
    """One layer of the examples and of the reference images, standardised on the latter.

    Attributes:
        work: What has been derived from both, and holds for any labels.
    """

    def __init__(self, features: Features, reference: Features, layer: str) -> None:
        def of_reference() -> tuple[Standardiser, Floats]:
            standardise = Standardiser(reference, [layer])
            return standardise, standardise(reference)

        standardise, self.reference = work_on(reference).once(("standard", layer), of_reference)
        self.standardise = standardise
        # Keyed by the standardiser, as these examples may meet other reference images too.
        self.examples, self.work = work_on(features, beside=reference).once(
            standardise, lambda: (standardise(features), SharedWork())
        )


def _joined(features: Features, layers: list[str]) -> Floats:
    return np.hstack([unit_rows(features[layer]) for layer in layers])
