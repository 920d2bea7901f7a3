"""Measures of continual learning, after Lopez-Paz and Ranzato (2017).

`matrix[i, j]` is the accuracy on lesson j after lesson i was taught.
"""

import numpy as np

from comparelearn.arrays import Bools, Floats

CHANCE = 0.5


def balanced_accuracy(answers: Bools, truth: Bools) -> Floats:
    """(images, tasks) -> (tasks,): the mean of the accuracies on the true and the false images."""
    sides = np.array([truth, ~truth])
    sizes = sides.sum(axis=1)
    accuracies = (sides & (answers == truth)).sum(axis=1) / np.maximum(sizes, 1)
    return np.asarray(accuracies.sum(axis=0) / (sizes > 0).sum(axis=0))


def forgetting(matrix: Floats) -> float:
    """The mean fall from a lesson's best accuracy, once taught, to its last (Chaudhry, 2018)."""
    falls = [matrix[j:-1, j].max() - matrix[-1, j] for j in range(len(matrix) - 1)]
    return float(np.mean(falls)) if falls else 0.0


def backward_transfer(matrix: Floats) -> float:
    """The mean change from a lesson's accuracy just after it was taught to its last."""
    return float(np.mean((matrix[-1] - np.diag(matrix))[:-1])) if len(matrix) > 1 else 0.0


def forward_transfer(matrix: Floats) -> float:
    """The mean accuracy on a lesson just before it was taught, above chance."""
    return float(np.mean(np.diag(matrix, k=1) - CHANCE)) if len(matrix) > 1 else 0.0
