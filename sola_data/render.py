"""Render a SOLA-style data set. Needs the `render` extra."""

from __future__ import annotations

import io
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from sola_data.develop import Pixels, albedo_of, expose, paint
from sola_data.layout import image_paths, link_or_copy, name_lists, write_atomically
from sola_data.meshing import Mesh, load_mesh, mesh_solid
from sola_data.recipe import claim_folder
from sola_data.scenes import standard_scenes, variation_scenes
from sola_data.shapes import SOLIDS
from sola_data.studio import open_studio, trace
from sola_data.vocabulary import SHAPES, Scene

_SIZE_OF_SCALE = {"small": 0.45, "medium": 0.7, "large": 1.0}
_STRETCH_FACTOR = 1.45


class _Shot(NamedTuple):
    """The settings that need a path trace. Colour, shade and brightness are applied afterwards."""

    shape: str
    material: str
    stretch: str
    scale: str
    view: str


def render_dataset(
    folder: str | Path,
    *,
    seed: int = 0,
    meshes: Mapping[str, Path] | None = None,
    workers: int | None = None,
    on_progress: Callable[[int, int], None] | None = None,
    scenes: Iterable[Scene] | None = None,
) -> int:
    """Render the images that `folder` lacks, in SOLA's layout, and return how many that was.

    Args:
        folder: Where the data set goes. One begun with another seed or mesh is refused.
        seed: Seeds the light paths. The file names do not depend on it.
        meshes: Mesh files to use in place of built-in shapes, by shape name. They are centred
            and resized. OBJ and glTF are read with y up, other formats with z up.
        workers: Threads to use, by default one for each core. The pixels do not depend on it.
        on_progress: Called with the number of images present and the number wanted.
        scenes: The images wanted, by default all 7,325. The name lists are set to these.

    Raises:
        ValueError: For a bad seed, worker count, shape name, mesh file or folder.
    """
    folder = Path(folder)
    threads = _thread_count(workers)
    if seed < 0:
        raise ValueError(f"the seed must be 0 or more, not {seed}")
    mesh_files = {shape: Path(path) for shape, path in (meshes or {}).items()}
    mesh_of = _mesh_source(mesh_files)
    claim_folder(folder, seed, mesh_files)
    wanted = list(
        dict.fromkeys(standard_scenes() + variation_scenes() if scenes is None else scenes)
    )
    # The lists go first, so that a reader can tell an unfinished folder from a finished one.
    for path, content in name_lists(wanted).items():
        write_atomically(folder / path, content)

    missing = [scene for scene in wanted if not _restore_copies(folder, scene)]
    done = len(wanted) - len(missing)
    report = on_progress or (lambda _done, _total: None)
    report(done, len(wanted))
    with open_studio(threads), ThreadPoolExecutor(threads) as pool:
        for shot, pictures in _by_shot(missing).items():
            # Every shot has the same seed, so a pattern of noise cannot tell materials apart.
            traced = trace(_posed(mesh_of(shot.shape), shot), shot.material, shot.view, seed)
            done += len(list(pool.map(partial(_save, folder, traced), pictures)))
            report(done, len(wanted))
    return len(missing)


def _thread_count(workers: int | None) -> int:
    if workers is None:
        usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
        return len(usable) or os.cpu_count() or 1
    if workers < 1:
        raise ValueError(f"workers must be 1 or more, not {workers}")
    return workers


def _mesh_source(mesh_files: Mapping[str, Path]) -> Callable[[str], Mesh]:
    """Read the user's meshes now, to fail early, and build the others when first needed."""
    for shape in mesh_files:
        if shape not in SHAPES:
            raise ValueError(f"unknown shape {shape!r}: SOLA has {', '.join(SHAPES)}")
    loaded = {shape: load_mesh(path) for shape, path in mesh_files.items()}

    @cache
    def mesh_of(shape: str) -> Mesh:
        solid, longest_side = SOLIDS[shape]
        return (loaded[shape] if shape in loaded else mesh_solid(solid)).fitted(longest_side)

    return mesh_of


def _by_shot(scenes: list[Scene]) -> dict[_Shot, list[Scene]]:
    shots = defaultdict(list)
    for scene in scenes:
        shot = _Shot(scene.shape, scene.material, scene.stretch, scene.scale, scene.view)
        shots[shot].append(scene)
    return shots


def _posed(mesh: Mesh, shot: _Shot) -> Mesh:
    size = _SIZE_OF_SCALE[shot.scale]
    x, y, z = (size * (_STRETCH_FACTOR if axis == shot.stretch else 1) for axis in "xyz")
    return mesh.scaled((x, y, z))


def _save(folder: Path, traced: Pixels, scene: Scene) -> None:
    pixels = expose(paint(traced, albedo_of(scene.color, scene.shade)), scene.brightness)
    encoded = io.BytesIO()
    Image.fromarray(pixels).convert("RGBA").save(encoded, "PNG")
    write_atomically(folder / image_paths(scene)[0], encoded.getvalue())
    _restore_copies(folder, scene)


def _restore_copies(folder: Path, scene: Scene) -> bool:
    """Put the image at all of its paths if it is at any, and say whether it was."""
    paths = [folder / path for path in image_paths(scene)]
    source = next((path for path in paths if path.exists()), None)
    if source is None:
        return False
    for path in paths:
        if not path.exists():
            link_or_copy(source, path)
    return True
