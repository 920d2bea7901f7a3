"""Bring image files into the store, embedding each distinct content once."""

import contextlib
import functools
import hashlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from comparelearn.arrays import Features, Ints
from comparelearn.backbones import Backbone
from comparelearn.data import folders, images
from comparelearn.errors import ComparelearnError, UnreadableImageError, list_problems
from comparelearn.jobs.binding import Binding
from comparelearn.jobs.scoring import Scorer
from comparelearn.store import Listing, Snapshot, Stamp

_COMMIT_SECONDS = 5.0
_FILES_AT_ONCE = 128
_DECODERS = min(8, os.cpu_count() or 1)


@dataclass
class _File:
    path: str
    stamp: Stamp | None = None
    """None for a problem that may pass, so that the file is tried again."""
    digest: bytes = b""
    problem: str | None = None


def embed_files(
    binding: Binding, paths: Sequence[str], on_commit: Callable[[Snapshot, list[Listing]], None]
) -> int:
    """Store the files' features, committing every few seconds. Returns how many were embedded.

    `on_commit` hears of each file once, inside the transaction that stores it.
    """
    pending = _Pending(binding, on_commit)
    with binding.store.same_rows(), ThreadPoolExecutor(_DECODERS) as pool:
        for start in range(0, len(paths), _FILES_AT_ONCE):
            files = list(pool.map(_identify, paths[start : start + _FILES_AT_ONCE]))
            done = start
            for finished in pending.add(files, pool):
                done += finished
                binding.progress("Embedding", done, len(paths))
        pending.commit()
    return pending.embedded


def rows_of(binding: Binding, paths: Sequence[str]) -> Ints:
    """The images' rows, embedding those that are new. None is dropped: a problem is an error.

    A file that is gone still has its row if it was indexed or taught. To use the rows in a later
    transaction, do both inside `Store.same_rows`.
    """

    def remembered(snapshot: Snapshot) -> dict[str, int]:
        return {path: row for path in paths if (row := known_row(snapshot, path)) is not None}

    rows = binding.store.read(remembered)
    problems = {p: "no such file" for p in paths if p not in rows and not os.path.exists(p)}

    def note(_: Snapshot, listings: list[Listing]) -> None:
        rows.update({each.path: each.row for each in listings if each.row is not None})
        problems.update({each.path: each.problem for each in listings if each.problem})

    if not problems:
        embed_files(binding, [path for path in dict.fromkeys(paths) if path not in rows], note)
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
    return snapshot.images.row_of(_identify(path).digest)


class _Pending:
    """Files that have been read, and wait for the next commit."""

    def __init__(
        self, binding: Binding, on_commit: Callable[[Snapshot, list[Listing]], None]
    ) -> None:
        self.embedded = 0
        self._binding = binding
        self._on_commit = on_commit
        self._scorer = Scorer()
        self._files: list[_File] = []
        self._features: dict[bytes, Features] = {}
        self._last_commit = time.monotonic()

    @functools.cached_property
    def _backbone(self) -> Backbone:
        return self._binding.backbone()

    def add(self, files: list[_File], pool: Executor) -> Iterator[int]:
        """Yields the number of files that each step has finished."""

        def unstored(snapshot: Snapshot) -> list[_File]:
            return [f for f in files if not f.problem and snapshot.images.row_of(f.digest) is None]

        # Headers come first, so that a file which is plainly unusable loads no backbone.
        candidates = self._binding.store.read(unstored)
        new = [file for file in pool.map(_checked, candidates) if not file.problem]
        waiting = {file.path for file in new}
        yield self._finish([file for file in files if file.path not in waiting])
        size = self._backbone.batch_size if new else 1
        for start in range(0, len(new), size):
            self._encode(new[start : start + size], pool)
            yield self._finish(new[start : start + size])

    def _encode(self, files: list[_File], pool: Executor) -> None:
        batch = [file for file in files if file.digest not in self._features]
        pixels = pool.map(functools.partial(_pixels, self._backbone), batch)
        decoded = {f.digest: p for f, p in zip(batch, pixels, strict=True) if p is not None}
        if decoded:
            layers = self._backbone.encode_images(np.stack(list(decoded.values())))
            for row, digest in enumerate(decoded):
                self._features[digest] = {name: each[row] for name, each in layers.items()}

    def _finish(self, files: list[_File]) -> int:
        self._files += files
        if time.monotonic() - self._last_commit > _COMMIT_SECONDS:
            self.commit()
        return len(files)

    def commit(self) -> None:
        if not self._files:
            return
        with self._binding.store.write() as snapshot:
            stored = snapshot.images
            new = {key: each for key, each in self._features.items() if stored.row_of(key) is None}
            if new:
                self._binding.record(snapshot, self._backbone.name)
                layers = {k: np.stack([f[k] for f in new.values()]) for k in self._backbone.widths}
                self._scorer.append(snapshot, list(new), layers)
            listings = [
                Listing(f.path, f.stamp, None if f.problem else stored.row_of(f.digest), f.problem)
                for f in self._files
            ]
            self._on_commit(snapshot, listings)
        self.embedded += len(new)
        self._files, self._features, self._last_commit = [], {}, time.monotonic()


def _identify(path: str) -> _File:
    try:
        stamp = folders.stamp(path)
        if not os.path.isfile(path):  # Opening a pipe would wait for ever.
            return _File(path, stamp, problem="not a regular file")
        with open(path, "rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").digest()
            return _File(path, stamp, digest, None if stream.tell() else "the file is empty")
    except OSError as error:
        return _File(path, problem=f"cannot be read: {error.strerror}")


def _checked(file: _File) -> _File:
    with _noting_problems(file):
        images.check_header(Path(file.path))
    return file


def _pixels(backbone: Backbone, file: _File) -> NDArray[np.uint8] | None:
    """None, with the problem noted on the file, if it cannot be decoded."""
    with _noting_problems(file):
        pixels = backbone.preprocess(images.decode(Path(file.path), shrink=True))
        if folders.stamp(file.path) == file.stamp:
            return pixels
        file.problem = "changed while it was being read"
    return None


@contextlib.contextmanager
def _noting_problems(file: _File) -> Iterator[None]:
    try:
        yield
    except UnreadableImageError as error:
        file.stamp, file.problem = None if error.may_pass else file.stamp, str(error)
    except OSError as error:
        file.stamp, file.problem = None, f"cannot be read: {error.strerror}"
