"""The images of a workspace: features keyed by content, and the paths that point at them."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple, NewType

import numpy as np

from comparelearn.arrays import BOXES, FINAL, MIDDLE, Bools, Features, Floats, Ints, View
from comparelearn.errors import DamagedFileError
from comparelearn.store.data_files import DataFiles
from comparelearn.store.database import Database
from comparelearn.store.layers import Layers
from comparelearn.store.matrix import Matrix
from comparelearn.store.sources import path_range
from comparelearn.utils.parallel import batched
from comparelearn.utils.progress import Progress

DEFAULT_VIEW: View = "frame"

_INSERT = "INSERT INTO images (row, digest, taken, picture, final_only) VALUES (?, ?, ?, ?, ?)"
_ALL_LAYERS, _FINAL_ONLY, _FINAL_AND_MIDDLE = 0, 1, 2
"""The values of the column `final_only`. An imported embedding has one of the last two."""
_SKIPPED = "problem NOT NULL AND present"
_VALUES_AT_ONCE = 4096
_SKETCH_IMAGES, _SKETCH_BYTES = 256, 4

Stamp = NewType("Stamp", str)
"""A file's size and times. While it stays the same, the file is not read again."""


@dataclass(frozen=True)
class BackboneRecord:
    name: str
    fingerprint: str | None
    """None while all features came from imported embeddings."""
    precision: str
    view: View = DEFAULT_VIEW


class Listing(NamedTuple):
    """A file that `index` has seen. Unless it is missing, it has either a row or a problem."""

    path: str
    stamp: Stamp | None
    row: int | None
    problem: str | None = None
    present: bool = True


class Period(NamedTuple):
    """From a start up to an end: as ISO text for a picture's date, and in seconds for a file's."""

    since: str
    before: str
    first_second: int
    end_second: int


def digest_of_vector(vector: Floats) -> bytes:
    """The digest of an imported embedding, which stands in for that of its file."""
    return hashlib.sha256(vector.astype("<f2", copy=False).data).digest()


