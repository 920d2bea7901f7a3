"""Searches that are kept for a while, so that scrolling through one does not rank again."""

import threading
import zlib
from collections import OrderedDict
from collections.abc import Iterator

import numpy as np
from fastapi import HTTPException

from comparelearn.cache import digest
from comparelearn.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.search.ranking import Entry, Ranking
from comparelearn.search.similar import Reference
from comparelearn.store import Snapshot
from comparelearn.web.schemas import Search

_KEPT = 8


def revision(snapshot: Snapshot) -> str:
    """Every lesson writes new files, so their names and the set of indexed rows tell it all."""
    indexed = snapshot.images.searchable()
    checksum = zlib.crc32(np.packbits(indexed).tobytes())
    return digest(sorted(snapshot.file_names()), len(indexed), checksum)


def row_of(snapshot: Snapshot, image: str) -> int:
    row = snapshot.images.row_of(bytes.fromhex(image))
    if row is None:
        raise HTTPException(404, "That image is not in the workspace.")
    return row


class Found:
    """A ranking without the image that its hits are to be like."""

    def __init__(self, context: Context, snapshot: Snapshot, search: Search) -> None:
        like = _like(snapshot, search)
        self._ranking = Ranking(context, snapshot, search.q, search.threshold, like)
        self.total = len(self._ranking)
        self.untaught = [*map(str, self._ranking.phrases)]

    def entries(self, snapshot: Snapshot, offset: int, limit: int) -> Iterator[Entry]:
        return self._ranking.entries(snapshot, offset, limit)


class Rankings:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._kept: OrderedDict[tuple[object, ...], Found] = OrderedDict()
        self._lock = threading.Lock()

    def find(self, snapshot: Snapshot, search: Search) -> Found:
        key = revision(snapshot), search.q, search.threshold, search.like, *search.set
        found = self._kept.get(key) or Found(self._context, snapshot, search)
        with self._lock:
            self._kept[key] = found
            self._kept.move_to_end(key)
            if len(self._kept) > _KEPT:
                self._kept.popitem(last=False)
        return found


def _like(snapshot: Snapshot, search: Search) -> Reference | None:
    if search.like is None:
        if search.set:
            raise ComparelearnError("`set` changes an image: give one with `like`.")
        return None
    attributes, changes = snapshot.concepts.attributes(), {}
    for change in search.set:
        # A name may itself hold the sign.
        taught = [name for name in attributes if change.startswith(f"{name}=")]
        name = max(taught, key=len, default=change.partition("=")[0])
        changes[name] = change[len(name) + 1 :]
    return Reference(None, row_of(snapshot, search.like), changes)
