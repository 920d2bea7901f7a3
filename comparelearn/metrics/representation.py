"""How well a latent space is ordered by its labels, as Domain Expansion measures it."""

import warnings

import numpy as np
import scipy.stats
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import v_measure_score

from comparelearn.arrays import Floats, Ints, unit_rows

_MAX_PAIRS = 100_000


def distance_spearman(latents: Floats, values: Floats) -> float:
    """The rank correlation, over pairs of images, of latent distances with label distances.

    From (images, width) and (images, parts). Of many pairs it takes a fixed sample. It is 0 where
    either kind of distance is constant.
    """
    count = len(latents)
    if count * (count - 1) // 2 <= _MAX_PAIRS:
        first, second = np.triu_indices(count, 1)
    else:
        rng = np.random.default_rng(0)
        first = rng.integers(count, size=_MAX_PAIRS)
        second = (first + rng.integers(1, count, size=_MAX_PAIRS)) % count
    parts = np.array_split(np.arange(len(first)), 20)  # Bounds the memory for wide latents.
    distances = [
        np.concatenate([np.linalg.norm(each[first[p]] - each[second[p]], axis=1) for p in parts])
        for each in (latents, values)
    ]
    if any(len(np.unique(each)) < 2 for each in distances):
        return 0.0
    return float(scipy.stats.spearmanr(*distances).statistic)


def cluster_v_score(latents: Floats, classes: Ints) -> float:
    """The V-measure of k-means on (images, width), with as many clusters as there are classes."""
    with warnings.catch_warnings():
        # k-means warns when a collapsed latent has fewer distinct points than clusters.
        warnings.simplefilter("ignore", ConvergenceWarning)
        clusters = KMeans(len(np.unique(classes)), n_init=10, random_state=0).fit_predict(latents)
    return float(v_measure_score(classes, clusters))


def angular_error(predicted: Floats, true: Floats) -> float:
    """The mean angle between (images, 2) directions given as pitch and yaw. All are in degrees."""

    def vectors(angles: Floats) -> Floats:
        pitch, yaw = np.radians(angles.astype(float)).T
        return np.stack([np.cos(pitch) * np.sin(yaw), np.sin(pitch), np.cos(pitch) * np.cos(yaw)])

    cosines = (vectors(predicted) * vectors(true)).sum(axis=0)
    return float(np.degrees(np.arccos(cosines.clip(-1, 1))).mean())


def mean_cosine(first: Floats, second: Floats) -> float:
    """Between the matching rows of two (images, width) arrays."""
    return float((unit_rows(first) * unit_rows(second)).sum(axis=1).mean())
