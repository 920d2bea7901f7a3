"""Read what a query's variables are worth for some rows: stored probabilities, text, regions."""

import enum
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from comparelearn.arrays import BOXES, FINAL, REGIONS, Floats, Ints, narrowed, yes_or_no
from comparelearn.engine.context import Context
from comparelearn.engine.search.labelled import LabelledScores
from comparelearn.engine.search.query import Query
from comparelearn.engine.search.taught_parts import log_odds_against_others, log_odds_on_noun
from comparelearn.logic import Concept, Phrase
from comparelearn.logic.variables import InRegion, Subject, Throughout, Variable
from comparelearn.scoring import locators
from comparelearn.scoring.codebooks import Codebook
from comparelearn.scoring.projections import Estimated, Exact, Projections, WholeOnly
from comparelearn.scoring.text.phrases import SAMPLE_SIZE, EstimatedPhrase, ScoredPhrase, of_all
from comparelearn.store import Snapshot

_Value = TypeVar("_Value")
_HINT = 0.5
_LIKELIEST = 32


class _kept(Generic[_Value]):
    """As `cached_property`, which in Python 3.11 lets only one thread compute at a time."""

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute = compute

    def __get__(self, owner: object, _: type) -> _Value:
        vars(owner)[self._compute.__name__] = value = self._compute(owner)
        return value


class Detail(enum.Enum):
    """What an image is judged by. Each is about ten times as much work as the one before."""

    WHOLE_CODE = enum.auto()
    CODES = enum.auto()
    FEATURES = enum.auto()


class _Layers(dict[str, Any]):
    """Layer -> its values for some rows. Each is read when it is first asked for."""

    def __init__(self, read: Callable[[str], Any], layers: Collection[str]) -> None:
        self._read, self._layers = read, layers

    def __missing__(self, layer: str) -> Any:
        self[layer] = self._read(layer)
        return self[layer]

    def __contains__(self, layer: object) -> bool:
        return layer in self._layers


class EvidenceSource:
    """The matrices and directions of a query. It holds no connection, so any thread may read.

    Attributes:
        coded_rows: How many of the first rows can be estimated. Without `estimates`, none.
    """

    def __init__(
        self, context: Context, snapshot: Snapshot, query: Query, estimates: bool = False
    ) -> None:
        self.query = query
        taught, matrices = snapshot.concepts.attributes(), snapshot.images.matrices()
        self.columns = {
            name: [taught[name].words.index(concept.word) for concept in concepts]
            for name, concepts in query.named.attributes.items()
        }
        self.scores = {
            n: LabelledScores(snapshot, taught[n], own) for n, own in self.columns.items()
        }
        self._of_parts = {
            each: (LabelledScores(snapshot, own, range(len(own.words))), own.words.index(each.word))
            for parts in query.parts.values()
            for each in parts.concepts
            for own in [taught[each.attribute]]
        }
        self._layers = {n: matrices[n] for n in ([FINAL, REGIONS] if query.regions else [FINAL])}
        self.boxes = matrices.get(BOXES)
        codes = {n: snapshot.codes.of(each) for n, each in self._layers.items() if estimates}
        self._codes = {layer: each for layer, each in codes.items() if each}
        self.coded_rows = min((each.rows if each else 0 for each in codes.values()), default=0)
        self.phrases: dict[Phrase, ScoredPhrase] = {}
        self.estimates: dict[Phrase, EstimatedPhrase] = {}
        if query.phrases:
            rows = np.sort(snapshot.images.sample(SAMPLE_SIZE))
            with ThreadPoolExecutor(1) as pool:  # The text tower loads meanwhile, on one core.
                reads = {n: pool.submit(matrix.read, rows) for n, matrix in self._layers.items()}
                sample, reader = _Layers(lambda n: reads[n].result(), reads), context.text_reader()
                self.phrases = {p: reader.phrase(p.text, sample) for p in query.phrases}
            if self.coded_rows:
                of_sample = Evidence(self, rows)
                of_sample.images = Exact(sample)
                likeliest = np.argsort(-of_sample.log_odds())[:_LIKELIEST]
                self.estimates = {p: each.estimate(likeliest) for p, each in self.phrases.items()}

    def hold_files(self) -> None:
        for scores in [*self.scores.values(), *(each for each, _ in self._of_parts.values())]:
            scores.stored = replace(scores.stored, matrix=scores.stored.matrix.held())

    def of_part(self, concept: Concept, rows: Ints | slice) -> tuple[Floats, int]:
        """For a concept in a phrase: the table of all its attribute's values, and its column."""
        scores, column = self._of_parts[concept]
        return scores.read(rows), column

    def images(self, rows: Ints | slice, detail: Detail) -> Projections:
        if detail is Detail.FEATURES:
            return Exact(_Layers(lambda layer: self._layers[layer].read(rows), self._layers))
        codes = _Layers(lambda layer: self._codes[layer].matrix.read(rows), self._codes)
        estimated = Estimated(codes, {n: Codebook(e.codebook) for n, e in self._codes.items()})
        return estimated if detail is Detail.CODES else WholeOnly(estimated)


