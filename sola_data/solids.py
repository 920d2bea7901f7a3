"""Solids as signed distance functions: negative inside, and about the distance to the surface.

Parts joined this way leave one closed surface. Overlapping meshes would leave inner walls, which
show through glass.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree

Floats = NDArray[np.float64]
Vector = tuple[float, float, float]
Solid = Callable[[Floats], Floats]
"""Maps points (N, 3) to signed distances (N,)."""

_BALLS_PER_TUBE = 600


def ellipsoid(points: Floats, center: Vector, radii: Vector) -> Floats:
    """Distances (N,) from points (N, 3), exact for a sphere and a lower bound otherwise."""
    relative: Floats = np.linalg.norm((points - center) / radii, axis=1)
    return (relative - 1) * min(radii)


def capsule(points: Floats, start: Vector, end: Vector, radii: tuple[float, float]) -> Floats:
    """A rod with round ends, tapering from the first radius to the second."""
    axis = np.subtract(end, start)
    along = np.clip(((points - start) * axis).sum(axis=1) / (axis @ axis), 0, 1)
    to_axis: Floats = np.linalg.norm(points - start - along[:, None] * axis, axis=1)
    radius: Floats = np.interp(along, (0, 1), radii)
    return to_axis - radius


def tube(points: Floats, path: Sequence[Vector] | Floats, radii: Sequence[float]) -> Floats:
    """A pipe along a spline through `path` (K, 3), with `radii` spread evenly along it."""
    along = np.linspace(0, 1, _BALLS_PER_TUBE)
    centers = CubicSpline(np.linspace(0, 1, len(path)), path)(along)
    to_center, nearest = KDTree(centers, leafsize=64, compact_nodes=False).query(points)
    radius = np.interp(along, np.linspace(0, 1, len(radii)), radii)
    distances: Floats = to_center - radius[nearest]
    return distances


def intersect(*parts: Floats, bevel: float) -> Floats:
    """What lies in all the parts, with the new edges rounded to the radius `bevel`."""
    grown = np.stack(parts) + bevel
    outside = np.linalg.norm(np.maximum(grown, 0), axis=0)
    distances: Floats = outside + np.minimum(grown.max(axis=0), 0) - bevel
    return distances


def join(first: Floats, *others: Floats, blend: float) -> Floats:
    """What lies in any part, with the seams filled over a width of about `blend`."""
    for other in others:
        overlap = np.maximum(blend - np.abs(first - other), 0)
        first = np.minimum(first, other) - overlap**2 / (4 * blend)
    return first


def carve(solid: Floats, *holes: Floats, blend: float) -> Floats:
    """The solid without the holes."""
    return -join(-solid, *holes, blend=blend)


def mirror_x(points: Floats) -> Floats:
    """Fold space, so that a part placed at positive x also appears at negative x."""
    return np.column_stack([np.abs(points[:, 0]), points[:, 1:]])
