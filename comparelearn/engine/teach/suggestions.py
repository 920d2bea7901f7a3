"""Suggest the images whose marks would teach a concept most."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from comparelearn.arrays import FINAL, Floats, Ints, unit_rows
from comparelearn.engine.results.marking import Suggestion
from comparelearn.engine.search.image_ids import digests_of
from comparelearn.engine.search.matches import Search
from comparelearn.engine.search.searcher import Searcher
from comparelearn.engine.teach.labelling import Labelling
from comparelearn.engine.teach.names import marked_concept, query_for
from comparelearn.engine.teach.quality import LEAST_MARKS
from comparelearn.logic import Concept
from comparelearn.store import Snapshot
from comparelearn.store.mark_queue import Entry
from comparelearn.utils.paths import PathLike

_AIM = -1.2
"""The log-odds to ask about. Below 0, as a new concept misses more than it wrongly finds."""
_CANDIDATES_FOR_EACH = 2
_NUMBERS_AT_ONCE = 4_000_000


def suggest(
    snapshot: Snapshot,
    searcher: Searcher,
    queued: Sequence[Entry],
    name: str,
    attribute: str | None,
    start: str | None,
    skip: Collection[PathLike],
    count: int,
) -> list[Suggestion]:
    """A taught concept's uncertain and likely images, and before that the best hits of `start`."""
    images, taught = snapshot.images, snapshot.concepts.vocabulary()
    concept = marked_concept(name, attribute, taught)
    marks = Labelling(snapshot, concept, queued).marks()
    skipped = set(images.rows_with([*marks, *digests_of(snapshot, skip)]).values())
    if concept in taught:
        eligible = images.searchable()
        eligible[list(skipped)] = False
        rows = _most_telling(
            snapshot, concept, np.flatnonzero(eligible), sum(marks.values()), count
        )
    else:
        search = Search(query_for(concept, start, taught), threshold=0)
        best = (
            searcher.cached_matches(snapshot, search, is_lazy=True)
            .rows(snapshot, 0, len(skipped) + count)
            .tolist()
        )
        rows = [row for row in best if row not in skipped][:count]
    return [Suggestion(images.digest_of(row).hex(), Path(images.paths_of(row)[0])) for row in rows]


def _most_telling(
    snapshot: Snapshot, concept: Concept, rows: Ints, likes: int, count: int
) -> list[int]:
    """Choose among `rows`. The uncertain images of a rare concept are nearly all unlikes, so half
    are the likeliest while there are too few likes to place the threshold or to rate it."""
    log_odds = _log_odds(snapshot, concept)
    likeliest = rows[_smallest(-log_odds[rows], count // 2 if likes < LEAST_MARKS else 0)]
    others = rows[~np.isin(rows, likeliest)]
    certainty = np.abs(log_odds[others] - _AIM)
    uncertain = _uncertain(snapshot, others, certainty, count - len(likeliest))
    return [*likeliest.tolist(), *uncertain.tolist()]


def _uncertain(snapshot: Snapshot, rows: Ints, certainty: Floats, count: int) -> Ints:
    """The rows of the least certainty.

    They are chosen to differ from each other, since a near-duplicate would teach nothing more.
    """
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


def _log_odds(snapshot: Snapshot, concept: Concept) -> Floats:
    attribute, count = snapshot.concepts.attributes()[concept.attribute], len(snapshot.images)
    own = [attribute.words.index(concept.word)]
    step = _NUMBERS_AT_ONCE // attribute.scores.matrix.width
    runs = (slice(n, min(count, n + step)) for n in range(0, count, step))
    yes, no = np.vstack([attribute.scores.read(rows, own) for rows in runs]).T
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(yes) - np.log(no))


def _smallest(values: Floats, count: int) -> Ints:
    """The positions of the `count` smallest values, smallest first."""
    few = np.argpartition(values, count)[:count] if count < len(values) else np.arange(len(values))
    return few[np.argsort(values[few], kind="stable")]
