"""The images of a workspace: features keyed by content, and the paths that point at them."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple, NewType

import numpy as np

from comparelearn.arrays import FINAL, MIDDLE, Bools, Features, Ints
from comparelearn.parallel import batched
from comparelearn.store.data_files import DataFiles
from comparelearn.store.matrix import Matrix

_VALUES_AT_ONCE = 4096

Stamp = NewType("Stamp", str)
"""A file's size and times. While it stays the same, the file is not read again."""


@dataclass(frozen=True)
class BackboneRecord:
    name: str
    fingerprint: str | None
    """None while all features came from imported embeddings."""
    precision: str


class Listing(NamedTuple):
    """A file that `index` has seen. It has either a row or a problem."""

    path: str
    stamp: Stamp | None
    row: int | None
    problem: str | None = None
    present: bool = True


class Images:
    def __init__(self, db: sqlite3.Connection, files: DataFiles) -> None:
        self._db = db
        self._files = files

    def __len__(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(row) + 1, 0) FROM images").fetchone()[0])

    def backbone(self) -> BackboneRecord | None:
        found = self._db.execute("SELECT name, fingerprint, precision FROM backbone").fetchone()
        return BackboneRecord(*found) if found else None

    def set_backbone(self, record: BackboneRecord) -> None:
        self._db.execute("DELETE FROM backbone")
        self._db.execute("INSERT INTO backbone VALUES (?, ?, ?)", astuple(record))

    def common_layers(self) -> list[str]:
        """The layers that every image has."""
        partial = self._db.execute("SELECT 1 FROM images WHERE final_only LIMIT 1").fetchone()
        return [FINAL] if partial else list(self.matrices())

    def features(self, rows: Ints | slice, layers: Iterable[str]) -> Features:
        matrices = self.matrices()
        return {layer: matrices[layer].read(rows) for layer in layers}

    def append(self, digests: Sequence[bytes], features: Features) -> None:
        """Add new contents as the next rows."""
        start = len(self)
        complete = self.common_layers()
        for layer, values in features.items():
            if layer not in self.matrices():
                layout = layer, values.shape[1], self._files.new("f16")
                self._db.execute("INSERT INTO layers VALUES (?, ?, ?)", layout)
            self.matrices()[layer].write(start, values, after_gap=layer not in complete)
        final_only = MIDDLE not in features
        self._db.executemany(
            "INSERT INTO images (row, digest, final_only) VALUES (?, ?, ?)",
            ((row, digest, final_only) for row, digest in enumerate(digests, start)),
        )

    def row_of(self, digest: bytes) -> int | None:
        found = self._db.execute("SELECT row FROM images WHERE digest = ?", (digest,)).fetchone()
        return int(found[0]) if found else None

    def rows_with(self, digests: Sequence[bytes]) -> dict[bytes, int]:
        """Digest -> row, for those that are stored."""
        return dict(self._among("SELECT digest, row FROM images WHERE digest", digests))

    def digest_of(self, row: int) -> bytes:
        return bytes(
            self._db.execute("SELECT digest FROM images WHERE row = ?", (row,)).fetchone()[0]
        )

    def searchable(self) -> Bools:
        """(rows,): whether an indexed file has this content."""
        mask = np.ones(len(self), bool)
        unlisted = self._db.execute("SELECT row FROM images WHERE listings = 0")
        mask[np.fromiter((row for (row,) in unlisted), np.intp)] = False
        return mask

    def paths_of(self, row: int) -> list[str]:
        return self.paths_with([row]).get(row, [])

    def listing(self, path: str) -> Listing | None:
        return next(self._listings("path = ?", os.fsencode(path)), None)

    def listings_at(self, paths: Sequence[str]) -> dict[str, Listing]:
        """Path -> listing, for those that have one."""
        found = self._among("SELECT * FROM files WHERE path", [*map(os.fsencode, paths)])
        return {listing.path: listing for listing in map(_listing, found)}

    def paths_with(self, rows: Sequence[int]) -> dict[int, list[str]]:
        """Row -> its searchable files, by path, for the rows that have any."""
        paths: dict[int, list[str]] = {}
        for row, path in self._among("SELECT row, path FROM files WHERE present AND row", rows):
            paths.setdefault(row, []).append(os.fsdecode(path))
        return {row: sorted(each) for row, each in paths.items()}

    def listings(self) -> Iterator[Listing]:
        """The searchable files, by path."""
        return self._listings("present AND row IS NOT NULL")

    def listings_under(self, folder: str) -> Iterator[Listing]:
        prefix = os.fsencode(os.path.join(folder, ""))
        after = prefix[:-1] + bytes([prefix[-1] + 1])
        return self._listings("path >= ? AND path < ?", prefix, after)

    def put_listings(self, listings: Iterable[Listing]) -> None:
        self._db.executemany(
            """INSERT INTO files VALUES (?, ?, ?, ?, ?) ON CONFLICT (path) DO UPDATE SET
               stamp = excluded.stamp, row = excluded.row, problem = excluded.problem,
               present = excluded.present""",
            ((os.fsencode(listing.path), *listing[1:]) for listing in listings),
        )

    def remove_listings(self, paths: Iterable[str]) -> None:
        self._db.executemany("DELETE FROM files WHERE path = ?", ((os.fsencode(p),) for p in paths))

    def numbering(self) -> str | None:
        """A value that changes whenever rows are renumbered. None before the first row."""
        matrix = self.matrices().get(FINAL)
        return matrix.path.name if matrix else None

    def file_names(self) -> list[str]:
        return [matrix.path.name for matrix in self.matrices().values()]

    def _listings(self, condition: str, *values: bytes) -> Iterator[Listing]:
        found = self._db.execute(f"SELECT * FROM files WHERE {condition} ORDER BY path", values)
        return map(_listing, found)

    def _among(self, query: str, values: Sequence[object]) -> Iterator[Any]:
        """Run `query IN (values)`, in batches that fit SQLite's limit on parameters."""
        for part in batched(values, _VALUES_AT_ONCE):
            yield from self._db.execute(f"{query} IN ({','.join('?' * len(part))})", part)

    def matrices(self) -> dict[str, Matrix]:
        found = self._db.execute("SELECT name, width, file FROM layers ORDER BY name")
        return {name: Matrix(self._files[file], width, "<f2") for name, width, file in found}


def _listing(record: tuple[bytes, Stamp | None, int | None, str | None, int]) -> Listing:
    path, stamp, row, problem, present = record
    return Listing(os.fsdecode(path), stamp, row, problem, bool(present))
