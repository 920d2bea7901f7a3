"""Triangle meshes for the renderer, from a solid or from the user's file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh
from numpy.typing import NDArray
from scipy import ndimage

from sola_data.solids import Floats, Solid, Vector

_GRID_POINTS = 97
_COARSE_STRIDE = 4
_CREASE_ANGLE = np.radians(40)
# These formats have y up by specification or by custom; the studio has z up.
_Y_UP_SUFFIXES = (".obj", ".glb", ".gltf")


@dataclass(frozen=True)
class Mesh:
    """Vertices (V, 3), their unit normals (V, 3), and faces (F, 3) wound outwards."""

    vertices: Floats
    normals: Floats
    faces: NDArray[np.int64]

    def fitted(self, longest_side: float) -> Mesh:
        """Centre the bounding box on the origin, and give it this longest side."""
        low, high = self.vertices.min(axis=0), self.vertices.max(axis=0)
        vertices = (self.vertices - (low + high) / 2) * longest_side / (high - low).max()
        return Mesh(vertices, self.normals, self.faces)

    def scaled(self, factors: Vector) -> Mesh:
        """Scale along each axis. Normals scale inversely, to stay square to the surface."""
        return Mesh(self.vertices * factors, _unit(self.normals / factors), self.faces)


def mesh_solid(solid: Solid) -> Mesh:
    """Mesh a solid inside [-1, 1] by surface nets: a quad across each grid edge that leaves it."""
    step = 2 / (_GRID_POINTS - 1)
    cells, corners = np.unique(_boundary_quads(_inside_grid(solid, step)), return_inverse=True)
    quads = corners.reshape(-1, 4)
    vertices = (np.column_stack(np.unravel_index(cells, (_GRID_POINTS,) * 3)) + 0.5) * step - 1
    for _ in range(3):  # Newton steps take each cell's centre to the surface.
        gradient = _gradient(solid, vertices, step / 2)
        distance = solid(vertices) / np.maximum(np.linalg.norm(gradient, axis=1), 0.1)
        vertices = vertices - np.clip(distance, -step, step)[:, None] * _unit(gradient)
    faces = np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])
    return Mesh(vertices, _unit(_gradient(solid, vertices, step / 2)), faces)


def load_mesh(path: Path) -> Mesh:
    """Read any mesh file that trimesh knows, or raise ValueError."""
    if not path.is_file():
        raise ValueError(f"cannot read the mesh {path}: there is no such file")
    try:
        loaded = trimesh.load_mesh(path, skip_materials=True)
        # Rebuilding welds the seams that texture coordinates split, and drops NaN vertices.
        mesh = trimesh.Trimesh(loaded.vertices, loaded.faces)
    except Exception as error:  # Each of trimesh's parsers fails in its own way.
        raise ValueError(f"cannot read the mesh {path}: {error}") from error
    if len(mesh.faces) == 0 or mesh.area == 0:
        raise ValueError(f"cannot read the mesh {path}: it holds no triangles")
    if path.suffix.lower() in _Y_UP_SUFFIXES:
        mesh.apply_transform(trimesh.transformations.rotation_matrix(np.pi / 2, (1, 0, 0)))
    if mesh.is_watertight and mesh.volume < 0:
        mesh.invert()  # Glass tells inside from outside by the winding.
    shaded = trimesh.graph.smooth_shade(mesh, angle=_CREASE_ANGLE, facet_minarea=None)
    return Mesh(np.array(shaded.vertices), np.array(shaded.vertex_normals), np.array(shaded.faces))


def _inside_grid(solid: Solid, step: float) -> NDArray[np.bool_]:
    """Which grid points (G, G, G) are inside. Far from the surface a coarse grid decides."""
    coarse_axis = np.arange(0, _GRID_POINTS, _COARSE_STRIDE) * step - 1
    coarse = np.stack(np.meshgrid(*[coarse_axis] * 3, indexing="ij"), axis=-1)
    rough = solid(coarse.reshape(-1, 3)).reshape(coarse.shape[:3])
    distances: Floats = ndimage.zoom(rough, _GRID_POINTS / len(coarse_axis), order=1)
    near = np.abs(distances) < _COARSE_STRIDE * step
    distances[near] = solid(np.argwhere(near) * step - 1)
    return distances < 0


def _boundary_quads(inside: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The flat indices (Q, 4) of the four cells around each edge that crosses the surface."""
    strides = np.array([_GRID_POINTS**2, _GRID_POINTS, 1])
    quads = []
    for axis in range(3):
        first, second = strides[(axis + 1) % 3], strides[(axis + 2) % 3]
        edges = np.argwhere(np.diff(inside, axis=axis)) @ strides
        around = edges[:, None] - np.array([first + second, second, 0, first])
        leaves = inside.ravel()[edges]
        quads.append(np.where(leaves[:, None], around, around[:, ::-1]))
    return np.concatenate(quads)


def _gradient(solid: Solid, points: Floats, step: float) -> Floats:
    changes = [solid(points + offset) - solid(points - offset) for offset in np.eye(3) * step]
    return np.column_stack(changes) / (2 * step)


def _unit(vectors: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.maximum(lengths, 1e-12)
