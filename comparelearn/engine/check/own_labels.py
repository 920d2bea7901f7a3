"""What a taught word's own examples say of the stored images."""

import numpy as np

from comparelearn.arrays import Ints
from comparelearn.logic import NO, UNKNOWN, YES, Concept
from comparelearn.store import Snapshot


def own_labels(snapshot: Snapshot, concept: Concept | None) -> Ints:
    """(rows,): YES, NO or UNKNOWN."""
    labels = np.full(len(snapshot.images), UNKNOWN, np.int8)
    if concept:
        words = snapshot.concepts.attributes()[concept.attribute].words
        rows, places, holds = snapshot.examples.labels_of(concept.attribute, words)
        is_own = places == words.index(concept.word)
        labels[rows[is_own | holds]] = NO
        labels[rows[is_own & holds]] = YES
    return labels
