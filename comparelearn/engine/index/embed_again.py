"""Embed stored images again from their files, for a second view or a repair."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from comparelearn.arrays import FINAL, MIDDLE, Features, Ints, View
from comparelearn.engine.context import Context
from comparelearn.engine.index.file_features import ImageFile, encode_files, identify, shows_picture
from comparelearn.store import Snapshot
from comparelearn.utils.parallel import map_ahead

_READERS = 4


class StoredImage(NamedTuple):
    digest: bytes
    picture: bytes | None
    paths: list[str]
    """The files that may still have its picture. An imported embedding matches none of them."""


def stored_images(snapshot: Snapshot, rows: Sequence[int]) -> list[StoredImage]:
    digests, pictures = snapshot.images.digests_of(rows), snapshot.images.pictures_of(rows)
    paths = snapshot.known_paths(rows)
    return [
        StoredImage(
            digests[row],
            pictures.get(row),
            paths.get(row) or snapshot.history.paths_of(digests[row]),
        )
        for row in rows
    ]


def embed_again(context: Context, view: View, images: Sequence[StoredImage]) -> dict[int, Features]:
    """Position -> features, for the images that have a readable file."""
    found = {n: file for n, file in enumerate(map_ahead(_file_of, images, _READERS)) if file}
    if not found:
        return {}
    with contextlib.closing(encode_files(context.backbone(), found.values(), [view])) as files:
        return {n: f.features[view] for n, f in zip(found, files, strict=True) if f.features}


def with_stand_ins(
    snapshot: Snapshot, view: View, rows: Ints, embedded: dict[int, Features]
) -> Features:
    """These rows' features in a second view, also for the positions that were not embedded.

    Those take the whole-image features of the workspace's own view, and zeros for regions.
    """
    images = snapshot.images
    shapes = {layer: (m.row_shape, m.dtype) for layer, m in images.matrices(view).items()}
    for layer, values in next(iter(embedded.values()), {}).items():
        shapes[layer] = values.shape, values.dtype.str
    features = {n: np.zeros((len(rows), *shape), kind) for n, (shape, kind) in shapes.items()}
    features[FINAL] = images.features(rows, [FINAL])[FINAL]
    if middle := images.matrices().get(MIDDLE):
        stored = images.have_layer(MIDDLE)[rows]
        features[MIDDLE] = np.zeros((len(rows), middle.width), np.float32)
        features[MIDDLE][stored] = middle.read(rows[stored])
    for position, own in embedded.items():
        for layer, values in own.items():
            features[layer][position] = values
    return features


def _file_of(image: StoredImage) -> ImageFile | None:
    for file in map(identify, image.paths):
        if file.digest == image.digest or shows_picture(file, image.picture):
            return file
    return None
