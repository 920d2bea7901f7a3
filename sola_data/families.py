"""Ten families of everyday things, built from blocks, to stand in for ShapeNet's categories.

No rotation maps a thing onto itself, so a picture fixes its pose. As in ShapeNetCore v2, y is up
and the front looks along -z.
"""

from __future__ import annotations

import colorsys
import zlib
from typing import Literal, NamedTuple

import numpy as np
import trimesh

from sola_data.solids import Vector

_PAINTS = 3


class Part(NamedTuple):
    form: Literal["box", "ball", "rod-x", "rod-y", "rod-z", "cone-x", "cone-y", "cone-z"]
    centre: Vector
    size: Vector
    paint: int = 0


def _pair(part: Part) -> list[Part]:
    x, y, z = part.centre
    return [part, part._replace(centre=(-x, y, z))]


def _four(part: Part) -> list[Part]:
    x, y, z = part.centre
    return [*_pair(part), *_pair(part._replace(centre=(x, y, -z)))]


FAMILIES: dict[str, list[Part]] = {
    "airplane": [
        Part("ball", (0, 0, 0), (2.2, 2.2, 10)),
        Part("box", (0, 0, -0.5), (9, 0.4, 2.2), 1),
        Part("box", (0, 1.6, 4), (0.4, 2.8, 1.6), 2),
        Part("box", (0, 0.3, 4.2), (4, 0.3, 1.2), 1),
        *_pair(Part("rod-z", (2.3, -0.6, -1.2), (1, 1, 2.2), 2)),
    ],
    "bed": [
        Part("box", (0, 0, 0), (6, 1.6, 9)),
        Part("box", (0, 1.2, 4.5), (6.4, 5.5, 0.6), 1),
        Part("box", (0, -0.3, -4.5), (6.4, 2.6, 0.6), 1),
        Part("ball", (1.2, 1.2, 3), (3, 1.2, 2), 2),
    ],
    "boat": [
        Part("ball", (0, -2, 0), (3.6, 2, 10)),
        Part("rod-y", (0, 2, -1), (0.5, 8, 0.5), 1),
        Part("cone-y", (0, 2.8, 0.8), (0.8, 6, 4), 2),
        Part("box", (0, -0.8, 2.8), (2.2, 1.4, 2), 1),
    ],
    "camera": [
        Part("box", (0, 0, 0), (8, 5, 2.6)),
        Part("rod-z", (0.6, 0, -2.6), (3.6, 3.6, 3.4), 1),
        Part("box", (0.6, 3, 0), (2.4, 1.4, 2.2), 2),
        Part("rod-y", (-3.2, 0, -1.3), (1.8, 4.8, 1.8), 2),
    ],
    "chair": [
        Part("box", (0, 0, 0), (5, 0.8, 5)),
        Part("box", (0, 2.8, 2.2), (5, 5.2, 0.7), 1),
        *_four(Part("rod-y", (2, -2.1, 2), (0.7, 4.2, 0.7), 2)),
    ],
    "desk": [
        Part("box", (0, 2, 0), (9, 0.6, 5)),
        Part("box", (2.9, -0.4, 0), (2.8, 4.6, 4.6), 1),
        Part("box", (-4, -0.4, 0), (0.6, 4.6, 4.6), 1),
        Part("box", (-1, 3.6, 1.4), (4, 2.8, 0.4), 2),
    ],
    "lamp": [
        Part("box", (0, -4, 1.4), (4, 0.8, 4)),
        Part("rod-y", (0, 0, 2.4), (0.7, 8, 0.7), 1),
        Part("rod-z", (0, 3.8, 0.2), (0.7, 0.7, 5), 1),
        Part("cone-y", (0, 2.8, -2.2), (4, 3.4, 4), 2),
    ],
    "sofa": [
        Part("box", (0, -1, 0), (9, 2, 4)),
        Part("box", (0, 0.8, 1.7), (9, 4, 1.1), 1),
        Part("box", (2.8, -1, -2.8), (3, 2, 3)),
        *_pair(Part("rod-z", (4.3, 0.4, 0), (1.4, 1.6, 4), 2)),
    ],
    "train": [
        Part("rod-z", (0, 0, -1.4), (3, 3, 6)),
        Part("box", (0, 0.9, 2.8), (3.6, 4.8, 3), 1),
        Part("rod-y", (0, 2.2, -3.2), (1.1, 2.4, 1.1), 2),
        *_four(Part("rod-x", (1.7, -1.6, 2.6), (0.6, 2.4, 2.4), 2)),
    ],
    "truck": [
        Part("box", (0, 1, 1.5), (4, 4, 6.4)),
        Part("box", (0, 0.3, -3.3), (3.6, 2.8, 2.8), 1),
        *_four(Part("rod-x", (1.8, -1.4, 3), (0.8, 2, 2), 2)),
    ],
}


def build(family: str, number: int) -> trimesh.Trimesh:
    """A family's model, with proportions and vertex colours that its name and number fix."""
    rng = np.random.default_rng([zlib.crc32(family.encode()), number])
    paints = [
        colorsys.hsv_to_rgb(rng.uniform(), rng.uniform(0.3, 0.9), rng.uniform(0.55, 1))
        for _ in range(_PAINTS)
    ]
    bulk, stretch = rng.uniform(0.92, 1.2, (_PAINTS, 3)), rng.uniform(0.8, 1.2, 3)
    meshes = []
    for part in FAMILIES[family]:
        mesh = _unit_form(part.form)
        mesh.vertices = (mesh.vertices * part.size * bulk[part.paint] + part.centre) * stretch
        mesh.visual.vertex_colors = np.round(np.multiply(paints[part.paint], 255)).astype(np.uint8)
        meshes.append(mesh)
    return trimesh.util.concatenate(meshes)


def _unit_form(form: str) -> trimesh.Trimesh:
    """A basic mesh that fills the unit cube about the origin."""
    name, _, axis = form.partition("-")
    if name == "box":
        return trimesh.creation.box()
    if name == "ball":
        return trimesh.creation.icosphere(subdivisions=3, radius=0.5)
    mesh = (trimesh.creation.cylinder if name == "rod" else trimesh.creation.cone)(0.5, 1.0)
    mesh.vertices = np.roll(mesh.vertices - mesh.bounds.mean(axis=0), "zxy".index(axis), axis=1)
    return mesh
