"""Tell an attribute's values apart, and correct the labels that clearly show another value."""

import numpy as np

from comparelearn.arrays import FINAL, MIDDLE, Floats, Ints
from comparelearn.scoring.discriminant.choice import fit_choice
from comparelearn.scoring.discriminant.evidence import Evidence, of_layer
from comparelearn.scoring.discriminant.linear import Terms
from comparelearn.scoring.discriminant.task import Task

_ROUNDS = 3
_DOUBT_BY_RATE, _DOUBT_BY_COUNT = ((0.03, 0.06), (0, 1)), ((5, 15), (0, 1))
"""A few examples that contradict the rest were probably picked because the model errs there. And
with few examples of a value, the others say too little about what it looks like."""
_UNMIXING = 0.95
"""Below 1, as a value that the regression predicts perfectly would else get an infinite weight."""


def regress(task: Task) -> tuple[Floats, list[Evidence]]:
    """Regress on the final and the middle layer. Returns the targets that were used, too.

    With several values, unknown labels and those that look wrong are replaced by the held-out guess
    for another round. That corrects the task's likes and unlikes.
    """
    has_value, targets = task.likes.any(axis=1), task.likes
    given, unknown, first = task.classes[has_value], 1 - task.likes - task.unlikes, None
    doubts = _doubts(given, wrong=float(task.doubts))  # At the most, until the rate is fitted.
    for _ in range(_ROUNDS * (task.words > 1)):
        layers = [of_layer(task, layer, targets) for layer in task.layers]
        if doubts.any():
            classes = task.likes[has_value].argmax(axis=1)
            held_out = np.array([_unmixed(task, each).examples[has_value] for each in layers])
            # Each copy was labelled on its own, so here all count.
            choice = fit_choice(held_out, classes, np.ones(len(given)), doubts=not first)
            first = first or choice
            doubts = _doubts(given, first.wrong_share(given))
            joint = choice.chances(held_out) * first.label_chances(given)
            likes = joint * (doubts / joint.sum(axis=1))[:, np.newaxis]
            likes[np.arange(len(given)), given] += 1 - doubts
            task.likes[has_value], task.unlikes[has_value] = likes, 1 - likes
        if not (doubts.any() or unknown.any()):
            return targets, layers + [of_layer(task, MIDDLE, targets)] * (MIDDLE not in task.layers)
        targets = task.likes + unknown * np.mean([e.examples for e in layers], axis=0).clip(0, 1)
    return targets, [of_layer(task, layer, targets) for layer in (FINAL, MIDDLE)]


def choice_among_values(task: Task, layers: list[Evidence]) -> Terms:
    """The values' logits, if they are equally common."""
    has_value, kinds = task.likes.any(axis=1), [_unmixed(task, e) for e in layers if e.terms.whole]
    held_out = np.array([each.examples[has_value] for each in kinds])
    classes = task.likes[has_value].argmax(axis=1)
    choice = fit_choice(held_out, classes, task.weights[has_value], doubts=False)
    return Terms.sum([each.terms for each in kinds], choice.weights[:, np.newaxis], choice.biases)


def _unmixed(task: Task, regression: Evidence) -> Evidence:
    """Turn a regression on the values into Fisher's discriminant, by how it confuses them."""
    likes = task.likes * task.weights[:, np.newaxis]
    means = likes.T @ regression.examples / (likes.sum(axis=0)[:, np.newaxis] + 1)
    means -= means.mean(axis=0)
    means /= max(1, np.linalg.norm(means, 2))
    mixture = np.linalg.inv(np.eye(task.words, dtype=np.float32) - _UNMIXING * means)
    mixture /= mixture.diagonal().mean()
    whole = {layer: each @ mixture for layer, each in regression.terms.whole.items()}
    terms = Terms(whole, [], regression.terms.biases @ mixture)
    return Evidence(terms, regression.examples @ mixture, regression.reference @ mixture)


def _doubts(labels: Ints, wrong: float) -> Floats:
    """(examples,): from 0 to 1, how far a label may be corrected."""
    overall = np.interp(wrong, *_DOUBT_BY_RATE) * np.interp(wrong * len(labels), *_DOUBT_BY_COUNT)
    return np.asarray(overall * np.interp(np.bincount(labels)[labels], *_DOUBT_BY_COUNT))
