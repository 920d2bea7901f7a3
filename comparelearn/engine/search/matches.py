"""The matches of a search: its ranking, less what the filters reject, with each image's files."""

import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from comparelearn.arrays import FINAL, Ints, sigmoid
from comparelearn.engine.context import Context
from comparelearn.engine.search.evidence import Evidence
from comparelearn.engine.search.explaining import Explainer
from comparelearn.engine.search.filters import NO_FILTERS, Filters
from comparelearn.engine.search.indexed_files import staleness
from comparelearn.engine.search.query import Query
from comparelearn.engine.search.ranking import Ranking
from comparelearn.engine.search.similar import Reference
from comparelearn.errors import ComparelearnError
from comparelearn.store import Listing, Snapshot
from comparelearn.utils.arguments import argument, method
from comparelearn.utils.boxes import Box
from comparelearn.utils.parallel import batched, cores, map_ahead

MAX_DISTINCT = 10_000
"""The most images that one search compares for near-copies."""

_ROWS_AT_ONCE, _PICTURES_AT_ONCE = 1024, 32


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


class Matches:
    """Filters look only as far down the ranking as is asked for. Threads may share it."""

    def __init__(
        self,
        context: Context,
        snapshot: Snapshot,
        search: Search,
        with_boxes: bool = True,
        top: int | None = None,
    ) -> None:
        """With `top`, only that many of the first matches may be asked for, and no count."""
        query, threshold, like, filters = search
        like_row = like.row(snapshot) if like else None
        self.query = Query(context, snapshot, query, with_boxes)
        among = snapshot.images.searchable()
        if not among.any():
            raise ComparelearnError(
                f"No image is indexed in {context.store.folder}. "
                f"Run `{method('index', 'FOLDER')}` first, "
                f"or choose another workspace with {argument('folder')}."
            )
        self._filters, self._progress = filters, context.progress
        self._like_row, self._like_path = like_row, like.path if like else None
        among &= filters.rows_in_folders(snapshot) & filters.rows_showing(snapshot)
        if like_row is not None and not self._files(snapshot, [like_row]):
            among[like_row] = False
        top = None if self._is_filtered() else top  # A filter may reject any number of the best.
        self._ranking = Ranking(context, snapshot, self.query, threshold, among, like, top)
        self._explainer = Explainer(self.query)
        self.term_names = self._explainer.term_names
        self._kept: list[int] = []
        self._seen, self._lock = 0, threading.Lock()
        self._originals = None
        if filters.distinct:
            from comparelearn.engine.search.near_copies import (  # Pillow is slow.
                Likeness,
                Originals,
            )

            most = min(len(self._ranking), MAX_DISTINCT + _PICTURES_AT_ONCE)
            self._originals = Originals(most + 1, snapshot.images.matrices()[FINAL].width)
            if like_row is not None:  # Its own copies are no hits.
                (embedding,) = snapshot.images.features(np.array([like_row]), [FINAL])[FINAL]
                paths = [self._like_path] if self._like_path else snapshot.images.paths_of(like_row)
                self._originals.add(Likeness.of(embedding, paths))

    def count(self, snapshot: Snapshot) -> int:
        return len(self.rows(snapshot)) if self._is_filtered() else len(self._ranking)

    def rows(self, snapshot: Snapshot, offset: int = 0, limit: int | None = None) -> Ints:
        if not self._is_filtered():
            return self._ranking.rows(offset, limit)
        end = len(self._ranking) if limit is None else min(len(self._ranking), offset + limit)
        if self._originals and end > MAX_DISTINCT:
            raise _too_many_to_compare()
        with self._lock:
            while len(self._kept) < end and self._seen < len(self._ranking):
                self._keep_more(snapshot, end)
            return np.array(self._kept[offset:end], np.intp)

    def entries(
        self, snapshot: Snapshot, offset: int = 0, limit: int | None = None
    ) -> Iterator[Match]:
        ranking = self._ranking
        for rows in batched(self.rows(snapshot, offset, limit).tolist(), _ROWS_AT_ONCE):
            files, evidence = (
                self._files(snapshot, rows),
                Evidence(ranking.evidence, np.array(rows)),
            )
            yield from map(
                Match,
                map(snapshot.images.digests_of(rows).__getitem__, rows),
                (self._listed(snapshot, files.get(row, [])) for row in rows),
                sigmoid(ranking.log_odds[rows]).tolist(),
                self._explainer.terms(evidence, len(rows)),
                [None] * len(rows)
                if ranking.distances is None
                else ranking.distances[rows].tolist(),
                self._explainer.boxes(evidence, len(rows)),
            )

    def _listed(self, snapshot: Snapshot, copies: list[Listing]) -> list[Listing]:
        """Put the copies that are gone or changed last, so that none of them names the image."""
        if len(copies) > 1:
            copies = sorted(copies, key=lambda file: staleness(snapshot, file) is not None)
        return copies[:1] if self._originals else copies

    def _is_filtered(self) -> bool:
        return bool(self._filters.since or self._filters.until or self._filters.distinct)

    def _files(self, snapshot: Snapshot, rows: list[int]) -> dict[int, list[Listing]]:
        files = self._filters.files(snapshot, rows)
        if self._like_row is not None and self._like_row in files:
            path, own = self._like_path, files.pop(self._like_row)
            if others := [each for each in own if path is not None and each.path != path]:
                files[self._like_row] = others
        return files

    def _keep_more(self, snapshot: Snapshot, wanted: int) -> None:
        step = _PICTURES_AT_ONCE if self._originals else _ROWS_AT_ONCE
        ranked = self._ranking.rows(self._seen, step).tolist()
        files = self._files(snapshot, ranked)
        rows = [row for row in ranked if row in files]
        if self._originals:
            from comparelearn.engine.search.near_copies import Likeness

            embeddings = snapshot.images.features(np.array(rows, np.intp), [FINAL])[FINAL]
            images = zip(
                embeddings, ([each.path for each in files[row]] for row in rows), strict=True
            )
            likenesses = list(map_ahead(lambda image: Likeness.of(*image), images, cores()))
            rows = [
                r for r, each in zip(rows, likenesses, strict=True) if self._originals.add(each)
            ]
        self._kept += rows
        self._seen += len(ranked)
        done = wanted if self._seen == len(self._ranking) else min(len(self._kept), wanted)
        self._progress("Filtering", done, wanted)


def _too_many_to_compare() -> ComparelearnError:
    return ComparelearnError(
        f"{argument('distinct', True)} gives at most {MAX_DISTINCT:,} images. "
        f"Ask for fewer with {argument('top')}, or narrow the search."
    )
