"""Divide examples into folds for cross-validation."""

import warnings

import numpy as np
import scipy.cluster.vq

from comparelearn.arrays import Bools, Floats, Ints, unit_rows

FOLDS = 5
_CLUSTERS = 10
_LEAST_IN_A_FOLD = 2

MANY_EXAMPLES = 256
"""From this many, a yes-or-no concept's folds and subspace do not depend on its labels. The columns
of a table then share them, and with them most of the work of fitting and scoring."""


def training_sets(classes: Ints) -> Bools:
    """(1 + folds, examples): all examples, and then those outside each of `random_folds`."""
    if len(classes) >= MANY_EXAMPLES:
        in_folds = np.bincount((classes - classes.min()) * FOLDS + np.arange(len(classes)) % FOLDS)
        if len(in_folds) == 2 * FOLDS and in_folds.min() >= _LEAST_IN_A_FOLD:
            return dealt_in_turn(len(classes))
    return _outside(random_folds(classes))


def dealt_in_turn(count: int) -> Bools:
    """The `training_sets` that do not depend on the labels."""
    return _outside(np.arange(count) % FOLDS)


def _outside(folds: Ints) -> Bools:
    return np.array([folds != fold for fold in (FOLDS, *np.unique(folds[folds >= 0]))])


def random_folds(classes: Ints) -> Ints:
    """(examples,): folds that ignore what the images look like.

    Each class is dealt out in turn, so held-out examples are as typical as any, which calibration
    needs. The only example of a class gets -1: it is never held out.
    """
    order = np.argsort(classes, kind="stable")
    folds = np.empty(len(classes), int)
    folds[order] = np.arange(len(classes)) % FOLDS
    _, class_of, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    folds[sizes[class_of] == 1] = -1
    return folds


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
