"""SOLA's eleven shapes, written as solids: z is up, faces look along -y, and all fit in [-1, 1].

The cow, the teapot and the monkey's head are our own stand-ins for the well-known meshes.
"""

from __future__ import annotations

import numpy as np
from scipy.spatial.transform import Rotation

from sola_data.solids import (
    Floats,
    Solid,
    capsule,
    carve,
    ellipsoid,
    intersect,
    join,
    mirror_x,
    tube,
)

_BEVEL = 0.07
_GEAR_TEETH = 12


def _axis_distance(points: Floats) -> Floats:
    distances: Floats = np.hypot(points[:, 0], points[:, 1])
    return distances


def _cube(points: Floats) -> Floats:
    return intersect(*(np.abs(points.T) - 0.9), bevel=_BEVEL)


def _cylinder(points: Floats) -> Floats:
    return intersect(_axis_distance(points) - 0.85, np.abs(points[:, 2]) - 0.9, bevel=_BEVEL)


def _sphere(points: Floats) -> Floats:
    return ellipsoid(points, (0, 0, 0), (0.9, 0.9, 0.9))


def _cone(points: Floats) -> Floats:
    half_angle = np.radians(23)
    side = _axis_distance(points) * np.cos(half_angle) + (points[:, 2] - 0.95) * np.sin(half_angle)
    return intersect(side, -0.9 - points[:, 2], bevel=_BEVEL / 2)


def _torus(points: Floats) -> Floats:
    to_ring: Floats = np.hypot(_axis_distance(points) - 0.68, points[:, 2])
    return to_ring - 0.24


def _gear(points: Floats) -> Floats:
    radius = _axis_distance(points)
    pitch = 2 * np.pi / _GEAR_TEETH
    from_tooth = np.abs(np.arctan2(points[:, 1], points[:, 0]) % pitch - pitch / 2)
    flank = radius * np.sin(from_tooth) - 0.07 - 0.25 * (0.92 - radius)
    outline = join(radius - 0.7, intersect(flank, radius - 0.92, bevel=0.03), blend=0.03)
    return intersect(outline, 0.28 - radius, np.abs(points[:, 2]) - 0.2, bevel=_BEVEL / 2)


def _torus_knot(points: Floats) -> Floats:
    angle = np.linspace(0, 2 * np.pi, 100)
    radius = 0.53 + 0.24 * np.cos(3 * angle)
    trefoil = [radius * np.cos(2 * angle), radius * np.sin(2 * angle), 0.3 * np.sin(3 * angle)]
    return tube(points, np.column_stack(trefoil), [0.15])


def _sponge(points: Floats) -> Floats:
    """A Menger sponge of level two."""
    distances = intersect(*(np.abs(points.T) - 0.9), bevel=_BEVEL / 2)
    for cell in (1.8, 0.6):
        from_middle = np.abs((points + 0.9) % cell - cell / 2)
        # A tunnel is where two of the three coordinates lie in the middle third of their cell.
        distances = carve(distances, np.median(from_middle, axis=1) - cell / 6, blend=0.03)
    return distances


def _spot(points: Floats) -> Floats:
    half = mirror_x(points)
    trunk = join(
        capsule(half, (0, -0.08, -0.12), (0, 0.46, -0.16), (0.35, 0.37)),
        capsule(half, (0, -0.15, 0.0), (0, -0.38, 0.36), (0.25, 0.21)),
        capsule(half, (0.2, -0.14, -0.3), (0.22, -0.16, -0.72), (0.14, 0.11)),
        capsule(half, (0.21, 0.54, -0.3), (0.23, 0.58, -0.72), (0.15, 0.11)),
        blend=0.1,
    )
    head = join(
        ellipsoid(half, (0, -0.44, 0.47), (0.29, 0.28, 0.3)),
        ellipsoid(half, (0, -0.68, 0.31), (0.27, 0.24, 0.2)),
        blend=0.1,
    )
    cow = join(
        join(trunk, head, blend=0.06),
        capsule(half, (0.14, -0.42, 0.7), (0.2, -0.43, 0.9), (0.065, 0.035)),  # horns
        ellipsoid(half, (0.39, -0.38, 0.58), (0.17, 0.055, 0.09)),  # ears
        ellipsoid(half, (0.14, -0.66, 0.57), (0.05, 0.05, 0.055)),  # eyes
        capsule(half, (0, 0.8, 0.0), (0, 0.9, -0.36), (0.035, 0.05)),  # tail
        blend=0.04,
    )
    nostrils = ellipsoid(half, (0.1, -0.89, 0.37), (0.045, 0.05, 0.045))
    return intersect(carve(cow, nostrils, blend=0.03), -0.78 - points[:, 2], bevel=0.03)


