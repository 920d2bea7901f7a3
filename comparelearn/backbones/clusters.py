"""Cluster each image's patches by k-means.

It takes numpy's arrays or torch's, so that a GPU's patches need not leave it.
"""

from typing import Any, TypeAlias

import numpy as np
from array_api_compat import array_namespace, device, to_device
from numpy.typing import NDArray

from comparelearn.arrays import Floats

Array: TypeAlias = Any

_ITERATIONS = 4


def cluster(
    patches: Array, places: Floats, count: int, favours_odd: bool
) -> tuple[NDArray[np.bool], Floats, Floats]:
    """Return each cluster's members, their shares of its mean, and that mean.

    The first two are (images, count, patches), and the means (images, count, width). A cluster
    may be empty.

    Args:
        patches: (images, patches, width)
        places: (patches, 2). With these as two more coordinates, a cluster tends to be one object.
        favours_odd: Whether patches that stand out count most, so that a small object is not lost.
    """
    xp = array_namespace(patches, use_compat=False if isinstance(patches, np.ndarray) else None)
    members = _k_means(xp, _points(xp, patches, places), count)
    # In float64, so that fewer int8 values round differently on another machine.
    exact, weights = xp.astype(patches, xp.float64), xp.astype(members, xp.float64)
    if favours_odd:
        weights *= _squares(exact - xp.mean(exact, axis=1, keepdims=True))[:, None] ** 3 + 1e-12
    shares = _shares(xp, weights)
    found = [np.asarray(to_device(each, "cpu")) for each in (members, shares, shares @ exact)]
    return found[0], found[1], found[2]


def _points(xp: Any, patches: Array, places: Floats) -> Array:
    """Each patch's direction from its image's mean, and then its place."""
    images, count, width = patches.shape
    points = xp.empty((images, count, width + 2), dtype=xp.float32, device=device(patches))
    points[..., width:] = xp.asarray(places, dtype=xp.float32, device=device(patches))
    directions = points[..., :width]
    directions[...] = patches
    directions -= xp.mean(patches, axis=1, keepdims=True)
    directions /= xp.clip(xp.sqrt(_squares(directions)), min=1e-12)[..., None]
    return points


def _k_means(xp: Any, points: Array, count: int) -> Array:
    """-> (images, count, points): whether a point is in a cluster."""
    numbers = xp.arange(count, device=device(points))[:, None]
    members = _nearest_seeds(xp, points, count)[:, None] == numbers
    for _ in range(_ITERATIONS - 1):
        centres = _shares(xp, xp.astype(members, xp.float32)) @ points
        offsets = xp.where(xp.any(members, axis=2), _squares(centres) / 2, xp.inf)
        members = xp.argmax(points @ centres.mT - offsets[:, None], axis=2)[:, None] == numbers
    return members


def _nearest_seeds(xp: Any, points: Array, count: int) -> Array:
    """Return each point's nearest seed.

    The first seed is the most central point, and each next one is the farthest from those chosen.
    """
    images, squares = xp.arange(len(points), device=device(points)), _squares(points)

    def products(one_each: Array) -> Array:
        return (points @ one_each[..., None])[..., 0]

    seeds = xp.argmin(squares - 2 * products(xp.mean(points, axis=1)), axis=1)
    distances, nearest = [], xp.full_like(squares, xp.inf)
    for _ in range(count):
        own = squares + squares[images, seeds][:, None] - 2 * products(points[images, seeds])
        distances.append(own)
        seeds = xp.argmax(nearest := xp.minimum(nearest, own), axis=1)
    return xp.argmin(xp.stack(distances), axis=0)


def _shares(xp: Any, weights: Array) -> Array:
    return weights / xp.clip(xp.sum(weights, axis=2, keepdims=True), min=1e-30)


def _squares(vectors: Array) -> Array:
    return (vectors[..., None, :] @ vectors[..., None])[..., 0, 0]
