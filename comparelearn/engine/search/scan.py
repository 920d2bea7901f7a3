"""Compute a query's log-odds over the index: for every image, or coarse to fine for the best few.

The coarse scan estimates every image's from its compact codes. The images with the best estimates
are then scored exactly, twice as many in each round, until going deeper stops finding better ones.
"""

import numpy as np

from comparelearn.arrays import Bools, Floats, Ints
from comparelearn.engine.search.evidence import Evidence, EvidenceSource
from comparelearn.utils.parallel import map_rows

_NUMBERS_AT_ONCE = 1_000_000
"""The size of a chunk's tables. With smaller ones, the threads mostly wait for each other."""
_LEAST_CHUNK, _MOST_WITH_FEATURES, _MOST_WITH_CODES, _SCATTERED_CHUNK = 64, 1024, 8192, 256
_LEAST_TOP, _CANDIDATES_A_HIT = 32, 20
_SETTLED = 0.02
"""The search ends once the later half of the candidates holds at most this share of the best."""
_SCATTERED_COST = 32
"""A row that is read alone takes as long as this many in a run."""


def exact_log_odds(source: EvidenceSource, count: int) -> Floats:
    """-> (count,)"""
    return _of_run(source, 0, count)


def best_log_odds(source: EvidenceSource, among: Bools, top: int) -> Floats:
    """-> (rows,): exact for nearly all of the `top` best rows `among` them, and NaN for most.

    Where that would save no time, it is exact for all.
    """
    top, allowed, count = max(top, _LEAST_TOP), np.flatnonzero(among), len(among)
    depth, deepest = _CANDIDATES_A_HIT * top, source.coded_rows // _SCATTERED_COST
    if min(depth, len(allowed)) > deepest or not len(allowed):
        return exact_log_odds(source, count)
    log_odds = np.full(count, np.nan)
    if len(allowed) <= min(2 * depth, deepest):
        log_odds[allowed] = _of_scattered(source, allowed)
        return log_odds
    coarse = _of_run(source, 0, source.coded_rows, estimated=True)
    estimates = np.concatenate([coarse, _of_run(source, source.coded_rows, count)])
    candidates, done = best_first(estimates, allowed, deepest), 0
    while depth <= deepest:
        new = np.sort(candidates[done:depth])
        log_odds[new] = _of_scattered(source, new)
        places = np.argsort(-log_odds[candidates[:depth]], kind="stable")[:top]
        if depth >= len(allowed) or np.mean(places >= depth // 2) <= _SETTLED:
            return log_odds
        done, depth = depth, 2 * depth
    return exact_log_odds(source, count)


def best_first(key: Floats, rows: Ints, top: int) -> Ints:
    """Sort the `top` rows by falling key. Among ties the earlier row wins, whatever `top` is."""
    if top < len(rows):
        scores = key[rows]
        cut = np.partition(scores, -top)[-top]
        rows = np.concatenate([rows[scores > cut], rows[scores == cut]])[:top]
    return rows[np.argsort(-key[rows], kind="stable")]


def _of_run(source: EvidenceSource, start: int, end: int, estimated: bool = False) -> Floats:
    def of(rows: slice) -> Floats:
        return source.query.circuit.log_odds(Evidence(source, rows, estimated))

    size = _chunk_size(source, _MOST_WITH_CODES if estimated else _MOST_WITH_FEATURES)
    return np.concatenate([np.zeros(0), *map_rows(of, start, end, size)])


def _of_scattered(source: EvidenceSource, rows: Ints) -> Floats:
    def of(part: slice) -> Floats:
        return source.query.circuit.log_odds(Evidence(source, rows[part]))

    return np.concatenate([*map_rows(of, 0, len(rows), _chunk_size(source, _SCATTERED_CHUNK))])


def _chunk_size(source: EvidenceSource, most_with_images: int) -> int:
    query = source.query
    numbers = sum(each.stored.matrix.width for each in source.scores.values()) + 2 * len(
        query.circuit
    )
    if not query.reads_images:
        return max(_MOST_WITH_FEATURES, _NUMBERS_AT_ONCE // numbers)
    located = sum(len(each.biases) for each in query.locators.values()) if query.binds else 0
    numbers += query.regions * (located + len(query.phrases))
    return min(max(_LEAST_CHUNK, 2 * _NUMBERS_AT_ONCE // numbers), most_with_images)
