"""Ridge regression on random features, in the manner of RanPAC.

It has neither RanPAC's adaptation of the backbone on the first task, nor its search for the ridge
at each task.
"""

from typing import Any

import numpy as np
import pydantic
import scipy.linalg

from comparelearn.arrays import Features, Floats
from comparelearn.learners.base import Resources
from comparelearn.learners.running_sums import RunningSumLearner, RunningSumSettings, Sums
from comparelearn.settings import Settings


class RandomRidgeSettings(RunningSumSettings):
    """The defaults were chosen on validation splits."""

    width: pydantic.PositiveInt = 2048
    """The number of random features. Each attribute keeps a matrix of this width squared."""
    ridge: pydantic.PositiveFloat = 0.01
    """The penalty, in units of a random feature's mean sum of squares."""


class RandomRidge(RunningSumLearner):
    """Regresses one-hot classes on a fixed random projection of the input, after a ReLU."""

    name = "random-ridge"
    settings_type = RandomRidgeSettings
    needs_gram = True

    def __init__(
        self, settings: Settings | None = None, resources: Resources | None = None
    ) -> None:
        super().__init__(settings, resources)
        self.projection: Floats | None = None

    def inputs(self, features: Features) -> Floats:
        inputs = super().inputs(features)
        if self.projection is None:
            shape = inputs.shape[1], self.settings.width
            rng = np.random.default_rng(self.resources.seed)
            self.projection = rng.standard_normal(shape, np.float32)
        return np.asarray(np.maximum(inputs @ self.projection, 0))

    def solve(self, sums: Sums) -> Floats:
        assert sums.gram is not None
        penalised = sums.gram.copy()
        penalty = self.settings.ridge * penalised.diagonal().mean()
        penalised[np.diag_indices_from(penalised)] += max(penalty, 1e-12)
        factor = scipy.linalg.cho_factor(penalised, overwrite_a=True)
        return np.pad(scipy.linalg.cho_solve(factor, sums.totals.T), ((0, 1), (0, 0)))

    def state(self) -> dict[str, Any]:
        # Stored, since another version of numpy may draw other numbers from the same seed.
        return super().state() | {"projection": self.projection}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.projection = state["projection"]
