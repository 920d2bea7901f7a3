"""Score the index for a search: every image, or coarse to fine for the best few.

The code of each whole image gives a shortlist, and the codes of its regions put that in order. The
first candidates are then scored exactly. Both lists grow until the top hits stop changing.
"""

import functools

import numpy as np

from comparelearn.arrays import Bools, Floats, Ints
from comparelearn.engine.search.evidence import Detail, Evidence, EvidenceSource
from comparelearn.engine.search.similar import Likeness
from comparelearn.utils.parallel import map_rows, numerical_threads

_NUMBERS_AT_ONCE = 1_000_000
"""The size of a chunk's tables. With smaller ones, the threads mostly wait for each other."""
_LEAST_CHUNK, _SCATTERED_CHUNK = 64, 512
_MOST_ROWS = {Detail.FEATURES: 1024, Detail.CODES: 8192, Detail.WHOLE_CODE: 16_384}
_LEAST_TOP, _CANDIDATES_A_HIT = 32, 20
_SHORTLISTED, _SHORTLISTED_A_CANDIDATE = 16, 4
"""The first shortlist has one in so many images, and at least so many for each candidate."""
_WATCHED_A_HIT, _SETTLED = 3, (0.09, 0.06)
"""The candidates are enough once their later half holds at most this share of the best, and the
same for the shortlist. The hits alone are too few: by chance, none of them may lie there."""
_SCATTERED_COST = 8
"""With more than one candidate in so many images, it is quicker to score them all."""
_SAMPLED = 1500


