"""The training sets and the measures that show what a part is for."""

import numpy as np
import torch
from sklearn.metrics import average_precision_score, roc_auc_score

from comparelearn.arrays import Bools
from comparelearn.data.labels import Examples, Labels
from comparelearn.learners import Learner
from comparelearn.learners.networks.orthogonal import Orthogonal, OrthogonalNetwork
from comparelearn.learners.networks.skills import Skills
from comparelearn.logic import NO, YES, Concept
from comparelearn.training import scenarios
from comparelearn.training.lessons import Lesson

_LEAST_ALLOCATION = 0.1
"""A word uses a skill that has this much of its weight."""


def confounded(
    train: Examples, test: Examples, share: float, rng: np.random.Generator
) -> tuple[Examples, Examples]:
    """See `AblationMethod.confounded`. Every word keeps a training image."""
    attributes = [*train.labels.vocabulary.attributes.items()]
    (first, ones), (last, others) = attributes[0], attributes[-1]
    orders = rng.permutation(len(ones) + 1), rng.permutation(len(others) + 1)

    def is_usual(labels: Labels) -> Bools:
        places = [order[labels.values(n)] for order, n in zip(orders, (first, last), strict=True)]
        return np.asarray((places[0] - places[1]) % min(len(ones), len(others)) == 0)

    kept = is_usual(train.labels) | (rng.random(len(train)) < share)
    for is_true in (train.labels.truth == YES).T:
        kept[rng.choice(np.flatnonzero(is_true))] |= not kept[is_true].any()
    return train.take(kept), test.take(~is_usual(test.labels))


def learn_new_words(
    learner: Learner, train: Examples, test: Examples, images: int, rng: np.random.Generator
) -> dict[str, float]:
    """See `AblationMethod.new_word_images`. Returns the new words' mean AUC and mAP."""
    known, *rest = scenarios.word_lessons("known-then-new", train, rng)
    new = [word for lesson in rest for word in lesson.vocabulary]
    learner.learn(known)
    for word in new if images else ():
        sides = (np.flatnonzero(train.labels.of(word) == side) for side in (YES, NO))
        rows = np.concatenate([rng.permutation(each)[:images] for each in sides])
        learner.learn(Lesson([word], train.take(rows)))
    if not (asked := [word for word in new if {YES, NO} <= {*test.labels.of(word)}]):
        return {}
    scores = learner.formula_scores(test.features, asked)
    truth = np.column_stack([test.labels.of(word) == YES for word in asked])
    return {
        name: float(np.mean([*map(measure, truth.T, scores.T)]))
        for name, measure in {"new_auc": roc_auc_score, "new_map": average_precision_score}.items()
    }


@torch.no_grad()
def edit_accuracy(learner: Learner, test: Examples, rng: np.random.Generator) -> float | None:
    """Give each image's latent one attribute of another image's, for each attribute in turn.

    Returns how often that attribute is then read as the donor's, and all others as before. An
    attribute's part of a latent is its axes, or without pooling, the span of its readouts.
    """
    if not (
        isinstance(learner, Orthogonal) and isinstance(net := learner.network, OrthogonalNetwork)
    ):
        return None
    latents, donors = learner.latents(test.features), rng.permutation(len(test))
    attributes, right = learner.vocabulary.attributes, []

    def heads(words: list[Concept]) -> torch.Tensor:
        return torch.tensor([net.operators.heads[word] for word in words])

    for edited, words in attributes.items():
        readouts = torch.stack([*net.readouts])[heads(words), :-1]
        axes = net.pooling.axes(edited) if net.pooling else torch.linalg.qr(readouts.T).Q.T
        changed, is_right = latents + (latents[donors] - latents) @ axes.T @ axes, True
        for name, own in attributes.items():
            columns = np.array([*map(test.labels.vocabulary.column, own)])
            found = columns[net.score_heads(changed, heads(own)).argmax(dim=0)]
            is_right &= (
                test.labels.truth[donors if name == edited else range(len(test)), found] == YES
            )
        right.append(is_right)
    return float(np.mean(right))


def skills_used(learner: Learner) -> float | None:
    """How many skills of a layer some word uses, on average."""
    if not isinstance(learner, Skills):
        return None
    return float((learner.allocation() > _LEAST_ALLOCATION).any(axis=0).sum(axis=1).mean())
