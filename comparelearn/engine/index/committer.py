"""Collect embedded files, and commit them to the store every few seconds."""

import functools
import time
from collections.abc import Callable, Iterable

import numpy as np

from comparelearn.arrays import Features, View
from comparelearn.engine.context import Context
from comparelearn.engine.index.append_rows import RowAppender
from comparelearn.engine.index.file_features import ImageFile
from comparelearn.engine.index.repair import repairing
from comparelearn.engine.index.same_picture import follow_examples
from comparelearn.store import Listing, Snapshot

_COMMIT_SECONDS = 5.0
_MOST_FILES_IN_A_COMMIT = 10_000
"""Bounds memory: a GPU or a cluster can deliver gigabytes of features in a few seconds."""

OnCommit = Callable[[Snapshot, list[Listing]], None]
"""Called inside each commit's transaction, with the files that it stores."""


class Committer:
    """Buffers finished files. Call `commit` at the end, to store the last of them."""

    def __init__(self, context: Context, on_commit: OnCommit) -> None:
        self.embedded = 0
        """The number of new images that were embedded so far."""
        self.precision: str | None = None
        """The features' precision, if it differs from that of the context's backbone."""
        self._context = context
        self._on_commit = on_commit
        self._appender = RowAppender(context)
        self._files: list[ImageFile] = []
        self._encoded: dict[bytes, ImageFile] = {}
        self._last_commit = time.monotonic()

    def __contains__(self, digest: bytes) -> bool:
        """Whether features of this content are buffered for the next commit."""
        return digest in self._encoded

    def add(self, file: ImageFile) -> None:
        """Buffer a file that has features, a problem, or content that was added before."""
        self._files.append(file)
        if file.features is not None:
            self._encoded.setdefault(file.digest, file)
        is_due = time.monotonic() - self._last_commit > _COMMIT_SECONDS
        if is_due or len(self._files) >= _MOST_FILES_IN_A_COMMIT:
            self.commit()

    def commit(self) -> None:
        """Store the buffered files in one transaction."""
        if not self._files:
            return
        name = self._context.backbone().name if self._encoded else ""
        context, write = self._context, functools.partial(self._store, name)
        # Repaired here, so that a long scan goes on from where it is.
        self.embedded += repairing(context, lambda: context.store.update(write))
        self._files, self._encoded, self._last_commit = [], {}, time.monotonic()

    def _store(self, backbone: str, snapshot: Snapshot) -> int:
        """Returns the number of new rows that the backbone had to embed."""
        rows = snapshot.images.rows_with([f.digest for f in self._files if f.features is None])
        first, encoded = len(snapshot.images), self._encoded.values()
        if encoded:
            self._context.record(snapshot, backbone, self.precision)
            rows |= self._appender.append(
                snapshot,
                [*self._encoded],
                stacked_features(encoded),
                taken=[file.taken for file in encoded],
                pictures=[file.picture for file in encoded],
            ).rows
        listings = [
            Listing(f.path, f.stamp, None if f.problem else rows[f.digest], f.problem)
            for f in self._files
        ]
        follow_examples(snapshot, listings)
        self._on_commit(snapshot, listings)
        return sum(rows[file.digest] >= first and not file.is_reused for file in encoded)


def stacked_features(files: Iterable[ImageFile]) -> dict[View, Features]:
    """View -> the features of the files that have any, with a row for each."""
    images = [file.features for file in files if file.features]
    return {
        view: {layer: np.stack([each[view][layer] for each in images]) for layer in layers}
        for view, layers in images[0].items()
    }
