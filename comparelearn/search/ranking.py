"""Order the index by a query. Outside `something`, taught words need only stored probabilities."""

import numpy as np

from comparelearn.arguments import argument
from comparelearn.arrays import Bools, Floats, Ints
from comparelearn.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.parallel import map_rows
from comparelearn.search.evidence import Evidence, EvidenceSource
from comparelearn.search.query import Query
from comparelearn.search.similar import Reference, distances
from comparelearn.store import Snapshot

_NUMBERS_AT_ONCE = 500_000
"""The size of a chunk, which should fit in a core's cache."""
_LEAST_CHUNK = 1024


class Ranking:
    """The images `among` the index whose probability reaches a threshold, best first.

    With an empty query and no `like`, that is all of them, in the order of indexing.
    It holds no connection, so it may be kept for as long as the workspace does not change.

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
    ) -> None:
        if not 0 <= threshold <= 1:
            raise ComparelearnError(
                f"{argument('threshold')} must be from 0 to 1, not {threshold}."
            )
        self.evidence = EvidenceSource(context, snapshot, query)
        self.distances = distances(snapshot, like) if like else None
        self.log_odds = self._all_log_odds(query, len(among))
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
            known = self._sorted = _best_first(key, self._passing, max(end, 2 * len(known)))
        return known[offset:end]

    def _all_log_odds(self, query: Query, count: int) -> Floats:
        circuit = query.circuit
        if not circuit.variables:
            return np.full(count, np.inf)
        chunk = _LEAST_CHUNK
        if all(isinstance(variable, str) for variable in circuit.variables):
            numbers = sum(each.width for each in self.evidence.scores.values()) + 2 * len(circuit)
            chunk = max(chunk, _NUMBERS_AT_ONCE // numbers)
        chunks = map_rows(
            lambda rows: circuit.log_odds(Evidence(self.evidence, rows)), 0, count, chunk
        )
        return np.concatenate(list(chunks))


def _best_first(key: Floats, rows: Ints, top: int) -> Ints:
    """Sort the `top` rows by falling key. Among ties the earlier row wins, whatever `top` is."""
    if top < len(rows):
        scores = key[rows]
        cut = np.partition(scores, -top)[-top]
        rows = np.concatenate([rows[scores > cut], rows[scores == cut]])[:top]
    return rows[np.argsort(-key[rows], kind="stable")]
