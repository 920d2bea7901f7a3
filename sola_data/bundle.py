"""A small SOLA-style data set shipped in the package, so that the demo needs no renderer."""

from __future__ import annotations

import io
import random
import zipfile
from collections import Counter
from collections.abc import Hashable
from importlib import resources
from itertools import combinations
from pathlib import Path

from sola_data.layout import image_paths, link_or_copy, make_folder, name_lists, write_atomically
from sola_data.scenes import standard_scenes, variation_scenes
from sola_data.vocabulary import Scene

_ARCHIVE_NAME = "bundle.zip"
_EXTENSION = "webp"
_QUALITY = 95
_TRAIN_IMAGES_PER_OBJECT = 4
_NOVEL_IMAGES_PER_OBJECT = 3
_VARIATION_IMAGES = 176


def unpack(folder: str | Path) -> Path:
    """Put the bundled images and name lists in `folder`, in SOLA's layout, and return it.

    Files already there are kept. If one differs from the bundle's, nothing is written and
    ValueError is raised.
    """
    folder = Path(folder)
    source = resources.files("sola_data") / _ARCHIVE_NAME
    with zipfile.ZipFile(io.BytesIO(source.read_bytes())) as zipped:
        contents = {name: zipped.read(name) for name in zipped.namelist()}
    make_folder(folder)
    for name, content in contents.items():
        for path in _places(folder, name):
            if path.exists() and not (path.is_file() and path.read_bytes() == content):
                raise ValueError(
                    f"{path} differs from the bundled file of that name: "
                    "remove it, or unpack into another folder"
                )
    for name, content in contents.items():
        original, *copies = _places(folder, name)
        if not original.exists():
            write_atomically(original, content)
        for copy in copies:
            if not copy.exists():
                link_or_copy(original, copy)
    return folder


def pack(rendered: Path, archive: Path, scenes: list[Scene] | None = None) -> None:
    """Build the bundle's zip from a rendered folder, by default of `bundled_scenes()`.

    Each image is stored once; `unpack` makes the copies in the novel folders.
    """
    scenes = bundled_scenes() if scenes is None else scenes
    contents = name_lists(scenes)
    for scene in scenes:
        contents[image_paths(scene, _EXTENSION)[0]] = _compress(rendered / image_paths(scene)[0])
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as zipped:
        for name, content in sorted(contents.items()):
            # A bare ZipInfo has a fixed date, so the same images give the same zip.
            zipped.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    write_atomically(archive, packed.getvalue())


def bundled_scenes() -> list[Scene]:
    """The bundle's images: a few of each of the 352 objects, and some variations."""
    scenes_of_object: dict[tuple[str, str, str], list[Scene]] = {}
    for scene in standard_scenes():
        scenes_of_object.setdefault(scene.words, []).append(scene)
    shuffler = random.Random(0)
    seen: dict[str, Counter[Hashable]] = {"train": Counter(), "novel": Counter()}
    chosen = []
    for scenes in scenes_of_object.values():
        shuffler.shuffle(scenes)
        if scenes[0].is_novel:
            chosen += _spread(scenes, _NOVEL_IMAGES_PER_OBJECT, seen["novel"])
        else:
            chosen += _spread(scenes, _TRAIN_IMAGES_PER_OBJECT, seen["train"])
    # The variations cycle through the words, so any slice of them covers the words evenly.
    return chosen + variation_scenes()[:_VARIATION_IMAGES]


def _spread(scenes: list[Scene], count: int, seen: Counter[Hashable]) -> list[Scene]:
    """Choose scenes of one object in the views and lights that its words have had least.

    Otherwise a word could be learned from the light or view that it happened to appear in.
    """
    traits = {scene: _traits(scene) for scene in scenes}
    chosen = []
    for _ in range(count):
        best = min(traits, key=lambda scene: sum(seen[trait] for trait in traits[scene]))
        seen.update(traits.pop(best))
        chosen.append(best)
    return chosen


def _traits(scene: Scene) -> list[Hashable]:
    subjects = [words for size in (1, 2, 3) for words in combinations(scene.words, size)]
    return [(words, setting) for words in subjects for setting in (scene.brightness, scene.view)]


def _places(folder: Path, name: str) -> list[Path]:
    """Where a member of the zip belongs: an image may have a copy in a novel folder."""
    base_name, is_image, _ = Path(name).name.partition("_rgba.")
    names = image_paths(Scene.parse(base_name), _EXTENSION) if is_image else [name]
    return [folder / each for each in names]


def _compress(path: Path) -> bytes:
    from PIL import Image  # Imported here, as unpacking does not need it.

    if not path.is_file():
        raise ValueError(f"{path} is missing: finish the render before packing it")
    encoded = io.BytesIO()
    with Image.open(path) as image:
        image.convert("RGB").save(encoded, "WEBP", quality=_QUALITY, method=6)
    return encoded.getvalue()
