"""Run searches, and give their matches as hits, as a page, as a table or as an archive."""

import itertools
import logging
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from comparelearn.engine.context import Context
from comparelearn.engine.index.repair import repairing
from comparelearn.engine.results.searching import Hit, Page
from comparelearn.engine.search.filters import NO_FILTERS
from comparelearn.engine.search.kept_list import KeptList
from comparelearn.engine.search.matches import Match, Matches, Search
from comparelearn.engine.search.origins import with_origins
from comparelearn.engine.search.spool import spooled
from comparelearn.engine.search.status import revision
from comparelearn.errors import ComparelearnError, QueryError, StoreError
from comparelearn.store import Snapshot
from comparelearn.store.copies import Copies
from comparelearn.utils.printable import printable

_LOG = logging.getLogger(__name__)
_CACHED = 8
_Result = TypeVar("_Result")


class Searcher:
    """Each search reads one commit, and ends before it returns. Threads may share a searcher."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._cache: OrderedDict[object, Matches] = OrderedDict()
        self._lists: OrderedDict[str, KeptList] = OrderedDict()
        self._lock = threading.Lock()

    def hits(self, search: Search, top: int | None, boxes: bool) -> Iterator[Hit]:
        """A hit for each file. The query's notes are logged as warnings."""
        if not search.like and not search.query.strip() and search.filters == NO_FILTERS:
            raise QueryError("The query is empty. Try a concept, or a phrase such as 'a dog'.")

        def read(snapshot: Snapshot, with_boxes: bool) -> Iterator[Hit]:
            def key() -> object:
                state = revision(snapshot), snapshot.commits()
                return search._replace(threshold=0), with_boxes, state

            earlier = None if search.threshold else self._cache.pop(key(), None)
            is_lazy = top is not None
            matches = earlier or Matches(self._context, snapshot, search, with_boxes, is_lazy)
            rows = matches.rows(snapshot, limit=top).tolist()
            if not rows and matches.drop_threshold():  # The next question is how near the best is.
                self._remember(self._cache, key(), matches)
            found = matches.of_rows(snapshot, rows)
            hits = (hit for match in found for hit in matches.hits_of(snapshot, match))
            kept = spooled(itertools.islice(hits, top))
            for note in matches.query.interpretation.notes:
                _LOG.warning("%s", printable(note))
            return kept

        return with_origins(self._read(read, boxes), Copies(self._context.store.folder))

    def page(
        self, search: Search, list_id: str | None, offset: int, limit: int, is_lazy: bool
    ) -> Page:
        """A page of the kept list, or of a new one if that is not kept."""

        def read(snapshot: Snapshot, with_boxes: bool) -> Page:
            kept = self._kept(snapshot, search, list_id)
            if not kept:
                matches = self.cached_matches(snapshot, search, with_boxes, is_lazy)
                kept = KeptList(snapshot, search, matches)
            images = [each.as_ranked_image() for each in kept.page(snapshot, offset, limit)]
            self._remember(self._lists, kept.id, kept)
            total, is_exact = kept.matches.count(snapshot)
            return Page(total, kept.matches.query.interpretation, images, kept.id, is_exact)

        return self._read(read)

    def table(self, search: Search, list_id: str | None, top: int | None) -> Iterator[bytes]:
        from comparelearn.engine.search.csv_records import csv_file

        return csv_file(*self._all(search, list_id, top), with_distance=search.like is not None)

    def archive(self, search: Search, list_id: str | None, top: int | None) -> Iterator[bytes]:
        from comparelearn.engine.search.zip_archive import zipped

        matches, _ = self._all(search, list_id, top)
        return zipped([(match.digest, match.files) for match in matches])

    def cached_matches(
        self, snapshot: Snapshot, search: Search, boxes: bool = True, is_lazy: bool = False
    ) -> Matches:
        """The latest few are kept, so that paging ranks only once."""
        if not boxes:
            return Matches(self._context, snapshot, search, False, is_lazy)
        # A file that moves changes no revision, but may leave a filter's folder.
        key = (
            revision(snapshot),
            search,
            is_lazy,
            search.filters != NO_FILTERS and snapshot.commits(),
        )
        matches = self._cache.get(key) or Matches(self._context, snapshot, search, True, is_lazy)
        self._remember(self._cache, key, matches)
        return matches

    def _remember(self, cache: OrderedDict[Any, _Result], key: object, value: _Result) -> None:
        with self._lock:
            cache[key] = value
            cache.move_to_end(key)
            if len(cache) > _CACHED:
                cache.popitem(last=False)

    def _kept(self, snapshot: Snapshot, search: Search, list_id: str | None) -> KeptList | None:
        kept = self._lists.get(list_id or "")
        return kept if kept and kept.search == search and kept.is_readable(snapshot) else None

    def _all(
        self, search: Search, list_id: str | None, top: int | None
    ) -> tuple[Iterator[Match], list[str]]:
        """The matches that the pages show, and the names of their terms."""

        def read(snapshot: Snapshot, with_boxes: bool) -> tuple[Iterator[Match], list[str]]:
            if not (kept := self._kept(snapshot, search, list_id)):
                if list_id:
                    raise ComparelearnError("That list of hits is out of date. Search again.")
                kept = KeptList(snapshot, search, self.cached_matches(snapshot, search, with_boxes))
            return spooled(kept.first(snapshot, top)), kept.matches.term_names

        return self._read(read)

    def _read(self, reader: Callable[[Snapshot, bool], _Result], boxes: bool = True) -> _Result:
        """Run `reader`, which is told whether to find boxes."""

        def attempt(with_boxes: bool) -> _Result:
            store = self._context.store
            return repairing(self._context, lambda: store.read(lambda now: reader(now, with_boxes)))

        try:
            return attempt(boxes)
        except StoreError as damage:
            if not boxes:
                raise
            # Of a search for taught words, only the boxes need the features.
            found = attempt(False)
            _LOG.warning("The hits have no boxes. %s", damage)
            return found
