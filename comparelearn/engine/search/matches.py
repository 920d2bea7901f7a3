"""The matches of a search: its ranking, less what the filters reject, with each image's files."""

import functools
import itertools
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from comparelearn.arrays import FINAL, Floats, Ints, sigmoid
from comparelearn.engine.context import Context
from comparelearn.engine.results.searching import Hit, RankedImage
from comparelearn.engine.search.explaining import Explainer
from comparelearn.engine.search.filters import NO_FILTERS, Filters, may_lack_dates
from comparelearn.engine.search.indexed_files import staleness
from comparelearn.engine.search.query import Query
from comparelearn.engine.search.ranking import Ranking
from comparelearn.engine.search.similar import Reference
from comparelearn.errors import ComparelearnError
from comparelearn.store import Listing, Snapshot
from comparelearn.utils.arguments import argument, method
from comparelearn.utils.boxes import Box
from comparelearn.utils.parallel import batched

MAX_DISTINCT = 10_000
"""The most hits of a search with `distinct`."""

_MOST_COMPARED = 2 * MAX_DISTINCT
_ROWS_AT_ONCE, _EXPLAINED_AT_ONCE = 1024, 1 << 20


class Search(NamedTuple):
    query: str
    threshold: float
    like: Reference | None = None
    filters: Filters = NO_FILTERS


class Match(NamedTuple):
    """An image that was found. Hits, pages, tables and archives are all made from these."""

    digest: bytes
    files: list[Listing]
    """Those that pass the filters. The first names the image."""
    probability: float
    terms: dict[str, float]
    distance: float | None
    box: Box | None
    copies: list[str]
    """With `distinct`, the other files that show its picture."""

    def as_ranked_image(self) -> RankedImage:
        paths = [Path(each.path) for each in self.files]
        figures = self.probability, self.terms, self.distance, self.box
        return RankedImage(self.digest.hex(), paths, *figures)


