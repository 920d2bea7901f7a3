"""Read a search's hits a page at a time. Rankings are cached, so that paging ranks only once."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from comparelearn.context import Context
from comparelearn.paths import PathLike
from comparelearn.results.searching import Page, RankedImage
from comparelearn.search.image_ids import row_of
from comparelearn.search.ranking import Ranking
from comparelearn.search.similar import Reference
from comparelearn.search.status import status
from comparelearn.store import Snapshot

_CACHED = 8


class Search(NamedTuple):
    query: str
    threshold: float
    like: PathLike | None = None
    """The id of a stored image. All its files are left out of the hits."""
    changes: Mapping[str, str | bool] | None = None


class Rankings:
    """The most recent rankings of a workspace. Threads may share it."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._cache: OrderedDict[tuple[object, ...], Ranking] = OrderedDict()
        self._lock = threading.Lock()

    def of(self, snapshot: Snapshot, search: Search) -> Ranking:
        query, threshold, image, changes = search
        like = None if image is None else Reference(None, row_of(snapshot, image), changes or {})
        key = (
            status(snapshot).revision,
            query,
            threshold,
            like and (like.row, *like.changes.items()),
        )
        if (ranking := self._cache.get(key)) is None:
            ranking = Ranking(self._context, snapshot, query, threshold, like)
        with self._lock:
            self._cache[key] = ranking
            self._cache.move_to_end(key)
            if len(self._cache) > _CACHED:
                self._cache.popitem(last=False)
        return ranking

    def page(self, snapshot: Snapshot, search: Search, offset: int, limit: int) -> Page:
        ranking = self.of(snapshot, search)
        hits = [
            RankedImage(
                snapshot.images.digest_of(row).hex(), [*map(Path, paths)], p, terms, distance
            )
            for row, paths, p, terms, distance in ranking.entries(snapshot, offset, limit)
        ]
        return Page(len(ranking), [*map(str, ranking.phrases)], hits)