class Evidence(dict[Variable, Floats]):
    """Variable -> its table for some rows. Each is read or computed when it is first asked for.

    An attribute's table has only the values that the query names. The others count as none.
    """

    def __init__(
        self, source: EvidenceSource, rows: Ints | slice, detail: Detail = Detail.FEATURES
    ) -> None:
        self._source, self._rows, self._query, self._detail = source, rows, source.query, detail
        self._located: dict[Subject, locators.Located] = {}

    def __missing__(self, variable: Variable) -> Floats:
        if isinstance(variable, Throughout):
            return self.located(variable.subject).throughout
        if isinstance(variable, InRegion):
            return self.located(variable.subject).in_region
        source = self._source
        if isinstance(variable, Phrase):
            self[variable] = yes_or_no(of_all(self._factors(variable)).astype(np.float64))
        else:
            self[variable] = source.scores[variable].read(self._rows)
        return self[variable]

    def log_odds(self) -> Floats:
        """Of matching the query."""
        if self._detail is not Detail.WHOLE_CODE:
            return self._query.circuit.log_odds(self)
        circuit, bound = self._query.circuit_without_regions, self._query.bound
        # A region may show what the whole image does not, so that only gives a hint.
        tables = {v: self[v] ** _HINT if v in bound else self[v] for v in circuit.variables}
        return circuit.log_odds({v: t / t.sum(axis=1, keepdims=True) for v, t in tables.items()})

    def located(self, subject: Subject) -> locators.Located:
        if subject not in self._located:
            if isinstance(subject, Phrase):
                cosines = self._source.phrases[subject].places(self.images)
                found = locators.locate_phrase(self[subject], cosines)
            elif locator := self._query.locators.get(subject):
                found = locator.locate(self[subject], self.images, self._source.columns[subject])
            else:
                found = locators.everywhere(self[subject], self._query.regions)
            self._located[subject] = found
        return self._located[subject]

    def region_boxes(self) -> NDArray[Any]:
        assert self._source.boxes is not None
        return self._source.boxes.read(self._rows)

    def _factors(self, phrase: Phrase) -> list[Floats]:
        scored, images = self._source.phrases[phrase], self.images
        scorer = scored if self._detail is Detail.FEATURES else self._source.estimates[phrase]
        if not (parts := self._query.parts.get(phrase)):
            return scorer.factors(images)
        factors = scorer.factors(images, start=int(parts.noun is not None))
        if parts.noun:
            table, column = self._source.of_part(parts.noun, self._rows)
            yes, no = narrowed(table, [column]).T + 1e-30
            factors.insert(0, np.log(yes) - np.log(no))
        for place, value in parts.values.items():
            if (locator := self._query.locators.get(value.attribute)) and locator.skill:
                table, column = self._source.of_part(value, self._rows)
                if self._detail is Detail.WHOLE_CODE:
                    found = log_odds_against_others(table, column)
                else:
                    located = locator.locate(table, images, range(table.shape[1] - 1))
                    found = log_odds_on_noun(located, column, scored.noun_cosines(images))
                factors[place] = factors[place] + locator.skill**2 * found
        return factors

    @_kept
    def images(self) -> Projections:
        return self._source.images(self._rows, self._detail)