class Images:
    """The catalogue's `backbone`, `images` and `files` tables, and the images' features."""

    def __init__(self, db: Database, files: DataFiles) -> None:
        self._db = db
        self.layers = Layers(db, files)

    def __len__(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(row) + 1, 0) FROM images").get)

    def backbone(self) -> BackboneRecord | None:
        found = self._db.execute(
            "SELECT name, fingerprint, precision, view FROM backbone"
        ).fetchone()
        return BackboneRecord(*found) if found else None

    def set_backbone(self, record: BackboneRecord) -> None:
        if record != self.backbone():  # Any write here has the plain copy written again.
            self._db.execute("DELETE FROM backbone")
            self._db.execute("INSERT INTO backbone VALUES (?, ?, ?, ?)", astuple(record))

    def view(self) -> View:
        """The workspace's own view, in which it teaches and compares images."""
        record = self.backbone()
        return record.view if record else DEFAULT_VIEW

    def set_view(self, view: View) -> None:
        """Choose the view of a workspace that has a backbone, and no image."""
        for stored in self.layers.views():  # `reclaim` leaves empty matrices.
            self.layers.remove(stored)
        self._db.execute("UPDATE backbone SET view = ?", (view,))

    def matrices(self, view: View | None = None) -> dict[str, Matrix]:
        """Layer -> its features, by default in the workspace's own view."""
        return self.layers.matrices(view or self.view())

    def common_layers(self, view: View | None = None) -> list[str]:
        """The layers that every image has, and that a model may read."""
        query = "SELECT final_only FROM images WHERE final_only LIMIT 1"
        partial = self._db.execute(query).fetchone()
        if not partial:
            return [name for name in self.matrices(view) if name != BOXES]
        without_middle = f"SELECT 1 FROM images WHERE final_only = {_FINAL_ONLY} LIMIT 1"
        if partial[0] == _FINAL_ONLY or self._db.execute(without_middle).fetchone():
            return [FINAL]
        return [FINAL, MIDDLE]

    def features(
        self, rows: Ints | slice, layers: Iterable[str], view: View | None = None
    ) -> Features:
        matrices = self.matrices(view)
        return {layer: matrices[layer].read(rows) for layer in layers}

    def append(
        self,
        digests: Sequence[bytes],
        features: Features,
        taken: Sequence[str | None] | None = None,
        imported: bool = False,
        pictures: Sequence[bytes | None] | None = None,
    ) -> None:
        """Add new contents as the next rows, with their features in the workspace's own view."""
        start, final_only = len(self), _FINAL_ONLY if features.keys() == {FINAL} else _ALL_LAYERS
        if imported and MIDDLE in features:
            final_only = _FINAL_AND_MIDDLE
            self._db.execute(  # Without it, `common_layers` would now scan every imported row.
                "CREATE INDEX IF NOT EXISTS images_without_middle ON images (row) "
                f"WHERE final_only = {_FINAL_ONLY}"
            )
        self.layers.write(self.view(), start, features, gapless=self.common_layers())
        unknown = [None] * len(digests)
        images = zip(digests, taken or unknown, pictures or unknown, strict=True)
        self._db.executemany(
            _INSERT,
            ((row, *image, final_only) for row, image in enumerate(images, start)),
        )

    def rows_in(self, view: View) -> int:
        """How many of the first rows have features in this view."""
        rows = len(self) if view == self.view() else self.layers.views().get(view)
        return rows or 0

    def append_in(self, view: View, features: Features) -> None:
        """Add the next rows of a view that is not the workspace's own."""
        start = self.rows_in(view)
        self.layers.write(view, start, features, gapless=self.common_layers(view))
        self.layers.set_rows(view, start + len(features[FINAL]))

    def replace_all(
        self, other: "Images", rows: Ints, views: Sequence[View], progress: Progress
    ) -> None:
        """Replace every image with these rows of another store, and remove every listing."""
        self._db.execute("DELETE FROM images")
        self._db.execute("DELETE FROM files")
        self._db.execute("DELETE FROM outdated")
        for view in self.layers.views():
            self.layers.remove(view)
        matrices = [(view, *layer) for view in views for layer in other.matrices(view).items()]
        for done, (view, name, matrix) in enumerate(matrices, 1):
            matrix.copy(rows, self.layers.add(view, name, matrix.row_shape).path)
            if view != self.view():
                self.layers.set_rows(view, len(rows))
            progress("Copying features", done, len(matrices))
        query = "SELECT row, digest, taken, picture, final_only FROM images WHERE row"
        images = {row: rest for row, *rest in other._among(query, rows.tolist())}
        self._db.executemany(_INSERT, ((new, *images[old]) for new, old in enumerate(rows)))

    def have_all_layers(self) -> Bools:
        """(rows,): False for an image that has only FINAL, or that was imported."""
        return self._all_but("final_only")

    def have_layer(self, layer: str) -> Bools:
        """(rows,): whether each image has one of the stored layers."""
        lacking = {FINAL: "FALSE", MIDDLE: f"final_only = {_FINAL_ONLY}"}
        return self._all_but(lacking.get(layer, "final_only"))

    def imported_among(self, rows: Sequence[int]) -> set[int]:
        """Those of the rows that came as ready embeddings."""
        found = set()
        query = "SELECT row, digest FROM images WHERE final_only AND row"
        for part in batched(self._among(query, rows), _VALUES_AT_ONCE):
            try:
                vectors = self.matrices()[FINAL].read(np.array([row for row, _ in part]))
            except DamagedFileError:  # `reindex` must still work, and these are its likeliest kind.
                found |= {row for row, _ in part}
                continue
            digests = zip(part, map(digest_of_vector, vectors), strict=True)
            found |= {row for (row, stored), digest in digests if stored == digest}
        return found

    def row_of(self, digest: bytes) -> int | None:
        found = self._db.execute("SELECT row FROM images WHERE digest = ?", (digest,)).fetchone()
        return int(found[0]) if found else None

    def rows_with(self, digests: Sequence[bytes]) -> dict[bytes, int]:
        """Digest -> row, for those that are stored."""
        return dict(self._among("SELECT digest, row FROM images WHERE digest", digests))

    def digest_of(self, row: int) -> bytes:
        return bytes(self._db.execute("SELECT digest FROM images WHERE row = ?", (row,)).get)

    def searchable(self) -> Bools:
        """(rows,): whether an indexed file has this content."""
        return self._all_but("listings = 0")

    def sample(self, count: int) -> Ints:
        """The rows of the first `count` searchable images, in order of digest.

        That is a random sample which does not depend on the order of indexing.
        """
        return np.array([row for row, _ in self._first_by_digest(count)], np.intp)

    def sketch(self) -> bytes:
        """Short digests of a sample of the index. Two sketches show how much it has changed."""
        first = self._first_by_digest(_SKETCH_IMAGES)
        return b"".join(digest[:_SKETCH_BYTES] for _, digest in first)

    def by_digest(self, rows: Ints) -> Ints:
        """These rows, sorted by their images' digests."""
        listed = np.asarray(rows).tolist()
        return np.array(sorted(listed, key=self.digests_of(listed).__getitem__), np.intp)

    def digests_of(self, rows: Sequence[int]) -> dict[int, bytes]:
        return dict(self._among("SELECT row, digest FROM images WHERE row", rows))

    def dates_taken(self, rows: Sequence[int]) -> dict[int, str | None]:
        """Row -> when its picture was taken, as ISO text. None if that is unknown."""
        return dict(self._among("SELECT row, taken FROM images WHERE row", rows))

    def pictures_of(self, rows: Sequence[int]) -> dict[int, bytes]:
        """Row -> its picture's digest, which ignores metadata, for the rows where that is known."""
        return dict(
            self._among("SELECT row, picture FROM images WHERE picture NOT NULL AND row", rows)
        )

    def pictures(self) -> Iterator[bytes]:
        """The digest of every picture that is known."""
        found = self._db.execute("SELECT picture FROM images WHERE picture NOT NULL")
        return (picture for (picture,) in found)

    def rows_showing(self, pictures: Sequence[bytes]) -> dict[bytes, list[int]]:
        """Picture -> the rows that have it, for those that are stored."""
        rows: dict[bytes, list[int]] = {}
        for picture, row in self._among("SELECT picture, row FROM images WHERE picture", pictures):
            rows.setdefault(picture, []).append(row)
        return rows

    def set_picture(self, row: int, picture: bytes) -> None:
        self._db.execute("UPDATE images SET picture = ? WHERE row = ?", (picture, row))

    def set_dates(self, dates: Mapping[int, str]) -> None:
        """Give a date to those of these rows that have none."""
        query = "UPDATE images SET taken = ?2 WHERE row = ?1 AND taken IS NULL"
        self._db.executemany(query, dates.items())

    def outdated(self) -> dict[int, bool]:
        """Row -> whether its pixels, beside its date, may be read otherwise than when stored."""
        query = "SELECT row, pixels FROM outdated CROSS JOIN images USING (digest)"
        return {row: bool(pixels) for row, pixels in sorted(self._db.execute(query))}

    def set_current(self, rows: Iterable[int]) -> None:
        query = "DELETE FROM outdated WHERE digest = (SELECT digest FROM images WHERE row = ?)"
        self._db.executemany(query, zip(rows))

    def disown(self, rows: Iterable[int]) -> None:
        """Make sure that no file finds these rows again, since their features are lost.

        They must be neither indexed nor examples. `reclaim` removes them.
        """
        for row in rows:
            self._db.execute("UPDATE files SET row = NULL, stamp = NULL WHERE row = ?", (row,))
            self._db.execute(
                "UPDATE images SET digest = randomblob(32), picture = NULL WHERE row = ?", (row,)
            )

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

    def all_listings(self) -> Iterator[Listing]:
        """Every file that `index` has seen, also the missing and broken ones, by path."""
        return self._listings("TRUE")

    def skipped(self) -> Iterator[Listing]:
        """The files that could not be used, by path."""
        return self._listings(_SKIPPED)

    def count_skipped(self) -> int:
        return int(self._db.execute(f"SELECT count(*) FROM files WHERE {_SKIPPED}").get)

    def listings_of(self, rows: Sequence[int]) -> Iterator[Listing]:
        """The files that had these rows' content at their last scan, also the missing ones."""
        return map(_listing, self._among("SELECT * FROM files WHERE row", rows))

    def listings_under(self, folder: str) -> Iterator[Listing]:
        return self._listings("path >= ? AND path < ?", *path_range(folder))

    def rows_with_files(self, folder: str | None, period: Period | None) -> Ints:
        """The rows with a file in this folder and this period. Some may be listed twice."""
        listed, values = "present AND row NOT NULL", list[Any]()
        if folder:
            listed, values = f"{listed} AND path >= ? AND path < ?", [*path_range(folder)]
        if not period:
            return self._rows(f"files WHERE {listed}", *values)
        modified = "CAST(substr(stamp, instr(stamp, ' ')) AS INTEGER) / 1000000000"
        by_file = f"files WHERE {listed} AND {modified} >= ? AND {modified} < ?"
        found = self._rows(by_file, *values, *period[2:])
        found = (
            found[~np.isin(found, self._rows("images WHERE taken NOT NULL"))]
            if len(found)
            else found
        )
        by_picture = self._rows("images WHERE taken >= ? AND taken < ?", *period[:2])
        if folder:
            by_picture = by_picture[np.isin(by_picture, self.rows_with_files(folder, None))]
        return np.concatenate([found, by_picture])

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

    def file_sizes(self) -> dict[str, int]:
        """Data file -> the number of its bytes that count."""
        return {
            matrix.path.name: matrix.row_bytes * (len(self) if rows is None else rows)
            for view, rows in self.layers.views().items()
            for matrix in self.matrices(view).values()
        }

    def _rows(self, source: str, *values: Any) -> Ints:
        """Read as one text, which is ten times as quick as a record for each."""
        text = self._db.execute(f"SELECT group_concat(row) FROM {source}", values).get
        return np.fromstring(text or "", np.intp, sep=",")

    def _all_but(self, condition: str) -> Bools:
        mask = np.ones(len(self), bool)
        mask[self._rows(f"images WHERE {condition}")] = False
        return mask

    def _first_by_digest(self, count: int) -> Iterator[tuple[int, bytes]]:
        query = "SELECT row, digest FROM images WHERE listings ORDER BY digest LIMIT ?"
        return self._db.execute(query, (count,))

    def _listings(self, condition: str, *values: bytes) -> Iterator[Listing]:
        found = self._db.execute(f"SELECT * FROM files WHERE {condition} ORDER BY path", values)
        return map(_listing, found)

    def _among(self, query: str, values: Sequence[object]) -> Iterator[Any]:
        """Run `query IN (values)`, in batches that fit SQLite's limit on parameters."""
        for part in batched(values, _VALUES_AT_ONCE):
            yield from self._db.execute(f"{query} IN ({','.join('?' * len(part))})", part)


def _listing(record: tuple[bytes, Stamp | None, int | None, str | None, int]) -> Listing:
    path, stamp, row, problem, present = record
    return Listing(os.fsdecode(path), stamp, row, problem, bool(present))
