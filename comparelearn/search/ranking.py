"""Order the index by a query. Taught words need only their stored probabilities."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from comparelearn.arguments import argument, method
from comparelearn.arrays import Floats, Ints, sigmoid
from comparelearn.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.logic import And, Circuit, Concept, Phrase, parse, terms
from comparelearn.logic.probability import Variable
from comparelearn.parallel import map_rows
from comparelearn.search.free_text import FreeText
from comparelearn.search.similar import Reference, distances
from comparelearn.store import Snapshot

_NUMBERS_AT_ONCE = 500_000
"""The size of a chunk, which should fit in a core's cache."""
_LEAST_CHUNK = 1024
_ALWAYS = And(())


class Entry(NamedTuple):
    """One ranked image, with all its files."""

    row: int
    paths: list[str]
    probability: float
    terms: dict[str, float]
    distance: float | None


class Ranking:
    """The indexed images whose probability reaches a threshold, best first.

    With an empty query and no `like`, that is every image, in the order of indexing.
    It holds no connection, so it may be kept for as long as the workspace does not change.
    """

    def __init__(
        self,
        context: Context,
        snapshot: Snapshot,
        query: str,
        threshold: float,
        like: Reference | None = None,
    ) -> None:
        if not 0 <= threshold <= 1:
            raise ComparelearnError(
                f"{argument('threshold')} must be from 0 to 1, not {threshold}."
            )
        self._vocabulary = snapshot.concepts.vocabulary()
        formula = parse(query, self._vocabulary) if query.strip() else _ALWAYS
        self._circuit = Circuit(formula, self._vocabulary)
        self._terms = terms(formula)
        searchable = snapshot.images.searchable()
        if not searchable.any():
            raise ComparelearnError(
                f"No image is indexed in {context.store.folder}. "
                f"Run `{method('index', 'FOLDER')}` first, "
                f"or choose another workspace with {argument('folder')}."
            )
        self._like = like
        if like and not like.other_files(like.row, snapshot.images.paths_of(like.row)):
            searchable[like.row] = False
        self._scores = {
            name: attribute.scores
            for name, attribute in snapshot.concepts.attributes().items()
            if name in self._circuit.variables
        }
        self._distances = distances(snapshot, like) if like else None
        self.phrases = [term for term in self._terms if isinstance(term, Phrase)]
        self._free_text = FreeText(context, snapshot, self.phrases) if self.phrases else None
        numbers = sum(each.width for each in self._scores.values()) + 2 * len(self._circuit)
        self._chunk = (
            _LEAST_CHUNK if self.phrases else max(_LEAST_CHUNK, _NUMBERS_AT_ONCE // numbers)
        )
        self._log_odds = self._all_log_odds(len(searchable))
        with np.errstate(divide="ignore"):
            least = np.log(threshold) - np.log1p(-threshold)
        self._passing = np.flatnonzero(searchable & (self._log_odds >= least))
        self._sorted: Ints = self._passing[:0]

    def __len__(self) -> int:
        return len(self._passing)

    def rows(self, offset: int = 0, limit: int | None = None) -> Ints:
        """A slice of the ranked rows. Only as many are sorted as have been asked for."""
        end, known = min(len(self), len(self) if limit is None else offset + limit), self._sorted
        if end > len(known):
            key = self._log_odds
            if self._distances is not None:  # Among the images that match, only distance counts.
                key = np.minimum(key, 0) - self._distances
            known = self._sorted = _best_first(key, self._passing, max(end, 2 * len(known)))
        return known[offset:end]

    def entries(
        self, snapshot: Snapshot, offset: int = 0, limit: int | None = None
    ) -> Iterator[Entry]:
        ranked = self.rows(offset, limit)
        for start in range(0, len(ranked), self._chunk):
            rows = ranked[start : start + self._chunk]
            paths = snapshot.images.paths_with(rows.tolist())
            probabilities = sigmoid(self._log_odds[rows]).tolist()
            for row, p, each in zip(rows.tolist(), probabilities, self._explain(rows), strict=True):
                distance = None if self._distances is None else float(self._distances[row])
                files = paths.get(row, [])
                if self._like:
                    files = self._like.other_files(row, files)
                yield Entry(row, files, p, each, distance)

    def _all_log_odds(self, count: int) -> Floats:
        if not self._terms:
            return np.full(count, np.inf)
        chunks = map_rows(
            lambda rows: self._circuit.log_odds(self._outcomes(rows)), 0, count, self._chunk
        )
        return np.concatenate(list(chunks))

    def _outcomes(self, rows: Ints | slice) -> dict[Variable, Floats]:
        outcomes: dict[Variable, Floats] = {n: each.read(rows) for n, each in self._scores.items()}
        if self._free_text:
            for phrase, column in zip(self.phrases, self._free_text.log_odds(rows).T, strict=True):
                outcomes[phrase] = sigmoid(np.outer(column, [1.0, -1.0]))
        return outcomes

    def _explain(self, rows: Ints) -> list[dict[str, float]]:
        """Each term's probability for each row."""
        outcomes = self._outcomes(rows)
        columns = {}
        for term in self._terms:
            if isinstance(term, Concept):
                value = self._vocabulary.attributes[term.attribute].index(term)
                columns[self._vocabulary.name(term)] = outcomes[term.attribute][:, value].tolist()
            else:
                columns[str(term)] = outcomes[term][:, 0].tolist()
        return [{name: each[n] for name, each in columns.items()} for n in range(len(rows))]


def _best_first(key: Floats, rows: Ints, top: int) -> Ints:
    """Sort the `top` rows by falling key. Among ties the earlier row wins, whatever `top` is."""
    if top < len(rows):
        scores = key[rows]
        cut = np.partition(scores, -top)[-top]
        rows = np.concatenate([rows[scores > cut], rows[scores == cut]])[:top]
    return rows[np.argsort(-key[rows], kind="stable")]