class Matches:
    """Filters look only as far down the ranking as is asked for. Threads may share it."""

    def __init__(
        self,
        context: Context,
        snapshot: Snapshot,
        search: Search,
        with_boxes: bool = True,
        is_lazy: bool = False,
    ) -> None:
        """`is_lazy` is as for a `Ranking`."""
        query, threshold, like, filters = search
        like_row = like.row(snapshot) if like else None
        self.query = Query(context, snapshot, query, with_boxes, dict(like.changes) if like else {})
        among = snapshot.images.searchable()
        if not among.any():
            raise ComparelearnError(
                f"No image is indexed in {context.store.folder}. "
                f"Run `{method('index', 'FOLDER')}` first, "
                f"or choose another workspace with {argument('folder')}."
            )
        self._filters, self._progress = filters, context.progress
        self._like_row, self._like_path = like_row, like.path if like else None
        among &= filters.rows_with_files(snapshot) & filters.rows_showing(snapshot)
        if like_row is not None and not self._files(snapshot, [like_row]):
            among[like_row] = False
        # Dates that only the files hold are read for the hits alone.
        self._reads_dates = filters.has_period and may_lack_dates(snapshot)
        is_lazy &= not self._is_filtered()  # A filter may reject any number of the best.
        self._ranking = Ranking(context, snapshot, self.query, threshold, among, like, is_lazy)
        self._explainer = Explainer(self.query)
        self.term_names = self._explainer.term_names
        self._kept: list[int] = []
        self._seen, self._lock = 0, threading.Lock()
        self._groups: dict[int, list[int]] = {}
        """With `distinct`, a kept row -> the rows of its picture, the largest first."""
        if filters.distinct:
            self._start_grouping(snapshot)

    def count(self, snapshot: Snapshot) -> tuple[int, bool]:
        """The number of matches, and whether that is exact."""
        return (len(self.rows(snapshot)), True) if self._is_filtered() else self._ranking.count()

    def rows(self, snapshot: Snapshot, offset: int = 0, limit: int | None = None) -> Ints:
        if not self._is_filtered():
            return self._ranking.rows(offset, limit)
        is_distinct = self._filters.distinct
        count = len(self._compared) if is_distinct else self._ranking.count()[0]
        end = count if limit is None else min(count, offset + limit)
        if is_distinct and end > MAX_DISTINCT:
            raise _too_many_to_compare()
        with self._lock:
            while len(self._kept) < end and self._seen < count:
                (self._keep_if_original if is_distinct else self._keep_in_period)(snapshot)
                done = end if self._seen == count else min(len(self._kept), end)
                self._progress("Filtering", done, end)
            return np.array(self._kept[offset:end], np.intp)

    def drop_threshold(self) -> bool:
        """Go on to the images below it, if the work so far holds for those. Returns whether."""
        if can := self._like_row is None and not self._is_filtered():
            self._ranking.drop_threshold()
        return can

    def log_odds(self, rows: Ints) -> Floats:
        return self._ranking.scan.log_odds[rows]

    def hold_files(self) -> None:
        """Keep the stored probabilities readable after a later fit has replaced their files."""
        self._ranking.evidence.hold_files()

    def hits_of(self, snapshot: Snapshot, match: Match) -> list[Hit]:
        """One for each of its files."""
        return [
            Hit(
                Path(file.path),
                match.probability,
                dict(match.terms),
                [*self.query.interpretation.untaught],
                match.distance,
                box=match.box,
                stale=staleness(snapshot, file),
                copies=[*map(Path, match.copies)],
            )
            for file in match.files
        ]

    def of_rows(self, snapshot: Snapshot, wanted: Iterable[int]) -> Iterator[Match]:
        for rows in batched(wanted, _EXPLAINED_AT_ONCE):
            # The best of some near-copies gives the figures, and the largest names them.
            shown = np.array([self._groups.get(row, [row])[0] for row in rows])
            explained = self._explainer.explain(self._ranking.evidence, np.array(rows), shown)
            for part in batched(rows, _ROWS_AT_ONCE):
                yield from self._with_files(snapshot, part, explained)

    def _with_files(
        self,
        snapshot: Snapshot,
        rows: list[int],
        explained: Iterator[tuple[dict[str, float], Box | None]],
    ) -> Iterator[Match]:
        scan, groups = self._ranking.scan, [self._groups.get(row, [row]) for row in rows]
        files = self._files(snapshot, [row for group in groups for row in group])
        digests = snapshot.images.digests_of([group[0] for group in groups])
        chances = sigmoid(scan.log_odds[rows]).tolist()
        distances = [None] * len(rows) if scan.distances is None else scan.distances[rows].tolist()
        for group, chance, distance in zip(groups, chances, distances, strict=True):
            terms, box = next(explained)
            listed = [file for row in group for file in _listed(snapshot, files.get(row, []))]
            named = 1 if self._filters.distinct else len(listed)
            copies = [each.path for each in listed[named:]]
            yield Match(digests[group[0]], listed[:named], chance, terms, distance, box, copies)

    def _is_filtered(self) -> bool:
        return self._reads_dates or self._filters.distinct

    def _files(self, snapshot: Snapshot, rows: list[int]) -> dict[int, list[Listing]]:
        files = self._filters.files(snapshot, rows)
        if self._like_row is not None and self._like_row in files:
            path, own = self._like_path, files.pop(self._like_row)
            if others := [each for each in own if path is not None and each.path != path]:
                files[self._like_row] = others
        return files

    def _keep_in_period(self, snapshot: Snapshot) -> None:
        ranked = self._ranking.rows(self._seen, _ROWS_AT_ONCE).tolist()
        self._kept += self._in_period(snapshot, ranked)
        self._seen += len(ranked)

    def _in_period(self, snapshot: Snapshot, rows: list[int]) -> list[int]:
        return [*filter(self._files(snapshot, rows).__contains__, rows)]

    def _start_grouping(self, snapshot: Snapshot) -> None:
        from comparelearn.engine.search.near_copies import Grouping  # Pillow is slow to import.

        ranked = batched(self._ranking.rows(0, None).tolist(), _ROWS_AT_ONCE)
        if self._reads_dates:
            ranked = (self._in_period(snapshot, own) for own in ranked)
        self._compared = [
            *itertools.islice(itertools.chain.from_iterable(ranked), _MOST_COMPARED + 1)
        ]
        rows = [*self._compared, *([] if self._like_row is None else [self._like_row])]
        self._grouping = Grouping(snapshot.images.features(np.array(rows, np.intp), [FINAL])[FINAL])
        if self._like_row is not None:  # Its own copies are no hits.
            self._grouping.group_of(len(self._compared), functools.partial(self._paths, snapshot))

    def _keep_if_original(self, snapshot: Snapshot) -> None:
        """Keep the next image with its near-copies, unless it is one itself."""
        if (place := self._seen) >= _MOST_COMPARED:
            raise _too_many_to_compare()
        if not self._grouping.is_grouped(place):
            places = self._grouping.group_of(place, functools.partial(self._paths, snapshot))
            self._kept.append(row := self._compared[place])
            self._groups[row] = [self._compared[each] for each in places]
        self._seen += 1

    def _paths(self, snapshot: Snapshot, place: int) -> list[str]:
        """The files at a place among those compared. The image of `like` comes after the rest."""
        if place == len(self._compared):
            assert self._like_row is not None
            return (
                [self._like_path] if self._like_path else snapshot.images.paths_of(self._like_row)
            )
        row = self._compared[place]
        return [each.path for each in self._files(snapshot, [row]).get(row, [])]


def _listed(snapshot: Snapshot, copies: list[Listing]) -> list[Listing]:
    """Put the copies that are gone or changed last, so that none of them names the image."""
    if len(copies) > 1:
        return sorted(copies, key=lambda file: staleness(snapshot, file) is not None)
    return copies


def _too_many_to_compare() -> ComparelearnError:
    return ComparelearnError(
        f"{argument('distinct', True)} gives at most {MAX_DISTINCT:,} images. "
        f"Ask for fewer with {argument('top')}, or narrow the search."
    )
