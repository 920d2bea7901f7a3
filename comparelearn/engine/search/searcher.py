"""Run searches, and give their matches as hits, as a page, as a table or as an archive."""

import itertools
import logging
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from comparelearn.engine.context import Context
from comparelearn.engine.index.repair import repairing
from comparelearn.engine.results.searching import Hit, Page, RankedImage
from comparelearn.engine.search.filters import NO_FILTERS
from comparelearn.engine.search.indexed_files import staleness
from comparelearn.engine.search.matches import Match, Matches, Search
from comparelearn.engine.search.origins import with_origins
from comparelearn.engine.search.spool import spooled
from comparelearn.engine.search.status import status
from comparelearn.errors import QueryError, StoreError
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
        self._cache: OrderedDict[tuple[str, Search], Matches] = OrderedDict()
        self._lock = threading.Lock()

    def hits(self, search: Search, top: int | None, boxes: bool) -> Iterator[Hit]:
        """A hit for each file. The query's notes are logged as warnings."""
        if not search.like and not search.query.strip() and search.filters == NO_FILTERS:
            raise QueryError("The query is empty. Try a concept, or a phrase such as 'a dog'.")

        def read(snapshot: Snapshot, with_boxes: bool) -> Iterator[Hit]:
            matches = Matches(self._context, snapshot, search, with_boxes, top)
            interpretation = matches.query.interpretation
            hits = (
                Hit(
                    Path(file.path),
                    match.probability,
                    dict(match.terms),
                    [*interpretation.untaught],
                    match.distance,
                    box=match.box,
                    stale=staleness(snapshot, file),
                    copies=[*map(Path, match.copies)],
                )
                for match in matches.entries(snapshot, limit=top)
                for file in match.files
            )
            kept = spooled(itertools.islice(hits, top))
            for note in interpretation.notes:
                _LOG.warning("%s", printable(note))
            return kept

        return with_origins(self._read(read, boxes), Copies(self._context.store.folder))

    def page(self, search: Search, offset: int, limit: int) -> Page:
        def read(snapshot: Snapshot, with_boxes: bool) -> Page:
            matches = self.cached_matches(snapshot, search, with_boxes)
            images = [*map(_ranked_image, matches.entries(snapshot, offset, limit))]
            return Page(matches.count(snapshot), matches.query.interpretation, images)

        return self._read(read)

    def table(self, search: Search, top: int | None) -> Iterator[bytes]:
        from comparelearn.engine.search.csv_records import csv_file

        return csv_file(*self._all(search, top), with_distance=search.like is not None)

    def archive(self, search: Search, top: int | None) -> Iterator[bytes]:
        from comparelearn.engine.search.zip_archive import zipped

        matches, _ = self._all(search, top)
        return zipped([(match.digest, match.files) for match in matches])

    def cached_matches(self, snapshot: Snapshot, search: Search, boxes: bool = True) -> Matches:
        """The whole, exact ranking. The latest few are kept, so that paging ranks only once."""
        if not boxes:
            return Matches(self._context, snapshot, search, with_boxes=False)
        key = status(snapshot).revision, search
        matches = self._cache.get(key) or Matches(self._context, snapshot, search)
        with self._lock:
            self._cache[key] = matches
            self._cache.move_to_end(key)
            if len(self._cache) > _CACHED:
                self._cache.popitem(last=False)
        return matches

    def _all(self, search: Search, top: int | None) -> tuple[Iterator[Match], list[str]]:
        """The matches that the pages show, and the names of their terms."""

        def read(snapshot: Snapshot, with_boxes: bool) -> tuple[Iterator[Match], list[str]]:
            matches = self.cached_matches(snapshot, search, with_boxes)
            return spooled(matches.entries(snapshot, limit=top)), matches.term_names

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


def _ranked_image(match: Match) -> RankedImage:
    digest, files, probability, terms, distance, box, _ = match
    paths = [Path(each.path) for each in files]
    return RankedImage(digest.hex(), paths, probability, terms, distance, box)
