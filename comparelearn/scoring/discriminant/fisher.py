"""Fisher's linear discriminant with shrinkage, in closed form from sums."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg

from comparelearn.arrays import Floats, Ints


@dataclass(frozen=True)
class Moments:
    """The sums that a discriminant is solved from. Subtracting a fold's leaves the rest's."""

    gram: Floats
    """(width, width)"""
    sums: Floats
    """(classes, width)"""
    counts: Floats

    @classmethod
    def of(cls, inputs: Floats, classes: Ints, class_count: int) -> "Moments":
        members = (classes == np.arange(class_count)[:, None]).astype(np.float32)
        return cls(inputs.T @ inputs, members @ inputs, members.sum(axis=1))

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(self.gram - other.gram, self.sums - other.sums, self.counts - other.counts)

    def discriminant(self, shrinkage: float, width: int | None = None) -> tuple[Floats, Floats]:
        """-> weights (width, classes) and biases. Scores are log-likelihoods, up to a factor.

        Args:
            shrinkage: The ridge, as a share of the mean variance within classes.
            width: The width of the features, if the moments are those of a subspace.
        """
        width = width or len(self.gram)
        means = self.sums / self.counts[:, None]
        scatter = self.gram - means.T @ self.sums
        # A hundredth of the whole variance keeps the ridge positive with one example a class.
        ridge = shrinkage * max(np.trace(scatter), 0.01 * np.trace(self.gram), 1e-6) / width
        # Rescaled, so that the scores of a fold can calibrate those of the whole.
        size = np.trace(scatter) / width + ridge
        weights = size * solve_with_ridge(scatter, ridge, means.T)
        return weights, -0.5 * np.sum(means.T * weights, axis=0)


def solve_with_ridge(scatter: Floats, ridge: float, targets: Floats) -> Floats:
    """Solve `(scatter + ridge * I) @ x = targets`. It overwrites `scatter`."""
    factor = factor_with_ridge(scatter, ridge)
    return np.asarray(scipy.linalg.cho_solve(factor, targets, check_finite=False))


def factor_with_ridge(scatter: Floats, ridge: float) -> Any:
    """The Cholesky factor of `scatter + ridge * I`, for `cho_solve`. It overwrites `scatter`."""
    scatter[np.diag_indices_from(scatter)] += ridge
    return scipy.linalg.cho_factor(scatter.T, overwrite_a=True, check_finite=False)


def fit_and_validate(
    inputs: Floats, classes: Ints, class_count: int, folds: Ints, shrinkage: float
) -> tuple[Floats, Floats, Floats]:
    """-> weights, biases, and (examples, classes) scores, each from the fit without its fold."""
    width, basis = inputs.shape[1], None
    if 2 * len(inputs) < width:
        # The answer lies in the span of the examples, where it costs a fraction as much.
        basis, coordinates = scipy.linalg.qr(inputs.T, mode="economic", check_finite=False)
        inputs = coordinates.T
    whole = Moments.of(inputs, classes, class_count)
    weights, biases = whole.discriminant(shrinkage, width)
    scores = inputs @ weights + biases
    for held_out in (folds == fold for fold in np.unique(folds[folds >= 0])):
        rest = whole - Moments.of(inputs[held_out], classes[held_out], class_count)
        fold_weights, fold_biases = rest.discriminant(shrinkage, width)
        scores[held_out] = inputs[held_out] @ fold_weights + fold_biases
    return weights if basis is None else basis @ weights, biases, scores
