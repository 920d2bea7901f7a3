"""Scale a network's inputs so that gradient descent converges quickly."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from sklearn.utils.extmath import randomized_svd

from comparelearn.arrays import Floats, unit_rows

_Rows = TypeVar("_Rows", Floats, torch.Tensor)


@dataclass(frozen=True)
class Scaling:
    """Standardises each feature, and then damps (scales down) the leading principal components.

    Lighting and shape dominate the variance and cap the learning rate, so without damping a faint
    attribute such as material is learned too slowly. Full whitening would take many times more
    parameters than the network has.
    """

    centre: Any
    spread: Any
    damping: Any
    """(directions, width): `x - x @ damping.T @ damping` is the damped x."""

    @classmethod
    def none(cls, width: int) -> "Scaling":
        """The scaling that changes nothing."""
        zeros = np.zeros(width, np.float32)
        return cls(zeros, zeros + 1, np.zeros((0, width), np.float32))

    @classmethod
    def fit(cls, sample: Floats, directions: int, weights: Floats) -> "Scaling":
        """Fit to (images, width). The (width,) `weights` multiply the standardised features.

        Damped components get the variance of the first undamped one.
        """
        variances = sample.var(axis=0)
        centre, spread = sample.mean(axis=0), np.sqrt(variances + 0.1 * variances.mean() + 1e-12)
        spread = spread / weights
        standard = (sample - centre) / spread
        width = sample.shape[1]
        # A few examples span few directions. Damping those would leave nothing to learn from.
        count = min(directions, len(np.unique(standard[:, 0])) // 8, width // 8)
        if not count:
            return cls(centre, spread, np.zeros((0, width), np.float32))
        _, values, vectors = randomized_svd(standard, count + 1, n_iter=4, random_state=0)
        kept = values[-1] / values[:-1]
        # In the memory order of a saved model, or that would differ in the last bit.
        return cls(centre, spread, np.ascontiguousarray(vectors[:-1] * np.sqrt(1 - kept)[:, None]))

    def in_torch(self) -> "Scaling":
        return Scaling(*(torch.tensor(each).float() for each in vars(self).values()))

    def directions(self, unscaled: Floats) -> Floats:
        """The weights on scaled inputs that read these (n, width) directions of the unscaled ones.

        Each is divided by the deviation that it would have if the features were independent.
        """
        standard, damping = unit_rows(unscaled * self.spread), self.damping.astype(float)
        undamped = np.linalg.solve(np.eye(len(damping)) - damping @ damping.T, damping)
        return np.asarray(standard + standard @ damping.T @ undamped, np.float32)

    def __call__(self, inputs: _Rows) -> _Rows:
        standard = (inputs - self.centre) / self.spread
        scaled: _Rows = standard - standard @ self.damping.T @ self.damping
        return scaled
