"""Choose the images whose marks would teach a concept most."""

from collections.abc import Collection

import numpy as np

from comparelearn.arrays import FINAL, Floats, Ints, unit_rows
from comparelearn.logic import Concept
from comparelearn.store import Snapshot

OFFERED = 8
"""The images of one round."""

_CANDIDATES_FOR_EACH = 3
_NUMBERS_AT_ONCE = 4_000_000


def offer(
    snapshot: Snapshot, concept: Concept, count: int = OFFERED, skipped: Collection[int] = ()
) -> Ints:
    """Rows of unmarked indexed images that the concept is least sure of, and that differ from each
    other: a second picture of the same thing would teach nothing more."""
    eligible = snapshot.images.searchable()
    known = snapshot.examples.of(concept.attribute)
    eligible[[each.row for each in known if each.holds or each.concept == concept]] = False
    eligible[list(skipped)] = False
    rows = np.flatnonzero(eligible)
    certainty = np.abs(_log_odds(snapshot, concept)[rows])
    candidates = rows[_smallest(certainty, count * _CANDIDATES_FOR_EACH)]
    if len(candidates) <= count:
        return candidates
    return candidates[spread_out(snapshot.images.features(candidates, [FINAL])[FINAL], count)]


def spread_out(embeddings: Floats, count: int) -> Ints:
    """Take the first, and then always the one that is least like any already taken."""
    points = unit_rows(embeddings)
    likeness = points @ points.T
    np.fill_diagonal(likeness, np.inf)
    taken = [0]
    while len(taken) < count:
        taken.append(int(likeness[taken].max(axis=0).argmin()))
    return np.sort(taken)


def _log_odds(snapshot: Snapshot, concept: Concept) -> Floats:
    attribute, count = snapshot.concepts.attributes()[concept.attribute], len(snapshot.images)
    own = np.arange(len(attribute.words) + 1) == attribute.words.index(concept.word)
    step = _NUMBERS_AT_ONCE // len(own)
    tables = (attribute.scores.read(slice(n, min(count, n + step))) for n in range(0, count, step))
    with np.errstate(divide="ignore"):
        return np.concatenate([np.log(table @ own) - np.log(table @ ~own) for table in tables])


def _smallest(values: Floats, count: int) -> Ints:
    """Their positions, smallest first."""
    few = np.argpartition(values, count)[:count] if count < len(values) else np.arange(len(values))
    return few[np.argsort(values[few], kind="stable")]
