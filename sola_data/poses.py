"""Render meshes in known poses, as in Domain Expansion's ShapeNet experiment."""

from __future__ import annotations

import csv
import functools
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

from sola_data import families
from sola_data.solids import Floats
from sola_data.studio import mi, open_studio

LABELS = "labels.csv"
VERSION = 2
"""Increase it whenever the pictures change, so that cached ones are not reused."""

_LIMITS = {"azimuth": 90, "elevation": 45, "roll": 45}
_SHARES = {"train": 0.72, "validation": 0.08, "test": 0.2}
_MESH_FILES = ("models/model_normalized.obj", "model.obj")
"""A model's mesh file in ShapeNetCore v2, and in v1."""
_DISTANCE, _FIELD_OF_VIEW = 3.0, 39.0
_LIGHT = np.array([0.35, 0.75, -0.56])
"""Towards the lamp, which moves with the camera: above it, and to its left."""
_AMBIENT = 0.3
_LIFT = 2e-5
"""As a share of a mesh's size: far below a pixel, and far above float32's rounding."""


@dataclass(frozen=True)
class Model:
    category: str
    number: int
    load: Callable[[], trimesh.Trimesh]
    file: Path | None = None


def built_in_models(categories: int, models: int) -> list[Model]:
    if categories > len(families.FAMILIES):
        raise ValueError(f"there are {len(families.FAMILIES)} built-in families, not {categories}")
    return [
        Model(family, number, functools.partial(families.build, family, number))
        for family in list(families.FAMILIES)[:categories]
        for number in range(models)
    ]


def shapenet_models(folder: Path, categories: int | Sequence[str], models: int) -> list[Model]:
    """The first models of the named or the first synsets, in the order of their names."""
    if isinstance(categories, int):
        synsets = [path for path in sorted(folder.iterdir()) if _mesh_files(path, 1)][:categories]
    else:
        synsets = [folder / name for name in dict.fromkeys(categories)]
    if not synsets:
        raise ValueError(f"{folder} holds no <synset>/<model>/{_MESH_FILES[0]}")
    found = []
    for synset in synsets:
        if not (files := _mesh_files(synset, models)):
            raise ValueError(f"{synset} holds no <model>/{_MESH_FILES[0]}")
        found += [
            Model(synset.name, number, functools.partial(_read_mesh, file), file)
            for number, file in enumerate(files)
        ]
    return found


def render_poses(
    models: Sequence[Model], out: Path, views: int, side: int, advance: Callable[[int], None]
) -> Path:
    """-> the labels file, which is written last. Models that are already there are kept."""
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(["file", *_LIMITS, "category", "id", "split"])
    ends = np.round(np.cumsum(list(_SHARES.values())) * views)
    splits = np.array(list(_SHARES))[np.searchsorted(ends, np.arange(views), side="right")]
    limits = np.array(list(_LIMITS.values()))
    for done, model in enumerate(models):
        advance(done)
        poses = np.random.default_rng(done).uniform(-limits, limits, (views, 3)).round(2)
        files = [f"{model.category}/{model.number}/{view}.png" for view in range(views)]
        folder = (out / files[0]).parent
        if not (folder / "done").exists():
            folder.mkdir(parents=True, exist_ok=True)
            for file, picture in zip(files, photograph(model.load(), poses, side), strict=True):
                picture.save(out / file, compress_level=1)
            (folder / "done").touch()
        for file, pose, split in zip(files, poses, splits, strict=True):
            writer.writerow([file, *pose, model.category, model.number, split])
    advance(len(models))
    partial = out / f"{LABELS}.partial"
    partial.write_text(table.getvalue(), encoding="utf-8", newline="")
    return partial.replace(out / LABELS)


def photograph(mesh: trimesh.Trimesh, poses: Floats, side: int) -> list[Image.Image]:
    """From (views, 3) of azimuth, elevation and roll, in degrees. At zero, we see the front.

    As they grow, the front turns to the picture's right, we look down on the top, and the picture
    turns anticlockwise.
    """
    with open_studio(threads=1):
        scene = mi.load_dict(
            {
                "type": "scene",
                "integrator": {"type": "aov", "aovs": "colour:albedo,normal:geo_normal"},
                "object": _shape(mesh),
            }
        )
        turns = Rotation.from_euler("YXZ", poses * (-1, 1, 1), degrees=True).as_matrix()
        return [_view(scene, turn, side) for turn in turns]


