"""Divide examples into folds for cross-validation."""

import warnings

import numpy as np
import scipy.cluster.vq

from comparelearn.arrays import Floats, Ints, unit_rows

FOLDS = 5
_CLUSTERS = 10


def cluster_folds(embeddings: Floats, classes: Ints) -> Ints:
    """(examples,): folds that hold out whole clusters of similar images, to compare models on.

    A random fold leaves near copies of each held-out image in training, which favours a model that
    memorises. A cluster within a class is typically one photo session, or one combination with
    other attributes. The only example of a class gets -1: it is never held out.
    """
    folds = np.full(len(classes), -1)
    sizes = np.zeros(FOLDS, int)
    for members in (np.flatnonzero(classes == name) for name in np.unique(classes)):
        if len(members) == 1:
            continue
        clusters = _clusters(unit_rows(embeddings[members]))
        order = np.argsort(sizes, kind="stable")
        for turn, cluster in enumerate(np.unique(clusters)):
            folds[members[clusters == cluster]] = order[turn % FOLDS]
            sizes[order[turn % FOLDS]] += np.sum(clusters == cluster)
    return folds


def _clusters(points: Floats) -> Ints:
    if len(points) > _CLUSTERS:
        starts = points[np.random.default_rng(0).choice(len(points), _CLUSTERS, replace=False)]
        with warnings.catch_warnings(action="ignore"):  # An empty cluster does no harm.
            _, clusters = scipy.cluster.vq.kmeans2(points, starts, iter=5, minit="matrix")
        if np.ptp(clusters):
            return np.asarray(clusters)
    return np.arange(len(points))
