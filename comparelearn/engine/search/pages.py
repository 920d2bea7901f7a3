"""Read a search's hits a page at a time. Rankings are cached, so that paging ranks only once."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from comparelearn.engine.context import Context
from comparelearn.engine.results.searching import Page, RankedImage
from comparelearn.engine.search.filters import NO_FILTERS, Filters
from comparelearn.engine.search.image_ids import row_of
from comparelearn.engine.search.matches import Matches
from comparelearn.engine.search.similar import Reference
from comparelearn.engine.search.status import status
from comparelearn.store import Snapshot
from comparelearn.utils.paths import PathLike

_CACHED = 8


class Search(NamedTuple):
    query: str
    threshold: float
    like: PathLike | None = None
    """The id of a stored image. All its files are left out of the hits."""
    changes: Mapping[str, str | bool] | None = None
    filters: Filters = NO_FILTERS


class Rankings:
    """The most recent rankings of a workspace. Threads may share it."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._cache: OrderedDict[tuple[object, ...], Matches] = OrderedDict()
        self._lock = threading.Lock()

    def of(self, snapshot: Snapshot, search: Search) -> Matches:
        query, threshold, image, changes, filters = search
        like = None if image is None else Reference(None, row_of(snapshot, image), changes or {})
        key = (
            status(snapshot).revision,
            query,
            threshold,
            filters,
            like and (like.row, *like.changes.items()),
        )
        if (matches := self._cache.get(key)) is None:
            matches = Matches(self._context, snapshot, query, threshold, like, filters)
        with self._lock:
            self._cache[key] = matches
            self._cache.move_to_end(key)
            if len(self._cache) > _CACHED:
                self._cache.popitem(last=False)
        return matches

    def page(self, snapshot: Snapshot, search: Search, offset: int, limit: int) -> Page:
        matches = self.of(snapshot, search)
        hits = [
            RankedImage(
                snapshot.images.digest_of(row).hex(),
                [Path(f.path) for f in files],
                p,
                terms,
                distance,
                box,
            )
            for row, files, p, terms, distance, box in matches.entries(snapshot, offset, limit)
        ]
        return Page(matches.count(snapshot), matches.query.interpretation, hits)