def _view(scene: Any, turn: Floats, side: int) -> Image.Image:
    """One ray a pixel at twice the size, shaded without shadows: a path tracer is far slower."""
    film = {"type": "hdrfilm", "width": 2 * side, "height": 2 * side, "rfilter": {"type": "box"}}
    origin = -_DISTANCE * turn[:, 2]
    placing = mi.ScalarTransform4f().look_at(origin.tolist(), [0, 0, 0], turn[:, 1].tolist())
    camera = {"type": "perspective", "fov": _FIELD_OF_VIEW, "to_world": placing, "film": film}
    camera["sampler"] = {"type": "stratified", "sample_count": 1, "jitter": False}
    layers = np.array(mi.render(scene, sensor=mi.load_dict(camera)))
    colours, normals = layers[..., -6:-3], layers[..., -3:] @ turn
    # ShapeNet's triangles are wound either way, so each is turned to face the camera.
    across = -np.tan(np.radians(_FIELD_OF_VIEW / 2)) * np.linspace(-1, 1, 2 * side)
    away = normals[..., 0] * across + normals[..., 1] * across[:, None] + normals[..., 2] > 0
    lit = np.where(away, -1, 1) * (normals @ _LIGHT)
    shaded = colours * (_AMBIENT + (1 - _AMBIENT) * (0.5 + 0.5 * lit) ** 2)[..., None]
    shaded[~normals.any(axis=-1)] = 1
    return Image.fromarray((shaded.clip(0, 1) * 255).round().astype(np.uint8)).reduce(2)


def _shape(mesh: trimesh.Trimesh) -> Any:
    vertices = mesh.vertices - mesh.bounds.mean(axis=0)
    vertices /= np.linalg.norm(vertices, axis=1).max()
    properties = mi.Properties()
    paint = {"type": "mesh_attribute", "name": "vertex_color"}
    properties["bsdf"] = mi.load_dict({"type": "diffuse", "reflectance": paint})
    shape = mi.Mesh("object", len(vertices), len(mesh.faces), props=properties)
    buffers = mi.traverse(shape)
    buffers["vertex_positions"] = np.asarray(vertices, np.float32).ravel()
    buffers["faces"] = np.asarray(mesh.faces, np.uint32).ravel()
    buffers.update()
    shape.add_attribute("vertex_color", 3, (mesh.visual.vertex_colors[:, :3] / 255).ravel())
    return shape


def _mesh_files(synset: Path, most: int) -> list[Path]:
    files: list[Path] = []
    for model in sorted(synset.iterdir()) if synset.is_dir() else []:
        files += [model / name for name in _MESH_FILES if (model / name).is_file()][:1]
        if len(files) == most:
            break
    return files


def _read_mesh(file: Path) -> trimesh.Trimesh:
    """Each part keeps its material's colour. Textures are left out."""
    try:
        parts = [
            trimesh.Trimesh(part.vertices, part.faces, vertex_colors=_colours(part.visual))
            for part in trimesh.load_scene(file).dump()
            if isinstance(part, trimesh.Trimesh) and len(part.faces)
        ]
    except Exception as error:  # trimesh's parser passes on whatever a damaged file causes.
        raise ValueError(f"cannot read the mesh {file}: {error}") from error
    if not sum(part.area for part in parts) > 0:
        raise ValueError(f"cannot read the mesh {file}: it holds no triangles")
    return _cull_coincident_back_faces(trimesh.util.concatenate(parts))


def _cull_coincident_back_faces(mesh: trimesh.Trimesh) -> trimesh.Trimesh:
    """Lift each face slightly along its normal, so that it hides a back face in the same place.

    ShapeNet gives a thin wall a face for each side, often in two colours, and a ray would hit
    either at random. Unlike culling every back face, this keeps a lone face that is wound wrongly.
    """
    corners = mesh.triangles + _LIFT * mesh.scale * mesh.face_normals[:, None]
    return trimesh.Trimesh(
        corners.reshape(-1, 3),
        np.arange(mesh.faces.size).reshape(-1, 3),
        vertex_colors=mesh.visual.vertex_colors[mesh.faces.ravel()],
        process=False,
    )


def _colours(visual: Any) -> Any:
    return visual.material.main_color if visual.kind == "texture" else visual.vertex_colors
