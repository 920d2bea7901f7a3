"""Ridge regression, in which each example's held-out score has a closed form."""

from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse

from comparelearn.arrays import Floats

_MOST_LEVERAGE = 0.98


class Regression(NamedTuple):
    """Without example i and its copies, `directions` would lack `outer(pulls[i], residuals[i])`."""

    directions: Floats
    """(width, targets)"""
    intercepts: Floats
    pulls: Floats
    """(examples, width)"""
    residuals: Floats
    """(examples, targets), held out."""


class Ridge:
    """The part of the work that holds for any targets.

    Args:
        points: (examples, width)
        weights: (examples,)
        ridge: The penalty on the squared length of a direction.
        constant: A further input, whose coefficient is the intercept.
    """

    def __init__(self, points: Floats, weights: Floats, ridge: float, constant: float) -> None:
        self.points = points
        self._inputs = inputs = np.pad(points, ((0, 0), (0, 1)), constant_values=constant)
        rows = inputs * np.sqrt(weights)[:, np.newaxis]
        is_wide = len(rows) < rows.shape[1]  # Then the rows' products are the smaller matrix.
        gram = rows @ rows.T if is_wide else rows.T @ rows
        gram[np.diag_indices_from(gram)] += ridge + 1e-6 * gram.trace()
        factor = scipy.linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
        solved = scipy.linalg.cho_solve(factor, rows if is_wide else rows.T, check_finite=False)
        self._solved = (solved if is_wide else solved.T) * np.sqrt(weights)[:, np.newaxis]

    def fit(self, targets: Floats, copies: scipy.sparse.csr_array) -> Regression:
        """`copies` is (examples, examples): how far each is held out together with each other."""
        coefficients, pulls = self._solved.T @ targets, copies @ self._solved
        leverages = np.minimum(np.vecdot(self._inputs, pulls), _MOST_LEVERAGE)[:, np.newaxis]
        residuals = (targets - self._inputs @ coefficients) / (1 - leverages)
        intercepts = coefficients[-1] * self._inputs[0, -1]
        return Regression(coefficients[:-1], intercepts, pulls[:, :-1], residuals)
