"""Measures of continual learning, after Lopez-Paz and Ranzato (2017).

`matrix[i, j]` is the accuracy on lesson j after lesson i was taught.
"""

import numpy as np

from comparelearn.arrays import Bools, Floats

CHANCE = 0.5


def balanced_accuracy(answers: Bools, truth: Bools, known: Bools | bool = True) -> Floats:
    """(images, tasks) -> (tasks,): the mean of the accuracies on the true and the false images."""
    sides = np.array([truth, ~truth]) & known
    sizes = sides.sum(axis=1)
    accuracies = (sides & (answers == truth)).sum(axis=1) / np.maximum(sizes, 1)
    return np.asarray(accuracies.sum(axis=0) / (sizes > 0).sum(axis=0))


def forgetting(matrix: Floats) -> float:
    """The mean fall from a lesson's best accuracy, once taught, to its last (Chaudhry, 2018)."""
    falls = [matrix[j:-1, j].max() - matrix[-1, j] for j in range(len(matrix) - 1)]
    return float(np.mean(falls)) if falls else 0.0


def is_sole_best(scores: Floats) -> Bools:
    """(images, values): whether a score is above all the others of its image."""
    is_best = scores == scores.max(axis=1, keepdims=True)
    return np.asarray(is_best & (is_best.sum(axis=1, keepdims=True) == 1))


def value_accuracy(scores: Floats, truth: Bools) -> Floats:
    """For each value of one attribute, the share of its images in which it beats every other.

    (images, values) each -> (values,). It is NaN for a value with no image, and for a value that
    has no other to be told from.
    """
    images = truth.sum(axis=0) * (truth.shape[1] > 1)
    return np.asarray((is_sole_best(scores) & truth).sum(axis=0) / np.where(images, images, np.nan))


def value_forgetting(accuracies: Floats) -> float | None:
    """The mean fall from a word's best `value_accuracy` before the last lesson to its last.

    `accuracies` is (lessons, words), with NaN where there is none. None if no word has both.
    """
    best = np.fmax.reduce(accuracies[:-1], axis=0, initial=np.nan)
    falls = best - accuracies[-1]
    return None if np.isnan(falls).all() else float(np.nanmean(falls))


def backward_transfer(matrix: Floats) -> float:
    """The mean change from a lesson's accuracy just after it was taught to its last."""
    return float(np.mean((matrix[-1] - np.diag(matrix))[:-1])) if len(matrix) > 1 else 0.0


def forward_transfer(matrix: Floats) -> float:
    """The mean accuracy on a lesson just before it was taught, above chance."""
    return float(np.mean(np.diag(matrix, k=1) - CHANCE)) if len(matrix) > 1 else 0.0
