"""Embed the stored images in a view other than the workspace's own, for the concepts of a pack."""

import functools

import numpy as np

from comparelearn.arrays import Features, View
from comparelearn.engine.context import Context
from comparelearn.engine.index.embed_again import (
    StoredImage,
    embed_again,
    stored_images,
    with_stand_ins,
)
from comparelearn.store import Snapshot

_ROWS_A_COMMIT = 512


def embed_second_view(context: Context, view: View) -> int:
    """Embed the images that lack this view, in order of row, committing every few hundred.

    An image without a readable file keeps the whole-image features that it has, and its regions are
    zeros. Returns the number of those images.
    """
    store, without_file = context.store, 0
    with store.same_rows():
        while True:
            rows, total, images = store.read(functools.partial(_next_images, view))
            if not images:
                return without_file
            context.progress("Embedding for the pack", rows.start, total)
            embedded = embed_again(context, view, images)
            without_file += store.update(functools.partial(_append, view, rows, embedded))
            context.progress("Embedding for the pack", rows.stop, total)


def _next_images(view: View, snapshot: Snapshot) -> tuple[range, int, list[StoredImage]]:
    """The next rows that lack the view, the number of all rows, and those rows' images."""
    start, total = snapshot.images.rows_in(view), len(snapshot.images)
    rows = range(start, min(total, start + _ROWS_A_COMMIT))
    imported = snapshot.images.imported_among(rows)
    images = zip(rows, stored_images(snapshot, rows), strict=True)
    return rows, total, [e._replace(paths=[]) if row in imported else e for row, e in images]


def _append(view: View, rows: range, embedded: dict[int, Features], snapshot: Snapshot) -> int:
    """Returns the number of rows that got stand-ins."""
    if snapshot.images.rows_in(view) != rows.start:  # Another `load` has been quicker.
        return 0
    snapshot.images.append_in(view, with_stand_ins(snapshot, view, np.array(rows), embedded))
    return len(rows) - len(embedded)
