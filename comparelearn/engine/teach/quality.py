"""Estimate how well a concept is learned, by cross-validation on its examples."""

import numpy as np

from comparelearn.arrays import FINAL, take
from comparelearn.data.labels import Examples
from comparelearn.engine.concepts.training_data import TrainingData
from comparelearn.engine.context import Context
from comparelearn.engine.results.marking import Quality, QualityEstimate
from comparelearn.engine.teach.names import marked_concept
from comparelearn.learners import DEFAULT_LEARNER, LEARNERS, Model
from comparelearn.logic import UNKNOWN, YES, Concept
from comparelearn.scoring.folds import FOLDS, cluster_folds
from comparelearn.store import Snapshot

LEAST_MARKS = FOLDS
"""The likes, and the unlikes, that an estimate needs: one for each fold."""

_MOST_OF_A_VALUE = 300


def estimate_quality(
    context: Context, snapshot: Snapshot, name: str, attribute: str | None
) -> QualityEstimate:
    concept = marked_concept(name, attribute, snapshot.concepts.vocabulary())
    available = can_estimate(snapshot, concept)
    return QualityEstimate(
        available, LEAST_MARKS, estimate(context, snapshot, concept) if available else None
    )


def can_estimate(snapshot: Snapshot, concept: Concept) -> bool:
    """Whether the concept has the default learner. A network is too slow to fit five more times."""
    attribute = snapshot.concepts.attributes().get(concept.attribute)
    return attribute is None or attribute.learner == DEFAULT_LEARNER


def estimate(context: Context, snapshot: Snapshot, concept: Concept) -> Quality | None:
    """Cross-validate a concept. Returns None while it has too few examples."""
    attribute = snapshot.concepts.attributes().get(concept.attribute)
    if concept not in snapshot.concepts.vocabulary() or attribute is None:
        return None
    known = snapshot.examples.of(attribute.name)
    likes = sum(each.holds and each.concept == concept for each in known)
    if likes < LEAST_MARKS or len(known) - likes < LEAST_MARKS:
        return None
    data = TrainingData(context, snapshot, LEARNERS[DEFAULT_LEARNER])
    return cross_validate(data.examples([attribute]), concept)


def cross_validate(examples: Examples, concept: Concept) -> Quality | None:
    """Count the held-out examples that are classified correctly.

    Each fold refits everything, including the choice of layers and the threshold. Similar images
    are held out together.
    """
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
        model = Model.fit(LEARNERS[DEFAULT_LEARNER](), examples.take(~held_out), locate=False)
        outcomes = model.outcomes(take(examples.features, held_out))
        passes[held_out] = outcomes[concept.attribute][:, column] >= 0.5
    counts = (likes, likes & passes, unlikes, unlikes & ~passes)
    return Quality(*(int(each.sum()) for each in counts))
