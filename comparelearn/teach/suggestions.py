"""Suggest the images whose marks would teach a concept most."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from comparelearn.arrays import FINAL, Floats, Ints, unit_rows
from comparelearn.logic import Concept
from comparelearn.paths import PathLike
from comparelearn.results.teaching import Suggestion
from comparelearn.search.image_ids import digests_of
from comparelearn.search.pages import Rankings, Search
from comparelearn.store import Snapshot
from comparelearn.teach.marks import marks_of
from comparelearn.teach.names import concept_named, query_for
from comparelearn.teach.quality import LEAST_MARKS

_CANDIDATES_FOR_EACH = 2
_NUMBERS_AT_ONCE = 4_000_000


def suggest(
    snapshot: Snapshot,
    rankings: Rankings,
    name: str,
    attribute: str | None,
    start: str | None,
    skip: Collection[PathLike],
    count: int,
) -> list[Suggestion]:
    """A taught concept's uncertain and likely images, and before that the best hits of `start`."""
    images, taught = snapshot.images, snapshot.concepts.vocabulary()
    concept = concept_named(name, attribute, taught)
    skipped = set(images.rows_with(digests_of(snapshot, skip)).values())
    if concept in taught:
        rows = _likeliest_rows(snapshot, concept, count // 2, skipped)
        rows += uncertain_rows(snapshot, concept, count - len(rows), {*skipped, *rows}).tolist()
    else:
        skipped.update(images.rows_with([*marks_of(snapshot, concept)]).values())
        ranking = rankings.of(snapshot, Search(query_for(concept, start, taught), threshold=0))
        best = ranking.rows(snapshot, 0, len(skipped) + count).tolist()
        rows = [row for row in best if row not in skipped][:count]
    return [Suggestion(images.digest_of(row).hex(), Path(images.paths_of(row)[0])) for row in rows]


def uncertain_rows(
    snapshot: Snapshot, concept: Concept, count: int, skipped: Collection[int] = ()
) -> Ints:
    """The rows of the unmarked indexed images whose probability is nearest to 0.5.

    They are chosen to differ from each other, since a near-duplicate would teach nothing more.
    """
    rows = _unmarked_rows(snapshot, concept, skipped)
    certainty = np.abs(_log_odds(snapshot, concept)[rows])
    nearest = _smallest(certainty, count * _CANDIDATES_FOR_EACH)
    candidates = rows[nearest]
    if len(candidates) <= count:
        return candidates
    embeddings = snapshot.images.features(candidates, [FINAL])[FINAL]
    return candidates[spread_out(embeddings, count, np.exp(-certainty[nearest]))]


def spread_out(embeddings: Floats, count: int, weights: Floats | float = 1.0) -> Ints:
    """Take the first, and then always the one with the highest weight times distance from those."""
    points = unit_rows(embeddings)
    worth = (1 - points @ points.T) * weights
    np.fill_diagonal(worth, -np.inf)
    taken = [0]
    while len(taken) < count:
        taken.append(int(worth[taken].min(axis=0).argmax()))
    return np.sort(taken)


def _likeliest_rows(
    snapshot: Snapshot, concept: Concept, count: int, skipped: Collection[int]
) -> list[int]:
    """The best unmarked hits, while there are too few likes to place the threshold or to rate it.

    The uncertain images of a rare concept are nearly all unlikes.
    """
    known = snapshot.examples.of(concept.attribute)
    if sum(each.holds and each.concept == concept for each in known) >= LEAST_MARKS:
        return []
    rows = _unmarked_rows(snapshot, concept, skipped)
    return [int(row) for row in rows[_smallest(-_log_odds(snapshot, concept)[rows], count)]]


def _unmarked_rows(snapshot: Snapshot, concept: Concept, skipped: Collection[int]) -> Ints:
    eligible = snapshot.images.searchable()
    known = snapshot.examples.of(concept.attribute)
    eligible[[each.row for each in known if each.holds or each.concept == concept]] = False
    eligible[list(skipped)] = False
    return np.flatnonzero(eligible)


def _log_odds(snapshot: Snapshot, concept: Concept) -> Floats:
    attribute, count = snapshot.concepts.attributes()[concept.attribute], len(snapshot.images)
    own = np.arange(len(attribute.words) + 1) == attribute.words.index(concept.word)
    step = _NUMBERS_AT_ONCE // len(own)
    tables = (attribute.scores.read(slice(n, min(count, n + step))) for n in range(0, count, step))
    with np.errstate(divide="ignore"):
        return np.concatenate([np.log(table @ own) - np.log(table @ ~own) for table in tables])


def _smallest(values: Floats, count: int) -> Ints:
    """The positions of the `count` smallest values, smallest first."""
    few = np.argpartition(values, count)[:count] if count < len(values) else np.arange(len(values))
    return few[np.argsort(values[few], kind="stable")]
