"""Explain hits: the probability of each term of the query, and where the match is."""

from collections.abc import Iterator

import numpy as np

from comparelearn.arrays import Floats, Ints, sigmoid
from comparelearn.engine.search.evidence import Evidence, EvidenceSource
from comparelearn.engine.search.query import Query
from comparelearn.logic import Circuit, Concept, Formula, Something, terms
from comparelearn.logic.formula import Term, parts
from comparelearn.logic.grammar import spell
from comparelearn.logic.variables import subject_of, values_of
from comparelearn.utils.boxes import Box
from comparelearn.utils.parallel import map_rows

_SAME_OBJECT = 0.3
"""A region that touches the best one, and scores within this of it, is part of the same box."""
_WEIGHT_OF_LOG_PROBABILITY = 0.1
_LEAST_LOG_ODDS = -1000.0
_ROWS_AT_ONCE = 1024


class Explainer:
    def __init__(self, query: Query) -> None:
        self._query = query
        outer = dict.fromkeys(part for part, _ in parts(query.formula))
        things = [p for p in outer if isinstance(p, Something) and p != query.formula]
        shown: dict[str, Formula] = {self._name(thing): thing for thing in things}
        shown |= {self._name(t): t if t in outer else Something(t) for t in terms(query.formula)}
        self._shown = {name: self._circuit(formula) for name, formula in shown.items()}
        self._sought = [
            (self._circuit(part), part.operand if isinstance(part, Something) else part)
            for part, is_wanted in parts(query.formula)
            if is_wanted and any(map(self._can_locate, terms(part)))
        ]

    @property
    def term_names(self) -> list[str]:
        return [*self._shown]

    def explain(
        self, source: EvidenceSource, rows: Ints, boxed: Ints
    ) -> Iterator[tuple[dict[str, float], Box | None]]:
        """For each row, its terms' probabilities and the box of the same place in `boxed`.

        They are computed in the order on disk. In that of a ranking, a block would be read again
        for each of its rows, and so more often in a larger index.
        """
        order, split = np.argsort(rows), len(self._shown)

        def figures(part: slice) -> Floats:
            own, others = rows[order[part]], boxed[order[part]]
            evidence = Evidence(source, own)
            columns = [sigmoid(each.log_odds(evidence)) for each in self._shown.values()]
            if self._sought:
                is_same = np.array_equal(own, others)
                columns += [*self._boxes(evidence if is_same else Evidence(source, others)).T]
            return np.reshape(columns, (len(columns), len(own))).T

        table = np.vstack([*map_rows(figures, 0, len(rows), _ROWS_AT_ONCE)])
        for place in np.argsort(order):
            numbers = table[place].tolist()
            yield dict(zip(self._shown, numbers, strict=False)), tuple(numbers[split:]) or None

    def _boxes(self, evidence: Evidence) -> Floats:
        """(images, 4): the place of the likeliest thing that the query asks for."""
        likeliest = np.argmax([circuit.log_odds(evidence) for circuit, _ in self._sought], axis=0)
        fits = np.array([self._fit(formula, evidence) for _, formula in self._sought])
        return _around_best(evidence.region_boxes(), fits[likeliest, np.arange(len(likeliest))])

    def _fit(self, formula: Formula, evidence: Evidence) -> Floats:
        """(images, regions): how well each region shows the formula, in a locator's scores."""
        vocabulary = self._query.named
        circuit = Circuit(formula, vocabulary)
        tables = {subject_of(t): evidence.located(subject_of(t)).in_region for t in terms(formula)}
        log_odds = circuit.log_odds({n: t.reshape(-1, t.shape[2]) for n, t in tables.items()})
        log_probability = -np.logaddexp(0, -np.maximum(log_odds, _LEAST_LOG_ODDS))
        wanted = [t for part, is_wanted in parts(formula) if is_wanted for t in terms(part)]
        fit = _WEIGHT_OF_LOG_PROBABILITY * log_probability.reshape(-1, self._query.regions)
        # Probabilities tie at 1 all over an object, and the scores still find its middle.
        for term in wanted:
            value = values_of(subject_of(term), vocabulary).index(term)
            fit += evidence.located(subject_of(term)).scores[..., value] / len(wanted)
        return np.asarray(fit)

    def _can_locate(self, term: Term) -> bool:
        is_known = not isinstance(term, Concept) or term.attribute in self._query.locators
        return is_known and self._query.with_boxes

    def _circuit(self, formula: Formula) -> Circuit:
        return Circuit(formula, self._query.named, self._query.regions)

    def _name(self, part: Term | Something) -> str:
        if isinstance(part, Something):
            return spell(part, self._query.vocabulary)
        return self._query.vocabulary.name(part) if isinstance(part, Concept) else str(part)


def _around_best(boxes: Ints, fits: Floats) -> Floats:
    """(images, regions, 4) in 255ths -> (images, 4) as fractions."""
    starts, ends = np.split(boxes.astype(int), 2, axis=2)
    best = np.arange(len(fits)), fits.argmax(axis=1), np.newaxis
    touches = ((starts <= ends[best]) & (ends >= starts[best])).all(axis=2)
    joined = (touches & (fits >= fits[best] - _SAME_OBJECT))[..., np.newaxis]
    corners = [np.where(joined, starts, 255).min(axis=1), np.where(joined, ends, 0).max(axis=1)]
    return np.asarray(np.round(np.hstack(corners) / 255, 3))
