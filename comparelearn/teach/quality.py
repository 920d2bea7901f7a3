"""Estimate how well a concept is learned, by teaching it again without a part of its marks."""

from dataclasses import dataclass

import numpy as np

from comparelearn.arrays import FINAL, take
from comparelearn.concepts.fit import stored_examples
from comparelearn.data.labels import Examples
from comparelearn.learners import DEFAULT_LEARNER, LEARNERS, Model
from comparelearn.learners.folds import FOLDS, cluster_folds
from comparelearn.logic import UNKNOWN, YES, Concept
from comparelearn.store import Snapshot

LEAST_MARKS = FOLDS
"""Of each kind: one for each fold."""

_MOST_OF_A_VALUE = 300


@dataclass(frozen=True)
class Quality:
    """Each mark is judged at the probability 0.5, by a model that was taught without it."""

    likes: int
    likes_found: int
    unlikes: int
    unlikes_refused: int

    @property
    def balanced_accuracy(self) -> float:
        """0.5 by chance, however few of the marks are likes."""
        return (self.likes_found / self.likes + self.unlikes_refused / self.unlikes) / 2


def can_estimate(snapshot: Snapshot, concept: Concept) -> bool:
    """Training a network five more times would take too long to wait for."""
    attribute = snapshot.concepts.attributes().get(concept.attribute)
    return attribute is None or attribute.learner == DEFAULT_LEARNER


def estimate(snapshot: Snapshot, concept: Concept) -> Quality | None:
    """None while there are too few marks to say anything."""
    attribute = snapshot.concepts.attributes().get(concept.attribute)
    if concept not in snapshot.concepts.vocabulary() or attribute is None:
        return None
    known = snapshot.examples.of(attribute.name)
    likes = sum(each.holds and each.concept == concept for each in known)
    if likes < LEAST_MARKS or len(known) - likes < LEAST_MARKS:
        return None
    return cross_validate(stored_examples(snapshot, [attribute]), concept)


def cross_validate(examples: Examples, concept: Concept) -> Quality | None:
    """Everything is learned afresh in each fold: the layers and the threshold too. Look-alikes
    are held out together."""
    values = examples.labels.values(concept.attribute)
    rng = np.random.default_rng(0)
    kept = [rng.permutation(np.flatnonzero(values == v))[:_MOST_OF_A_VALUE] for v in set(values)]
    rows = np.sort(np.concatenate(kept))
    examples, values = examples.take(rows), values[rows]
    folds = cluster_folds(examples.features[FINAL], values)
    truth = examples.labels.of(concept)
    judged = (truth != UNKNOWN) & (folds >= 0)
    likes, unlikes = judged & (truth == YES), judged & (truth != YES)
    if min(likes.sum(), unlikes.sum()) < LEAST_MARKS:
        return None
    column = examples.labels.vocabulary.attributes[concept.attribute].index(concept)
    passes = np.zeros(len(examples), bool)
    for held_out in (folds == fold for fold in np.unique(folds[judged])):
        model = Model.fit(LEARNERS[DEFAULT_LEARNER](), examples.take(~held_out))
        outcomes = model.outcomes(take(examples.features, held_out))
        passes[held_out] = outcomes[concept.attribute][:, column] >= 0.5
    counts = (likes, likes & passes, unlikes, unlikes & ~passes)
    return Quality(*(int(each.sum()) for each in counts))
