"""Find the examples that are near-copies of each other, such as the frames of a burst."""

import numpy as np
import scipy.sparse

from comparelearn.arrays import Floats, Ints

_SURELY_A_COPY = 0.4
"""As a share of the distance at which two images stop being copies."""
_COMPARED_AT_ONCE = 2048
_PROBES, _NEIGHBOUR, _LEAST_NEIGHBOUR_DISTANCE = 256, 5, 0.02
_ROUNDING = 1e-7


def near_copies(points: Floats, distance: float) -> scipy.sparse.csr_array:
    """-> (points, points): 1 for copies, falling to 0 at this cosine distance.

    Many points are sorted along one direction and compared in blocks, so time stays linear.
    """
    order = np.argsort(points @ (points[0] - points.mean(axis=0)), kind="stable")
    blocks = []
    for rows in np.array_split(order, -(-len(order) // _COMPARED_AT_ONCE)):
        closeness = 1 - _distances(points[rows]) / distance
        np.fill_diagonal(closeness, 1)
        blocks.append(scipy.sparse.csr_array(np.clip(closeness / (1 - _SURELY_A_COPY), 0, 1)))
    places = np.argsort(order)
    return scipy.sparse.block_diag(blocks, "csr", np.float32)[places][:, places]


def within_classes(copies: scipy.sparse.csr_array, classes: Ints) -> scipy.sparse.csr_array:
    pairs = copies.tocoo()
    same = classes[pairs.row] == classes[pairs.col]
    return scipy.sparse.csr_array((pairs.data * same, pairs.coords), shape=copies.shape)


def typical_distance(points: Floats) -> float:
    """The mean cosine distance between points of unit length, and never quite 0."""
    return max(float(points.var(axis=0, dtype=np.float64).sum()), _ROUNDING)


def neighbour_distance(points: Floats) -> float:
    """How near the images of a collection usually come to each other, beyond a short burst."""
    distances = np.sort(_distances(points, _PROBES), axis=1)
    usual = float(np.median(distances[:, min(_NEIGHBOUR, len(points) - 1)]))
    return max(usual, _LEAST_NEIGHBOUR_DISTANCE * typical_distance(points))


def distance_between_classes(points: Floats, classes: Ints, prior: float) -> float:
    """The mean cosine distance of pairs from different classes. `prior` counts as one more pair."""
    _, members, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    ones = np.ones(len(points)), members, np.arange(len(points) + 1)
    sums = scipy.sparse.csc_array(ones) @ points
    pairs = (sizes.sum() ** 2 - sizes @ sizes) / 2
    cosines = (sums.sum(axis=0) @ sums.sum(axis=0) - np.vdot(sums, sums)) / 2
    return max(float((pairs - cosines + prior) / (pairs + 1)), _ROUNDING)


def _distances(points: Floats, first: int | None = None) -> Floats:
    """The cosine distances from the first points to all. Centring keeps tiny ones exact."""
    centred = points - points.mean(axis=0)
    halves = np.vecdot(centred, centred) / 2
    return np.asarray(halves[:first, np.newaxis] + halves - centred[:first] @ centred.T)
