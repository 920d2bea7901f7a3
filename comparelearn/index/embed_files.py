"""Bring image files into the store, embedding each distinct content once."""

import contextlib
import itertools
import os
import time
from collections.abc import Callable, Generator, Iterator, Sequence

import numpy as np

from comparelearn.arrays import Features, Ints
from comparelearn.concepts.probabilities import Scorer
from comparelearn.context import Context
from comparelearn.errors import ComparelearnError, list_problems
from comparelearn.images import folders
from comparelearn.index.file_features import ImageFile, check_file, encode_files, identify
from comparelearn.parallel import batched, map_ahead
from comparelearn.store import Listing, Snapshot

_COMMIT_SECONDS = 5.0
_MOST_FILES_IN_A_COMMIT = 10_000
"""A GPU or a cluster sends gigabytes in those seconds."""
_FILES_AT_ONCE = 32
_READERS = 4

OnCommit = Callable[[Snapshot, list[Listing]], None]
"""Hears of each file once, inside the transaction that stores it."""
Embed = Callable[[Context, Sequence[str], OnCommit], int]
"""`embed_files`, or a function that does the same on a cluster."""


def embed_files(context: Context, paths: Sequence[str], on_commit: OnCommit) -> int:
    """Store the files' features, committing every few seconds. Returns how many were embedded."""
    with context.store.same_rows():
        return _Embedding(context, paths, on_commit).run()


def rows_of(context: Context, paths: Sequence[str], embed: Embed = embed_files) -> Ints:
    """The images' rows, embedding those that are new. None is dropped: a problem is an error.

    A file that is gone still has its row if it was indexed or taught. To use the rows in a later
    transaction, do both inside `Store.same_rows`.
    """

    def remembered(snapshot: Snapshot) -> dict[str, int]:
        return {path: row for path in paths if (row := known_row(snapshot, path)) is not None}

    rows = context.store.read(remembered)
    problems = {p: "no such file" for p in paths if p not in rows and not os.path.exists(p)}

    def note(_: Snapshot, listings: list[Listing]) -> None:
        rows.update({each.path: each.row for each in listings if each.row is not None})
        problems.update({each.path: each.problem for each in listings if each.problem})

    if not problems:
        embed(context, [path for path in dict.fromkeys(paths) if path not in rows], note)
    if problems:
        heading = f"{len(problems):,} of the images cannot be used. Mend them, or leave them out:"
        raise ComparelearnError(list_problems(heading, problems))
    return np.array([rows[path] for path in paths], dtype=np.intp)


def known_row(snapshot: Snapshot, path: str) -> int | None:
    """The row of an image that is stored already, found without embedding or writing."""
    listing = snapshot.images.listing(path)
    if not os.path.exists(path):
        has_row = listing is not None and listing.row is not None
        return listing.row if listing and has_row else snapshot.concepts.example_row(path)
    if listing and listing.stamp == folders.stamp(path):
        return listing.row
    return snapshot.images.row_of(identify(path).digest)


class Committer:
    """Collects finished files, and stores them every few seconds."""

    def __init__(self, context: Context, on_commit: OnCommit) -> None:
        self.embedded = 0
        self.precision: str | None = None
        """Of the features, if it is not that of the context's backbone."""
        self._context = context
        self._on_commit = on_commit
        self._scorer = Scorer()
        self._files: list[ImageFile] = []
        self._features: dict[bytes, Features] = {}
        self._last_commit = time.monotonic()

    def __contains__(self, digest: bytes) -> bool:
        """Whether features of this content wait for the next commit."""
        return digest in self._features

    def add(self, file: ImageFile) -> None:
        """It has features, a problem, or the content of a file that was added or stored before."""
        self._files.append(file)
        if file.features is not None:
            self._features.setdefault(file.digest, file.features)
        is_due = time.monotonic() - self._last_commit > _COMMIT_SECONDS
        if is_due or len(self._files) >= _MOST_FILES_IN_A_COMMIT:
            self.commit()

    def commit(self) -> None:
        if not self._files:
            return
        name = self._context.backbone().name if self._features else ""
        with self._context.store.write() as snapshot:
            rows = snapshot.images.rows_with([file.digest for file in self._files])
            new = {key: each for key, each in self._features.items() if key not in rows}
            if new:
                self._context.record(snapshot, name, self.precision)
                rows.update(zip(new, itertools.count(len(snapshot.images))))
                vectors = list(new.values())
                layers = {
                    layer: np.stack([each[layer] for each in vectors]) for layer in vectors[0]
                }
                self._scorer.append(snapshot, list(new), layers)
            listings = [
                Listing(f.path, f.stamp, None if f.problem else rows[f.digest], f.problem)
                for f in self._files
            ]
            self._on_commit(snapshot, listings)
        self.embedded += len(new)
        self._files, self._features, self._last_commit = [], {}, time.monotonic()


class _Embedding:
    def __init__(self, context: Context, paths: Sequence[str], on_commit: OnCommit) -> None:
        self._context, self._paths = context, paths
        self._committer = Committer(context, on_commit)
        self._done = 0
        self._copies: dict[bytes, list[ImageFile]] = {}
        """For each content that is being embedded, the other files that have it."""

    def run(self) -> int:
        with contextlib.closing(self._identified()) as batches:
            new = (file for batch in batches for file in self._new_among(batch))
            for first in new:  # A file that is plainly unusable loads no backbone.
                check_file(first)
                if first.problem:
                    self._finish_with_copies(first)
                    continue
                encoded = encode_files(self._context.backbone(), itertools.chain([first], new))
                with contextlib.closing(encoded):
                    for file in encoded:
                        self._finish_with_copies(file)
        self._committer.commit()
        return self._committer.embedded

    def _identified(self) -> Generator[list[ImageFile], None, None]:
        batches = batched(self._paths, _FILES_AT_ONCE)
        return map_ahead(lambda paths: [*map(identify, paths)], batches, _READERS)

    def _new_among(self, files: list[ImageFile]) -> Iterator[ImageFile]:
        """The first file of each content that has no features yet. It sees to the others."""
        digests = [file.digest for file in files]
        known = {*self._context.store.read(lambda snapshot: snapshot.images.rows_with(digests))}
        known.update(filter(self._committer.__contains__, digests))
        for file in files:
            if file.problem or file.digest in known or file.digest in self._committer:
                self._finish(file)
            elif file.digest in self._copies:
                self._copies[file.digest].append(file)
            else:
                self._copies[file.digest] = []
                yield file

    def _finish_with_copies(self, file: ImageFile) -> None:
        self._finish(file)
        for copy in self._copies.pop(file.digest):
            if file.problem:  # It may have been the first file's alone, so the copy is retried.
                copy.stamp, copy.problem = None, file.problem
            self._finish(copy)

    def _finish(self, file: ImageFile) -> None:
        self._committer.add(file)
        self._done += 1
        self._context.progress("Embedding", self._done, len(self._paths))
