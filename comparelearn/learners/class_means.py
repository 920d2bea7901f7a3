"""The nearest-class-mean baseline of class-incremental learning."""

import numpy as np

from comparelearn.arrays import Floats
from comparelearn.learners.running_sums import RunningSumLearner, Sums


class NearestClassMean(RunningSumLearner):
    """Scores a value by the distance from the unit-length input to the mean of its examples."""

    name = "nearest-class-mean"

    def solve(self, sums: Sums) -> Floats:
        means = sums.totals / np.maximum(sums.counts, 1)[:, np.newaxis]
        # -|x - mean|^2 / 2, without the |x|^2 that all classes share.
        return np.vstack([means.T, -np.square(means).sum(axis=1) / 2])
