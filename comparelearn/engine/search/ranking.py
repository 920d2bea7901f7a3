"""Order the index by a query. Outside `something`, taught words need only stored probabilities."""

import threading

import numpy as np

from comparelearn.arrays import Bools, Ints
from comparelearn.engine.context import Context
from comparelearn.engine.search.evidence import EvidenceSource
from comparelearn.engine.search.query import Query
from comparelearn.engine.search.scan import Scan, best_first
from comparelearn.engine.search.similar import Likeness, Reference
from comparelearn.errors import ComparelearnError
from comparelearn.store import Snapshot
from comparelearn.utils.arguments import argument


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise ComparelearnError(f"{argument('threshold')} must be from 0 to 1, not {threshold}.")


class Ranking:
    """The images `among` the index whose probability reaches a threshold, best first.

    With an empty query and no `like`, that is all of them, in the order of indexing.
    It holds no connection, so it may be kept for as long as the workspace does not change.

    Args:
        is_lazy: Whether a large index is searched coarse to fine, as far as hits are asked for.
            Hits that were given out keep their places, even if a better one is found later. Once
            the hits have run out, it looks no further.
    """

    def __init__(
        self,
        context: Context,
        snapshot: Snapshot,
        query: Query,
        threshold: float,
        among: Bools,
        like: Reference | None = None,
        is_lazy: bool = False,
    ) -> None:
        check_threshold(threshold)
        is_lazy &= not like.changes if like else query.reads_images
        self.evidence = EvidenceSource(context, snapshot, query, estimates=is_lazy)
        with np.errstate(divide="ignore"):
            least = np.log(threshold) - np.log1p(-threshold)
        self.scan = Scan(self.evidence, Likeness(snapshot, like) if like else None, among, least)
        self._given: Ints = np.zeros(0, np.intp)
        self._count: int | None = None
        self._has_ended = False
        self._lock = threading.Lock()
        if not self.evidence.coded_rows:
            self.scan.complete()

    def count(self) -> tuple[int, bool]:
        """The number of hits, and whether that is exact."""
        self.rows(0, 1)
        with self._lock:
            found = len(self.scan.passing())
            if self.scan.is_complete or self._has_ended:
                return found, True
            if self._count is None:
                self._count = found + round(self.scan.unscored_hits())
            return max(self._count, found), self.scan.passes_all

    def rows(self, offset: int = 0, limit: int | None = None) -> Ints:
        """A slice of the ranked rows. Only as many are sorted as have been asked for."""
        end = len(self.scan.log_odds) if limit is None else offset + limit
        with self._lock:
            if end > len(self._given) and not self._has_ended:
                self._extend(end)
            return self._given[offset:end]

    def drop_threshold(self) -> None:
        self.scan.drop_threshold()
        self._count, self._has_ended = None, False

    def _extend(self, end: int) -> None:
        self.scan.deepen(end)
        passing, given = self.scan.passing(), self._given
        rest = passing[~np.isin(passing, given, kind="table")] if len(given) else passing
        wanted = max(end - len(given), len(given) if self.scan.is_complete else 0)
        self._given = np.concatenate([given, best_first(self.scan.keys(), rest, wanted)])
        self._has_ended = len(self._given) < end
