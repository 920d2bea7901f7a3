"""Embed the stored images in a view other than the workspace's own, for the concepts of a pack."""

import contextlib
import functools
from typing import NamedTuple

import numpy as np

from comparelearn.arrays import FINAL, MIDDLE, Features, View
from comparelearn.context import Context
from comparelearn.index.file_features import ImageFile, encode_files, identify
from comparelearn.parallel import map_ahead
from comparelearn.store import Snapshot

_ROWS_A_COMMIT = 512
_READERS = 4


class _Image(NamedTuple):
    digest: bytes
    paths: list[str]
    """The files that may still have its content."""


def embed_second_view(context: Context, view: View) -> int:
    """Embed the images that lack this view, in order of row, committing every few hundred.

    An image without a readable file keeps the whole-image features that it has, and its regions are
    zeros. Returns the number of those images.
    """
    store, without_file = context.store, 0
    with store.same_rows():
        while True:
            start, total, images = store.read(functools.partial(_next_images, view))
            if not images:
                return without_file
            context.progress("Embedding for the pack", start, total)
            embedded = _embedded(context, view, images)
            with store.write() as snapshot:
                if snapshot.images.rows_in(view) == start:  # Another `load` may have been quicker.
                    features = _completed(snapshot, view, start, len(images), embedded)
                    snapshot.images.append_in(view, features)
                    without_file += len(images) - len(embedded)
            context.progress("Embedding for the pack", start + len(images), total)


def _next_images(view: View, snapshot: Snapshot) -> tuple[int, int, list[_Image]]:
    """The first row that lacks the view, the number of all rows, and the next images to embed."""
    images = snapshot.images
    start, total = images.rows_in(view), len(images)
    rows = range(start, min(total, start + _ROWS_A_COMMIT))
    digests, imported = images.digests_of(rows), images.imported_among(rows)
    paths = snapshot.known_paths([row for row in rows if row not in imported])
    return start, total, [_Image(digests[row], paths.get(row, [])) for row in rows]


def _embedded(context: Context, view: View, images: list[_Image]) -> dict[int, Features]:
    """Position -> features, for the images that have a readable file."""
    found = {n: file for n, file in enumerate(map_ahead(_file_of, images, _READERS)) if file}
    if not found:
        return {}
    with contextlib.closing(encode_files(context.backbone(), found.values(), [view])) as files:
        return {n: f.features[view] for n, f in zip(found, files, strict=True) if f.features}


def _file_of(image: _Image) -> ImageFile | None:
    return next((file for file in map(identify, image.paths) if file.digest == image.digest), None)


def _completed(
    snapshot: Snapshot, view: View, start: int, count: int, embedded: dict[int, Features]
) -> Features:
    """The features of `count` rows from `start` on, also of those that were not embedded."""
    images = snapshot.images
    shapes = {layer: (m.row_shape, m.dtype) for layer, m in images.matrices(view).items()}
    for layer, values in next(iter(embedded.values()), {}).items():
        shapes[layer] = values.shape, values.dtype.str
    features = {layer: np.zeros((count, *shape), kind) for layer, (shape, kind) in shapes.items()}
    features[FINAL] = images.features(slice(start, start + count), [FINAL])[FINAL]
    if middle := images.matrices().get(MIDDLE):
        stored = np.flatnonzero(images.have_layer(MIDDLE)[start : start + count])
        features[MIDDLE] = np.zeros((count, middle.width), np.float32)
        features[MIDDLE][stored] = middle.read(start + stored)
    for position, own in embedded.items():
        for layer, values in own.items():
            features[layer][position] = values
    return features
