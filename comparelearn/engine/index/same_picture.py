"""Recognise a picture whose file has only new metadata, such as a tag or a rating.

The file has new content, and so gets a row of its own, with its own id and date. But that row
copies the features of the old one, and takes over its examples.
"""

import os
from collections.abc import Mapping, Sequence

import numpy as np

from comparelearn.arrays import FINAL, Features, Ints, View
from comparelearn.errors import DamagedFileError
from comparelearn.store import ExampleChange, Listing, Snapshot, Store

_PICTURES_IN_A_LOOKUP = 1000
"""Listing this many takes about as long as one transaction that looks a picture up."""
_ROUNDING = 1e-3
"""How far the embeddings of one picture may differ, as a share of their largest number."""


class StoredPictures:
    """Looks up the features of the pictures that a workspace had when a job began."""

    def __init__(self, store: Store, views: Sequence[View], files: int) -> None:
        """`files` is about how many lookups there will be."""
        self._store, self._views = store, views
        self._rows = store.read(lambda now: min(map(now.images.rows_in, views)))
        self._hashes: Ints | None = None
        """For a large job, the pictures' sorted hashes, which answer most lookups at once."""
        if files * _PICTURES_IN_A_LOOKUP > self._rows:
            hashes = store.read(lambda now: np.fromiter(map(hash, now.images.pictures()), np.int64))
            self._hashes = np.sort(hashes)

    def __call__(self, picture: bytes) -> Mapping[View, Features] | None:
        if self._hashes is not None:
            place = self._hashes.searchsorted(hash(picture))
            if hash(picture) not in self._hashes[place : place + 1]:
                return None
        return self._store.read(lambda now: self._features(now, picture))

    def _features(self, snapshot: Snapshot, picture: bytes) -> Mapping[View, Features] | None:
        images = snapshot.images
        row = min(images.rows_showing([picture]).get(picture, []), default=self._rows)
        if row >= min(self._rows, *map(images.rows_in, self._views)):
            return None
        try:
            return {
                view: {n: m.read(np.array([row]))[0] for n, m in images.matrices(view).items()}
                for view in self._views
            }
        except DamagedFileError:  # Embedding it costs less than a repair.
            return None


def follow_examples(snapshot: Snapshot, files: Sequence[Listing]) -> None:
    """Move each example to the one of these files that its own file has become.

    That is a file of the same picture under the same path, or under any path if its own is gone.
    """
    images = snapshot.images
    rows = {each.path: each.row for each in files if each.row is not None}
    pictures = images.pictures_of([*rows.values()])
    _recognise_old_examples(snapshot, rows, pictures)
    showing = images.rows_showing([*{*pictures.values()}])
    successors: dict[int, dict[str, int]] = {}
    for path, row in rows.items():
        for old in showing.get(pictures.get(row, b""), []):
            if old != row:
                successors.setdefault(old, {})[path] = row
    if not successors:
        return

    def successor(old: int, path: str) -> tuple[str, int] | None:
        if path in (candidates := successors.get(old, {})):
            return path, candidates[path]
        return min(candidates.items()) if candidates and not os.path.exists(path) else None

    examples = snapshot.examples.all()
    labelled = {(each.concept.attribute, each.row) for each in examples}
    moved = {
        each: each._replace(path=new[0], row=new[1])
        for each in examples
        if (new := successor(each.row, each.path))
        and (each.concept.attribute, new[1]) not in labelled
    }
    snapshot.examples.apply(ExampleChange(frozenset(moved), frozenset(moved.values())))
    for old in successors.keys() - {each.row for each in examples if each not in moved}:
        digest = images.digest_of(old)
        found = (successor(old, path) for path in snapshot.history.paths_of(digest))
        if new := next(filter(None, found), None):
            snapshot.history.follow({digest: images.digest_of(new[1])})


def _recognise_old_examples(
    snapshot: Snapshot, rows: Mapping[str, int], pictures: Mapping[int, bytes]
) -> None:
    """An example from before format 3 has no picture's digest, but its embedding shows a match."""
    images = snapshot.images
    for path, row in rows.items():
        old = snapshot.examples.row_at(path)
        if old is None or old == row or row not in pictures or images.pictures_of([old]):
            continue
        before, now = images.features(np.array([old, row]), [FINAL])[FINAL]
        if np.abs(now - before).max() <= _ROUNDING * np.abs(before).max():
            images.set_picture(old, pictures[row])