def _teapot(points: Floats) -> Floats:
    belly = intersect(
        ellipsoid(points, (0, 0, -0.08), (0.56, 0.56, 0.5)),
        np.abs(points[:, 2] + 0.07) - 0.35,
        bevel=0.04,
    )
    rim = np.hypot(_axis_distance(points) - 0.37, points[:, 2] - 0.28) - 0.035
    lid = join(
        ellipsoid(points, (0, 0, 0.27), (0.31, 0.31, 0.09)),
        capsule(points, (0, 0, 0.3), (0, 0, 0.44), (0.04, 0.035)),
        ellipsoid(points, (0, 0, 0.46), (0.095, 0.095, 0.055)),
        blend=0.04,
    )
    spout_path = [(0.42, 0, -0.17), (0.66, 0, -0.08), (0.76, 0, 0.14), (0.9, 0, 0.3)]
    handle_path = [(-0.4, 0, 0.17), (-0.72, 0, 0.2), (-0.87, 0, 0.04), (-0.72, 0, -0.19)]
    spout = tube(points, spout_path, [0.15, 0.1, 0.065, 0.05])
    handle = tube(points, [*handle_path, (-0.45, 0, -0.28)], [0.048])
    return join(join(belly, rim, lid, blend=0.02), spout, handle, blend=0.05)


def _suzanne(points: Floats) -> Floats:
    # The head leans back, as every camera looks down and would see little but its crown.
    half = mirror_x(Rotation.from_euler("x", 35, degrees=True).apply(points))
    head = join(
        ellipsoid(half, (0, 0.1, 0.16), (0.54, 0.54, 0.48)),
        ellipsoid(half, (0.22, -0.28, 0.18), (0.29, 0.22, 0.27)),  # face
        capsule(half, (0, -0.26, -0.08), (0, -0.38, -0.42), (0.21, 0.22)),  # muzzle
        blend=0.1,
    )
    ears = carve(
        ellipsoid(half, (0.7, 0.16, 0.14), (0.25, 0.1, 0.23)),
        ellipsoid(half, (0.72, 0.06, 0.14), (0.17, 0.1, 0.15)),
        blend=0.04,
    )
    brows = tube(half, [(0.04, -0.46, 0.3), (0.24, -0.46, 0.42), (0.46, -0.34, 0.27)], [0.06])
    nose = ellipsoid(half, (0.03, -0.52, -0.1), (0.08, 0.07, 0.06))
    sockets = ellipsoid(half, (0.24, -0.52, 0.19), (0.16, 0.13, 0.15))
    mouth = ellipsoid(half, (0, -0.6, -0.41), (0.17, 0.11, 0.035))
    face = carve(join(head, ears, brows, nose, blend=0.05), sockets, mouth, blend=0.04)
    return join(face, ellipsoid(half, (0.24, -0.39, 0.19), (0.1, 0.1, 0.1)), blend=0.01)


SOLIDS: dict[str, tuple[Solid, float]] = {
    "cube": (_cube, 0.9),
    "cylinder": (_cylinder, 0.95),
    "sphere": (_sphere, 1.0),
    "cone": (_cone, 1.2),
    "torus": (_torus, 1.3),
    "gear": (_gear, 1.3),
    "torus_knot": (_torus_knot, 1.3),
    "sponge": (_sponge, 0.9),
    "spot": (_spot, 1.3),
    "teapot": (_teapot, 1.55),
    "suzanne": (_suzanne, 1.45),
}
"""Each shape's solid, and the length of its longest side in the studio, to look equally large."""
