"""Coordinates in which the directions that vary most among some images are damped."""

import numpy as np
import scipy.linalg

from comparelearn.arrays import Floats

_IMAGES_FOR_VARIANCES = 30.0
"""With this many, a feature's own variance and the mean of all count alike."""
_LEAST_VARIANCE = 0.05
"""As a share of the mean."""


class Whitening:
    """Centres points, and gives them a mean squared length of 1.

    Args:
        points: (rows, width)
        shares: Each row's weight. They add up to 1.
        images: How many independent images the rows amount to.
        ridge: A direction is damped if it holds more than this share of the variance.
    """

    def __init__(self, points: Floats, shares: Floats, images: float, ridge: float) -> None:
        self.centre = shares @ points
        offsets = (points - self.centre) * np.sqrt(shares)[:, np.newaxis]
        self._covariance = covariance = offsets.T @ offsets
        # Each feature has its own ridge, as a few of the middle layer's dwarf the rest.
        variances, own = covariance.diagonal(), images / (images + _IMAGES_FOR_VARIANCES)
        variances = own * variances + (1 - own + _LEAST_VARIANCE) * variances.mean() + 1e-12
        ridges = (ridge * len(variances) * variances).astype(np.float32)
        upper = scipy.linalg.cholesky(covariance + np.diag(ridges), check_finite=False)
        matrix = scipy.linalg.lapack.strtri(upper)[0]
        variance = len(ridges) - ridges @ np.vecdot(matrix, matrix)
        self.matrix = matrix / np.sqrt(np.maximum(variance, np.float32(1e-3)))

    def __call__(self, points: Floats) -> Floats:
        return np.asarray((points - self.centre) @ self.matrix)

    def on_points(self, directions: Floats) -> tuple[Floats, Floats]:
        """The weights and biases that give `self(points) @ directions`."""
        weights = self.matrix @ directions.astype(np.float32)
        return weights, -self.centre @ weights

    def spreads(self, weights: Floats) -> Floats:
        """The standard deviation of the points along each column, and never quite 0."""
        variances = np.sum(weights * (self._covariance @ weights), axis=0)
        return np.asarray(np.sqrt(np.maximum(variances, 1e-20)))
