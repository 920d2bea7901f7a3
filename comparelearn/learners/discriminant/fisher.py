"""Fisher's linear discriminant with shrinkage, in closed form from sums."""

import functools
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from comparelearn.arrays import Floats, Ints


@dataclass(frozen=True)
class Prior:
    """What is believed before any example, in standardised features."""

    shrinkage: float
    """The ridge, as a share of the mean variance within classes."""
    background: Floats | None = None
    """(rows, width): points whose scatter is added to that within classes."""
    ridge: float = 0
    """A further ridge, which does not grow with the examples."""
    pseudo_examples: float = 0
    """Examples of the last class that are imagined at the origin."""

    @functools.cached_property
    def scatter(self) -> Floats | float:
        return 0 if self.background is None else self.background.T @ self.background


@dataclass(frozen=True)
class Moments:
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

    def discriminant(self, prior: Prior, width: int | None = None) -> tuple[Floats, Floats]:
        """-> weights (width, classes) and biases. Scores are log-likelihoods, up to a factor.

        `width` is that of the features, where the moments are those of a subspace.
        """
        width = width or len(self.gram)
        counts = self.counts.copy()
        counts[-1] += prior.pseudo_examples
        means = self.sums / counts[:, None]
        scatter = self.gram - means.T @ self.sums
        # A hundredth of the whole variance keeps the ridge positive with one example a class.
        variance = max(np.trace(scatter), 0.01 * np.trace(self.gram), 1e-6) / width
        ridge = prior.ridge + prior.shrinkage * variance
        scatter += prior.scatter
        # The scale of a fold's scores must match that of the whole, which its calibration serves.
        size = np.trace(scatter) / width + ridge
        scatter[np.diag_indices_from(scatter)] += ridge
        factor = scipy.linalg.cho_factor(scatter.T, overwrite_a=True, check_finite=False)
        weights = size * scipy.linalg.cho_solve(factor, means.T, check_finite=False)
        return weights, -0.5 * np.sum(means.T * weights, axis=0)


def fit_and_validate(
    inputs: Floats, classes: Ints, class_count: int, folds: Ints, prior: Prior
) -> tuple[Floats, Floats, Floats]:
    """-> weights, biases, and (examples, classes) scores, each from the fit without its fold."""
    width, basis = inputs.shape[1], None
    points = inputs if prior.background is None else np.vstack([inputs, prior.background])
    if 2 * len(points) < width:
        # The answer lies in the span of the points, where it costs a fraction as much.
        basis, coordinates = scipy.linalg.qr(points.T, mode="economic", check_finite=False)
        inputs, background = np.split(coordinates.T, [len(inputs)])
        prior = replace(prior, background=background)
    whole = Moments.of(inputs, classes, class_count)
    weights, biases = whole.discriminant(prior, width)
    scores = inputs @ weights + biases
    for held_out in (folds == fold for fold in np.unique(folds[folds >= 0])):
        rest = whole - Moments.of(inputs[held_out], classes[held_out], class_count)
        fold_weights, fold_biases = rest.discriminant(prior, width)
        scores[held_out] = inputs[held_out] @ fold_weights + fold_biases
    return weights if basis is None else basis @ weights, biases, scores
