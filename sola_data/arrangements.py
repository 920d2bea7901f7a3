"""Pictures of two to four objects on one ground, composed from images of single objects."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from sola_data.vocabulary import Scene

SIZES = ((448, 448), (512, 384), (384, 512), (608, 342), (342, 608), (864, 288))
"""Square, 4:3 and 16:9 both ways up, and a panorama."""

_FEWEST_OBJECTS, _MOST_OBJECTS = 2, 4
_OBJECT_SHARE = 0.7
"""Every object lies within this central share of its image's side. The rest fades out."""
_SMALLEST_SCALE = 0.8
_TRIES, _SHRINK = 50, 0.95

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the picture."""


@dataclass(frozen=True)
class Placed:
    scene: Scene
    box: Box
    """The square that holds the object."""


@dataclass(frozen=True)
class Arrangement:
    picture: Image.Image
    objects: list[Placed]


def scene_of(image: Path) -> Scene:
    """What an image in SOLA's layout shows, by its file name."""
    return Scene.parse(image.name.partition("_rgba.")[0])


def arrangements(images: Sequence[Path], seed: int) -> Iterator[Arrangement]:
    """Yield pictures without end. The same images and seed give the same pictures.

    A picture's size, its number of objects, and their places and scales are random. Its objects
    were lit alike, and do not overlap.
    """
    by_light: dict[str, list[Path]] = {}
    for image in sorted(images):
        by_light.setdefault(scene_of(image).brightness, []).append(image)
    groups = [group for group in by_light.values() if len(group) >= _MOST_OBJECTS]
    if not groups:
        raise ValueError(f"a picture needs at least {_MOST_OBJECTS} images that are lit alike")
    rng = random.Random(seed)
    while True:
        chosen = rng.sample(rng.choice(groups), rng.randint(_FEWEST_OBJECTS, _MOST_OBJECTS))
        yield _arrange(chosen, rng.choice(SIZES), rng)


def _arrange(images: Sequence[Path], size: tuple[int, int], rng: random.Random) -> Arrangement:
    tiles = [Image.open(image).convert("RGB") for image in images]
    ground = np.mean([_ground(tile) for tile in tiles], axis=0)
    picture = Image.new("RGB", size, tuple(round(channel) for channel in ground))
    objects = []
    for image, tile, (left, top, side) in zip(
        images, tiles, _squares(len(images), size, rng), strict=True
    ):
        outer = round(side / _OBJECT_SHARE)
        relit = np.asarray(tile.resize((outer, outer))) * (ground / _ground(tile))
        corner = left - (outer - side) // 2, top - (outer - side) // 2
        picture.paste(Image.fromarray(relit.clip(0, 255).astype(np.uint8)), corner, _fade(outer))
        box = left / size[0], top / size[1], (left + side) / size[0], (top + side) / size[1]
        objects.append(Placed(scene_of(image), box))
    return Arrangement(picture, objects)


def _ground(tile: Image.Image) -> np.ndarray:
    """The median colour, which is the ground's since that fills most of the image."""
    return np.asarray(np.maximum(np.median(np.asarray(tile).reshape(-1, 3), axis=0), 1))


def _squares(count: int, size: tuple[int, int], rng: random.Random) -> list[tuple[int, int, int]]:
    """The left, top and side of squares that do not overlap, about as large as chance allows."""
    width, height = size
    largest = min(width, height, math.sqrt(width * height / count))
    while True:
        for _ in range(_TRIES):
            sides = [int(largest * rng.uniform(_SMALLEST_SCALE, 1)) for _ in range(count)]
            found = [(rng.randint(0, width - s), rng.randint(0, height - s), s) for s in sides]
            if all(itertools.starmap(_are_apart, itertools.combinations(found, 2))):
                return found
        largest *= _SHRINK


def _are_apart(first: tuple[int, int, int], second: tuple[int, int, int]) -> bool:
    return any(
        first[axis] + first[2] <= second[axis] or second[axis] + second[2] <= first[axis]
        for axis in (0, 1)
    )


def _fade(side: int) -> Image.Image:
    """A mask that is opaque over the object, and falls to nothing soon after."""
    from_centre = np.abs(np.linspace(-1, 1, side))
    along = np.interp(from_centre, (_OBJECT_SHARE - 0.05, _OBJECT_SHARE + 0.15), (1, 0))
    return Image.fromarray((255 * np.outer(along, along)).astype(np.uint8))
