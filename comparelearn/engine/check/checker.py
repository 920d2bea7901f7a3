"""Check a query: ask about a sample of the searched images, and report the figures."""

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from comparelearn.arrays import Ints
from comparelearn.engine.check.own_labels import own_labels
from comparelearn.engine.check.survey import Figures, Survey
from comparelearn.engine.results.checking import Check, ProposedThreshold
from comparelearn.engine.results.searching import Hit
from comparelearn.engine.search.image_ids import digest_of
from comparelearn.engine.search.matches import Matches, Search
from comparelearn.engine.search.searcher import Searcher
from comparelearn.errors import ComparelearnError, UnknownImageError
from comparelearn.logic import UNKNOWN, Concept
from comparelearn.store import Snapshot

if TYPE_CHECKING:
    from comparelearn.inputs.tables.table import Table

Answers: TypeAlias = Mapping[Any, bool | None]
"""An image's id or path -> whether it matches, or None if it is skipped."""
_Questions: TypeAlias = tuple[int, dict[str, Hit]]

_WIDEST_PRECISION, _WIDEST_RECALL = 0.2, 0.3
_MOST_SKIPPED = 0.1


class _Sample(NamedTuple):
    """Its images are places in `rows`, the whole ranking."""

    matches: Matches
    survey: Survey
    rows: Ints
    places: Ints
    answers: dict[int, bool | None]
    """Row -> its answer, for the sample's images that have one, and for those that were skipped."""
    skipped: int
    is_last: bool
    """Whether no further image could be asked about."""
    notes: list[str]


@dataclass(frozen=True)
class Checker:
    """It keeps nothing between calls: the search, the seed and the answers decide the sample."""

    searcher: Searcher
    search: Search
    count: int
    seed: int
    table: "Table | None" = None
    columns: Sequence[str] | None = None

    def concept(self, snapshot: Snapshot) -> Concept | None:
        """The taught concept, if the query is that alone."""
        formula = self._matches(snapshot).query.formula
        return formula if isinstance(formula, Concept) else None

    def asking(
        self,
        read: Callable[[Callable[[Snapshot], _Questions]], _Questions],
        ask: Callable[[Hit], object],
        answers: Answers,
    ) -> Answers:
        """Add answers until the sample has enough, or `ask` raises StopIteration."""
        answers, spare = dict(answers), 0
        with contextlib.suppress(StopIteration):
            while True:
                lacking, hits = read(functools.partial(self._questions, answers, spare))
                if not (lacking and hits):
                    break
                for image, hit in hits.items():
                    answers[image] = holds = _checked(ask(hit))
                    spare, lacking = spare + (holds is None), lacking - (holds is not None)
                    if not lacking:
                        break
        return answers

    def result(self, snapshot: Snapshot, answers: Answers, target: float | None) -> Check:
        matches, survey, rows, places, given, skipped, is_last, notes = self._sample(
            snapshot, answers
        )
        drawn = rows[places].tolist()
        is_answered = np.array([given.get(row) is not None for row in drawn], bool)
        true = np.array([bool(given.get(row)) for row in drawn], bool)[is_answered]
        figures, proposal = survey.figures(places[is_answered], true, self.seed, target)
        proposed = None
        if proposal:
            threshold, there = proposal
            proposed = ProposedThreshold(threshold, there.hits, there.precision, there.recall)
        elif target is not None:
            notes.append(f"No threshold is sure to reach a precision of {target:g}.")
        if skipped > _MOST_SKIPPED * (sampled := skipped + len(drawn)):
            notes.append(
                f"{skipped:,} of the {sampled:,} sampled images have no answer. The figures "
                "hold only if those are like the others."
            )
        concept, files = self.concept(snapshot), snapshot.images.paths_with([*given])
        unanswered = matches.of_rows(snapshot, [row for row in drawn if row not in given])
        is_open = len(true) < len(drawn) or not is_last
        return Check(
            query=matches.query.interpretation.reading,
            word=matches.query.vocabulary.name(concept) if concept else None,
            images=len(rows),
            **figures._asdict(),
            answered=len(true),
            answers={files[row][0]: holds for row, holds in given.items()},
            unanswered=[each.as_ranked_image() for each in unanswered],
            needs_more=is_open and (_is_vague(figures) or (target is not None and not proposed)),
            proposed=proposed,
            notes=notes,
        )

    def _questions(self, answers: Answers, spare: int, snapshot: Snapshot) -> _Questions:
        """How many answers are lacking, and id -> hit for the next images, with some to spare."""
        sample = replace(self, count=self.count + spare)._sample(snapshot, answers)
        rows = sample.rows[sample.places].tolist()
        lacking = sum(row not in sample.answers for row in rows[: self.count])
        found = sample.matches.of_rows(snapshot, [r for r in rows if r not in sample.answers])
        return lacking, {m.digest.hex(): sample.matches.hits_of(snapshot, m)[0] for m in found}

    def _matches(self, snapshot: Snapshot) -> Matches:
        return self.searcher.cached_matches(snapshot, self.search._replace(threshold=0))

    def _sample(self, snapshot: Snapshot, answers: Answers) -> _Sample:
        matches, stored = self._matches(snapshot), len(snapshot.images)
        if not len(rows := matches.rows(snapshot)):
            raise ComparelearnError("No indexed image passes the filters.")
        waits = np.random.default_rng(self.seed).standard_exponential(stored)[rows]
        labels = own_labels(snapshot, self.concept(snapshot))[rows]
        survey = Survey(matches.log_odds(rows), self.search.threshold, waits, labels)
        given, notes = _by_row(snapshot, answers), list[str]()
        skipped = np.full(stored, self.table is not None)
        if self.table is not None:
            from comparelearn.engine.check.from_labels import answers_in  # Slow to import.

            query = self.search.query, matches.query.formula
            in_table, notes = answers_in(snapshot, self.table, self.columns, *query)
            given = in_table | given
        skipped[[*given]] = [each is None for each in given.values()]
        askable = survey.sample(self.count + 1, skipped[rows])
        if self.table is not None and not len(askable) and (labels == UNKNOWN).any():
            raise ComparelearnError(
                f"{self.table.source} answers the query for none of the searched images, other "
                "than its own examples. Fill in its cells, and index its images."
            )
        places, is_last = askable[: self.count], len(askable) <= self.count
        is_skipped = skipped[rows] & (labels == UNKNOWN)
        passed = int(is_skipped.sum()) if is_last else survey.passed_over(places, is_skipped)
        own = {row: given[row] for row in rows[places].tolist() if row in given}
        own |= dict.fromkeys(rows[np.isin(rows, [r for r in given if given[r] is None])].tolist())
        return _Sample(matches, survey, rows, places, own, passed, is_last, notes)


def _checked(answer: object) -> bool | None:
    if answer not in (True, False, None):
        raise ComparelearnError(f"An answer is True, False, or None to skip, not {answer!r}.")
    return None if answer is None else bool(answer)  # It may be numpy's.


def _by_row(snapshot: Snapshot, answers: Answers) -> dict[int, bool | None]:
    """An image that has left the workspace since its answer is passed over."""
    by_digest = {}
    for image, answer in answers.items():
        with contextlib.suppress(UnknownImageError):
            by_digest[digest_of(snapshot, image)] = _checked(answer)
    return {row: by_digest[each] for each, row in snapshot.images.rows_with([*by_digest]).items()}


def _is_vague(figures: Figures) -> bool:
    precision, recall = (each.high - each.low for each in (figures.precision, figures.recall))
    return bool(figures.hits and precision > _WIDEST_PRECISION) or recall > _WIDEST_RECALL
