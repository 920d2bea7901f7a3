"""Order the index by a query. Outside `something`, taught words need only stored probabilities."""

import numpy as np

from comparelearn.arrays import Bools, Ints
from comparelearn.engine.context import Context
from comparelearn.engine.search.evidence import EvidenceSource
from comparelearn.engine.search.query import Query
from comparelearn.engine.search.scan import best_first, best_log_odds, exact_log_odds
from comparelearn.engine.search.similar import Reference, distances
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
        top: If only this many are wanted, a large index is searched coarse to fine. The ranking
            then lacks most of the later images.

    Attributes:
        log_odds: (rows,), of matching the query.
        distances: (rows,), from `like`.
    """

    def __init__(
        self,
        context: Context,
        snapshot: Snapshot,
        query: Query,
        threshold: float,
        among: Bools,
        like: Reference | None = None,
        top: int | None = None,
    ) -> None:
        check_threshold(threshold)
        top = top if query.reads_images and not like else None
        self.evidence = EvidenceSource(context, snapshot, query, estimates=top is not None)
        self.distances = distances(snapshot, like) if like else None
        if not query.circuit.variables:
            self.log_odds = np.full(len(among), np.inf)
        elif top is None:
            self.log_odds = exact_log_odds(self.evidence, len(among))
        else:
            self.log_odds = best_log_odds(self.evidence, among, top)
        with np.errstate(divide="ignore"):
            least = np.log(threshold) - np.log1p(-threshold)
        self._passing = np.flatnonzero(among & (self.log_odds >= least))
        self._sorted: Ints = self._passing[:0]

    def __len__(self) -> int:
        return len(self._passing)

    def rows(self, offset: int = 0, limit: int | None = None) -> Ints:
        """A slice of the ranked rows. Only as many are sorted as have been asked for."""
        end, known = min(len(self), len(self) if limit is None else offset + limit), self._sorted
        if end > len(known):
            key = self.log_odds
            if self.distances is not None:  # Among the images that match, only distance counts.
                key = np.minimum(key, 0) - self.distances
            known = self._sorted = best_first(key, self._passing, max(end, 2 * len(known)))
        return known[offset:end]
