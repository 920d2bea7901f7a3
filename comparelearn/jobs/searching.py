"""Rank the index by a query. Taught words need only their stored probabilities."""

from pathlib import Path

import numpy as np

from comparelearn.arrays import FINAL, Floats, Ints, sigmoid, unit_rows
from comparelearn.errors import ComparelearnError
from comparelearn.jobs.binding import Binding
from comparelearn.jobs.likeness import Like, distances
from comparelearn.logic import And, Circuit, Concept, Phrase, parse, terms
from comparelearn.logic.phrases import PROMPT, phrase_log_odds
from comparelearn.logic.probability import Variable
from comparelearn.results import Hit
from comparelearn.store import Snapshot

_NUMBERS_AT_ONCE = 2_000_000
_ALWAYS = And(())


def search(
    binding: Binding, query: str, top: int, threshold: float, like: Like | None = None
) -> list[Hit]:
    if top < 0:
        raise ComparelearnError(f"--top must be 0 (all) or more, not {top}.")
    if not 0 <= threshold <= 1:
        raise ComparelearnError(f"--threshold must be from 0 to 1, not {threshold}.")
    return binding.store.read(
        lambda snapshot: _Search(binding, snapshot, query, like).hits(top, threshold)
    )


class _Search:
    def __init__(self, binding: Binding, snapshot: Snapshot, query: str, like: Like | None) -> None:
        self._images = snapshot.images
        self._attributes = snapshot.concepts.attributes()
        self._vocabulary = snapshot.concepts.vocabulary()
        formula = _ALWAYS if like and not query.strip() else parse(query, self._vocabulary)
        self._circuit = Circuit(formula, self._vocabulary)
        self._terms = terms(formula)
        self._searchable = snapshot.images.searchable()
        if not self._searchable.any():
            raise ComparelearnError(
                f"No image is indexed in {binding.store.folder}. "
                "Run `comparelearn index FOLDER` first, or choose another --workspace."
            )
        self._like = like
        self._distances = distances(snapshot, like) if like else None
        self._phrases = [term for term in self._terms if isinstance(term, Phrase)]
        prompts = [PROMPT.format(phrase.text) for phrase in self._phrases]
        self._texts = unit_rows(binding.encode_texts(prompts)) if prompts else np.zeros((0, 0))
        columns = sum(len(attribute.words) for attribute in self._attributes.values())
        self._chunk = 1 + _NUMBERS_AT_ONCE // (columns + 2 * len(self._circuit) + self._texts.size)

    def hits(self, top: int, threshold: float) -> list[Hit]:
        count = len(self._searchable)
        chunks = (slice(n, min(count, n + self._chunk)) for n in range(0, count, self._chunk))
        log_odds = np.full(count, np.inf)
        for chunk in chunks if self._terms else []:
            log_odds[chunk] = self._circuit.log_odds(self._outcomes(chunk))
        with np.errstate(divide="ignore"):
            least = np.log(threshold) - np.log1p(-threshold)
        passing = np.flatnonzero(self._searchable & (log_odds >= least))
        if self._distances is None:
            rows = _best_first(log_odds, passing, top)
        else:
            # Among the images that match, only nearness counts. One more, as the image may be one.
            rows = _best_first(np.minimum(log_odds, 0) - self._distances, passing, top and top + 1)
        hits = [
            self._hit(path, row, chance, term_chances)
            for part in np.array_split(rows, 1 + len(rows) // self._chunk)
            for row, chance, term_chances in zip(
                part.tolist(), sigmoid(log_odds[part]).tolist(), self._explain(part), strict=True
            )
            for path in self._images.paths_of(row)
            if not (self._like and path == self._like.path)
        ]
        return hits[: top or None]

    def _hit(self, path: str, row: int, chance: float, term_chances: dict[str, float]) -> Hit:
        distance = None if self._distances is None else float(self._distances[row])
        return Hit(Path(path), chance, dict(term_chances), [*map(str, self._phrases)], distance)

    def _outcomes(self, rows: Ints | slice) -> dict[Variable, Floats]:
        outcomes: dict[Variable, Floats] = {
            name: self._attributes[name].scores.read(rows)
            for name in self._circuit.variables
            if isinstance(name, str)
        }
        if self._phrases:
            cosines = unit_rows(self._images.features(rows, [FINAL])[FINAL]) @ self._texts.T
            for phrase, odds in zip(self._phrases, phrase_log_odds(cosines).T, strict=True):
                outcomes[phrase] = sigmoid(np.outer(odds, [1.0, -1.0]))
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


def _best_first(log_odds: Floats, rows: Ints, top: int) -> Ints:
    """Only the top rows are sorted. Among ties the earlier row wins, whatever `top` is."""
    if 0 < top < len(rows):
        scores = log_odds[rows]
        cut = np.partition(scores, -top)[-top]
        rows = np.concatenate([rows[scores > cut], rows[scores == cut]])[:top]
    return rows[np.argsort(-log_odds[rows], kind="stable")]
