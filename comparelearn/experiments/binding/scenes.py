"""Divide SOLA-style images into examples and scenes, and know what each scene shows."""

import itertools
import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from comparelearn.arrays import Bools
from comparelearn.errors import ComparelearnError
from comparelearn.utils.progress import Progress
from comparelearn.utils.saving import replacing, sync_folder
from sola_data.arrangements import Placed, arrangements, scene_of

Pair = tuple[str, str]
"""A colour and a shape."""


@dataclass(frozen=True)
class Images:
    """Images of single objects. No example is among the others."""

    examples: list[Path]
    validation: list[Path]
    test: list[Path]
    novel: list[Path]
    """Those of the test images whose objects no example shows."""

    @classmethod
    def under(cls, folder: Path) -> "Images":
        """Half of each object's images are examples. Those of novel objects are all for testing."""
        if not (images := sorted(folder.glob("train/*_rgba.*"))):
            raise ComparelearnError(f"{folder} is not in SOLA's layout: train/ has no images.")
        random.Random(0).shuffle(images)
        try:
            images.sort(key=lambda image: scene_of(image).words)
        except ValueError as error:
            raise ComparelearnError(str(error)) from None
        known = [image for image in images if not scene_of(image).is_novel]
        novel = [image for image in images if scene_of(image).is_novel]
        return cls(known[0::2], known[1::4], known[3::4] + novel, novel)


@dataclass(frozen=True)
class Scenes:
    folder: Path
    paths: list[Path]
    objects: list[list[Placed]]
    sizes: list[tuple[int, int]]

    @classmethod
    def compose(
        cls, images: list[Path], count: int, seed: int, folder: Path, progress: Progress
    ) -> "Scenes":
        """Write the pictures into a folder, but leave those that are there."""
        scenes = cls(folder, [], [], [])
        folder.mkdir(parents=True, exist_ok=True)
        for number, each in enumerate(itertools.islice(arrangements(images, seed), count)):
            if not (path := folder / f"scene-{number:04}.png").exists():
                with replacing(path, syncs_folder=False) as file:
                    each.picture.save(file, "PNG", compress_level=1)
            scenes.paths.append(path)
            scenes.objects.append(each.objects)
            scenes.sizes.append(each.picture.size)
            progress("Composing scenes", number + 1, count)
        sync_folder(folder)
        return scenes

    def pairs(self) -> list[Pair]:
        """Those that some object has."""
        return sorted({(o.scene.color, o.scene.shape) for each in self.objects for o in each})

    def show(self, *words: str) -> Bools:
        """(scenes,): whether one object has all these words."""
        return np.array(
            [any({*words} <= {*o.scene.words} for o in each) for each in self.objects], bool
        )