class Scan:
    """The images `among` the index are scored as far as they are asked for.

    Args:
        least: The lowest log-odds of a hit.

    Attributes:
        log_odds: (rows,), of matching the query. NaN for an image that has not been scored.
        distances: (rows,), likewise, with a `likeness`.
        is_complete: Whether every image has been scored.
        passes_all: Whether every image is a hit, whatever its score.
    """

    def __init__(
        self, source: EvidenceSource, likeness: Likeness | None, among: Bools, least: float
    ) -> None:
        self._source, self._likeness, self._least = source, likeness, least
        self._among = among
        self.log_odds = np.full(len(among), np.nan)
        self.distances = np.full(len(among), np.nan) if likeness else None
        self.is_complete = False
        self.passes_all = bool(least == -np.inf or not source.query.circuit.variables)
        self._rough: Floats | None = None
        self._finer: Floats = np.zeros(0)
        self._depth = self._breadth = 0
        """The lengths of the candidates and of the shortlist."""

    @functools.cached_property
    def _allowed(self) -> Ints:
        return np.flatnonzero(self._among)

    def keys(self, rows: Ints | slice = slice(None)) -> Floats:
        """What orders the images, highest first."""
        distances = None if self.distances is None else self.distances[rows]
        return self._key(self.log_odds[rows], distances)

    def passing(self) -> Ints:
        """The hits among the images that have been scored."""
        return np.flatnonzero(self._among & (self.log_odds >= self._least))

    def drop_threshold(self) -> None:
        """Make every image a hit. Without a likeness, what has been scored still holds."""
        self._least, self.passes_all = -np.inf, True

    def complete(self) -> None:
        if not self.is_complete:
            self.log_odds, self.distances = self._measure(len(self.log_odds), Detail.FEATURES)
            self.is_complete = True

    def deepen(self, top: int) -> None:
        """Score nearly all of the `top` best images."""
        top = max(top, _LEAST_TOP)
        if (depth := _CANDIDATES_A_HIT * top) <= self._depth or self.is_complete:
            return
        allowed, deepest = self._allowed, self._source.coded_rows // _SCATTERED_COST
        if len(allowed) <= min(2 * depth, deepest):
            self._score(allowed)
            self.is_complete = True
            return
        breadth, shortlist = max(self._breadth, len(allowed) // _SHORTLISTED), allowed[:0]
        while depth <= deepest:
            breadth = max(breadth, _SHORTLISTED_A_CANDIDATE * depth)
            if len(shortlist) < min(breadth, len(allowed)):
                shortlist = best_first(self._rough_keys(), allowed, breadth)
            candidates = best_first(self._finer_keys(shortlist), shortlist, depth)
            self._score(candidates)
            best = best_first(self.keys(), candidates, _WATCHED_A_HIT * top)
            is_shallow, is_narrow = (
                len(each) < len(allowed) and np.isin(best, each[len(each) // 2 :]).mean() > share
                for each, share in zip((candidates, shortlist), _SETTLED, strict=True)
            )
            if not (is_shallow or is_narrow):
                self._depth, self._breadth = depth, breadth
                return
            depth, breadth = depth + is_shallow * depth // 2, breadth + is_narrow * breadth
        self.complete()

    def unscored_hits(self) -> float:
        """Estimate them from a sample, which is denser where the whole image's code is better."""
        rest = self._allowed[np.isnan(self.log_odds[self._allowed])]
        if not len(rest) or self.passes_all:
            return len(rest)
        rest = rest[np.argsort(-self._rough_keys()[rest])]
        places = np.geomspace(self._depth, self._depth + len(rest), _SAMPLED)
        edges = np.unique(places.round().astype(np.intp)) - self._depth
        sample = rest[(edges[:-1] + edges[1:]) // 2]
        order = np.argsort(sample)
        log_odds, _ = self._measure(sample[order], Detail.FEATURES)
        return float(np.diff(edges)[order] @ (log_odds >= self._least))

    def _key(self, log_odds: Floats, distances: Floats | None) -> Floats:
        if distances is None:
            return log_odds
        # Among the images that match, only distance counts.
        return np.asarray(np.minimum(log_odds - max(self._least, 0), 0) - distances)

    def _rough_keys(self) -> Floats:
        """An image that has no code yet comes first."""
        if self._rough is None:
            found = self._key(*self._measure(self._source.coded_rows, Detail.WHOLE_CODE))
            self._rough = np.pad(
                found, (0, len(self.log_odds) - len(found)), constant_values=np.inf
            )
            self._finer = np.full(len(self._rough), np.nan, np.float32)
            self._finer[len(found) :] = np.inf
        return self._rough

    def _finer_keys(self, rows: Ints) -> Floats:
        if not (self._source.query.regions or self._source.phrases):
            return self._rough_keys()
        if len(new := np.sort(rows[np.isnan(self._finer[rows])])):
            self._finer[new] = self._key(*self._measure(new, Detail.CODES))
        return self._finer

    def _score(self, rows: Ints) -> None:
        if len(new := np.sort(rows[np.isnan(self.log_odds[rows])])):
            self.log_odds[new], distances = self._measure(new, Detail.FEATURES)
            if self.distances is not None:
                self.distances[new] = distances

    def _measure(self, rows: Ints | int, detail: Detail) -> tuple[Floats, Floats | None]:
        """The log-odds and the distances of rising rows, or of so many of the first."""
        source, likeness = self._source, self._likeness

        def of(part: slice) -> tuple[Floats, Floats]:
            own = part if isinstance(rows, int) else rows[part]
            evidence, count = Evidence(source, own, detail), part.stop - part.start
            log_odds = (
                evidence.log_odds() if source.query.circuit.variables else np.full(count, np.inf)
            )
            return log_odds, likeness.distances(own, evidence.images) if likeness else np.zeros(0)

        count, size = rows if isinstance(rows, int) else len(rows), self._chunk_size(detail)
        if detail is Detail.FEATURES and not isinstance(rows, int):
            size = min(size, _SCATTERED_CHUNK, max(_LEAST_CHUNK, -(-count // numerical_threads())))
        log_odds, distances = map(np.concatenate, zip(*map_rows(of, 0, count, size), strict=True))
        return log_odds, distances if likeness else None

    def _chunk_size(self, detail: Detail) -> int:
        source, query = self._source, self._source.query
        numbers = sum(each.stored.matrix.width for each in source.scores.values())
        numbers += 2 * len(query.circuit)
        if not (query.reads_images or self._likeness):
            return max(_MOST_ROWS[Detail.FEATURES], _NUMBERS_AT_ONCE // numbers)
        located = sum(len(each.biases) for each in query.locators.values()) if query.binds else 0
        numbers += query.regions * (located + len(query.phrases))
        return min(max(_LEAST_CHUNK, 2 * _NUMBERS_AT_ONCE // numbers), _MOST_ROWS[detail])


def best_first(key: Floats, rows: Ints, top: int) -> Ints:
    """Sort the `top` rows by falling key. Among ties the earlier row wins, whatever `top` is."""
    if top < len(rows):
        scores = key[rows]
        cut = np.partition(scores, -top)[-top]
        rows = np.concatenate([rows[scores > cut], rows[scores == cut]])[:top]
    return rows[np.argsort(-key[rows], kind="stable")]
