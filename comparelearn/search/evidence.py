"""Read what a query's variables are worth for some rows: stored probabilities, text, regions."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comparelearn import locators
from comparelearn.arrays import (
    BOXES,
    FINAL,
    REGIONS,
    Features,
    Floats,
    Ints,
    region_scores,
    sigmoid,
)
from comparelearn.context import Context
from comparelearn.logic import Phrase
from comparelearn.logic.phrases import free_text_log_odds
from comparelearn.logic.variables import InRegion, Subject, Throughout, Variable
from comparelearn.search.query import Query
from comparelearn.store import Snapshot


class EvidenceSource:
    """The matrices and directions of a query. It holds no connection, so any thread may read."""

    def __init__(self, context: Context, snapshot: Snapshot, query: Query) -> None:
        self.query = query
        taught, matrices = snapshot.concepts.attributes(), snapshot.images.matrices()
        self.scores = {name: taught[name].scores for name in query.attributes}
        self.layers = {
            n: matrices[n] for n in ([FINAL, REGIONS, BOXES] if query.regions else [FINAL])
        }
        texts = [phrase.text for phrase in query.phrases]
        self.directions = context.text_directions(texts) if texts else np.zeros((0, 0))


class Evidence(dict[Variable, Floats]):
    """Variable -> its table for some rows. Each is read or computed when it is first asked for."""

    def __init__(self, source: EvidenceSource, rows: Ints | slice) -> None:
        self._source, self._rows, self._query = source, rows, source.query
        self._located: dict[Subject, locators.Located] = {}

    def __missing__(self, variable: Variable) -> Floats:
        if isinstance(variable, Throughout):
            return self.located(variable.subject).throughout
        if isinstance(variable, InRegion):
            return self.located(variable.subject).in_region
        if isinstance(variable, Phrase):
            log_odds = self._phrase_log_odds[:, self._query.phrases.index(variable)]
            self[variable] = sigmoid(np.outer(log_odds, [1.0, -1.0]))
        else:
            self[variable] = self._source.scores[variable].read(self._rows)
        return self[variable]

    def located(self, subject: Subject) -> locators.Located:
        if subject not in self._located:
            if isinstance(subject, Phrase):
                cosines = self._phrase_cosines[..., self._query.phrases.index(subject)]
                found = locators.locate_phrase(self[subject], cosines)
            elif locator := self._query.locators.get(subject):
                found = locator.locate(self[subject], self._features)
            else:
                found = locators.everywhere(self[subject], self._query.regions)
            self._located[subject] = found
        return self._located[subject]

    def region_boxes(self) -> NDArray[Any]:
        return self._source.layers[BOXES].read(self._rows)

    @functools.cached_property
    def _features(self) -> Features:
        return {n: each.read(self._rows) for n, each in self._source.layers.items() if n != BOXES}

    @functools.cached_property
    def _phrase_log_odds(self) -> Floats:
        return free_text_log_odds(self._features, self._source.directions)

    @functools.cached_property
    def _phrase_cosines(self) -> Floats:
        return region_scores(self._features[REGIONS], self._source.directions.T)
