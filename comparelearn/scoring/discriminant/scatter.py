"""The scatter that a detector's direction is whitened by, for each of several sets of examples.

It is that of the examples around their groups' means, plus one example's worth of the reference
images', plus a ridge with a fixed part and a part that grows with the scatter.
"""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse

from comparelearn.arrays import Bools, Floats, Ints
from comparelearn.scoring.discriminant.fisher import factor_with_ridge, solve_with_ridge
from comparelearn.scoring.discriminant.linear import StandardLayer
from comparelearn.scoring.folds import MANY_EXAMPLES, dealt_in_turn

_REFERENCE_ROWS, _SHRINKAGE = 256, 0.5
_RIDGE = 0.05
"""A share of the total variance. Only directions that hold more than this are damped."""


class Scatter:
    """`groups` holds each example's value, and `training` is (sets, examples)."""

    def __init__(self, layer: StandardLayer, groups: Ints, training: Bools) -> None:
        inputs = layer.examples
        self._groups, self._training = groups, training
        self._centred = layer.work.once("centred", lambda: inputs - inputs.mean(axis=0))
        self._background = _background(layer.reference)
        self._factors = self._grams = None
        if len(inputs) >= MANY_EXAMPLES and groups.max() <= 1:
            factor = functools.partial(_factors, self._centred, self._background, training)
            is_shared = np.array_equal(training, dealt_in_turn(len(inputs)))
            self._factors = layer.work.once("factors", factor) if is_shared else factor()
        elif len(inputs) + len(self._background) >= inputs.shape[1]:
            self._grams = [*_grams(self._centred, self._background, training)]

    def solve(self, number: int, targets: Floats) -> Floats:
        """Solve `scatter @ x = targets` for one of the sets."""
        used, count = self._training[number], len(self._centred)
        sizes = np.maximum(np.bincount(self._groups, used), 1).astype(np.float32)[:, np.newaxis]
        members = used.astype(np.float32), self._groups, np.arange(count + 1)
        means = scipy.sparse.csc_array(members) @ self._centred / sizes
        between = means * np.sqrt(sizes)
        if self._factors:
            return _solve_downdated(self._factors[number], between, targets)
        if self._grams:
            scatter = self._grams[number] - between.T @ between
            return solve_with_ridge(scatter, _ridge(np.trace(scatter), self._background), targets)
        # With fewer rows than columns, their products with each other are the smaller matrix.
        rows = np.vstack([self._centred[used] - means[self._groups[used]], self._background])
        products = rows @ rows.T
        ridge = _ridge(np.trace(products), self._background)
        solved = solve_with_ridge(products, ridge, rows @ targets)
        return np.asarray((targets - rows.T @ solved) / ridge)


def _ridge(trace: float, background: Floats) -> float:
    of_examples, width = trace - np.vdot(background, background), background.shape[1]
    return float(_RIDGE * width + _SHRINKAGE * max(of_examples, 0) / width)


def _background(reference: Floats) -> Floats:
    few = reference[:_REFERENCE_ROWS]
    return np.asarray(few / np.float32(np.sqrt(len(few))))


def _grams(centred: Floats, background: Floats, training: Bools) -> Iterator[Floats]:
    """Each set's sum of outer products, with the background's. A set leaves few examples out."""
    rows = np.vstack([centred, background])
    whole = rows.T @ rows
    return (whole - left_out.T @ left_out for left_out in (centred[~used] for used in training))


def _factors(centred: Floats, background: Floats, training: Bools) -> list[Any]:
    """Factor each set's scatter around the overall mean, which does not depend on the labels."""
    factors = []
    for gram, used in zip(_grams(centred, background, training), training, strict=True):
        # The ridge is of the spread around the set's own mean, so other examples do not enter it.
        total = used.astype(np.float32) @ centred
        ridge = _ridge(np.trace(gram) - total @ total / used.sum(), background)
        factors.append(factor_with_ridge(gram, ridge))
    return factors


def _solve_downdated(factor: Any, rows: Floats, targets: Floats) -> Floats:
    """Solve `(factored - rows.T @ rows) @ x = targets` by Woodbury's identity."""
    solved = scipy.linalg.cho_solve(factor, np.hstack([rows.T, targets]), check_finite=False)
    of_rows, plain = np.split(solved, [len(rows)], axis=1)
    core = np.eye(len(rows), dtype=np.float32) - rows @ of_rows
    return np.asarray(plain + of_rows @ np.linalg.solve(core, rows @ plain))
