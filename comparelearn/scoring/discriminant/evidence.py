"""The kinds of evidence for a word: its name, its examples, and the index's likely images."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from comparelearn.arrays import Floats, sigmoid, unit_rows
from comparelearn.scoring.discriminant.linear import Terms
from comparelearn.scoring.discriminant.task import Task

_TRUST, _MISSED, _SKEW = 3.0, 0.2, 4
"""The prior log-odds that a name is useful, the share of likes that it still misses, and how far
it pushes the others' ranks to the top."""
_SCALE_BY_TRUST = (0.15, 1.0), (0.0, 1.0)
"""A name that is unlikely to be of use is dropped, or the calibrator would scale it up again."""
_LEAST_DISTANCE = 0.25
"""The examples are taken to vary at least this share of what the indexed images do."""


class Evidence(NamedTuple):
    """One kind of score for every word. Each example is held out from its regressions."""

    terms: Terms
    examples: Floats
    """(examples, words)"""
    reference: Floats
    """(reference images, words)"""

    @classmethod
    def sum(cls, parts: Sequence["Evidence"], weights: Floats, biases: Floats) -> "Evidence":
        """`weights` is (parts, words)."""
        terms, *sides = zip(*parts, strict=True)
        scores = (sum(map(np.multiply, side, weights.astype(np.float32)), biases) for side in sides)
        return cls(Terms.sum(terms, weights, biases), *scores)


def nothing(task: Task) -> Evidence:
    """Stands for a name or a layer that is lacking."""
    scores = (np.zeros((len(each), task.words), np.float32) for each in (task.weights, task.shares))
    return Evidence(Terms({}, [], np.zeros(task.words, np.float32)), *scores)


def of_names(task: Task) -> tuple[Evidence, Floats]:
    """The log-odds of each word as free text, scaled by the chance that its name is of any use.

    Returns that chance too.
    """
    if not task.names:
        return nothing(task), np.zeros(task.words)
    terms = Terms.of_names(task.names, task.features)
    names = Evidence(terms, terms(task.features), terms(task.reference))
    trust = _trust(task, names)
    scales = np.interp([trust], *_SCALE_BY_TRUST)
    return Evidence.sum([names], scales, 0 * terms.biases), trust


def of_layer(task: Task, layer: str, targets: Floats) -> Evidence:
    """The regression of the (examples, words) `targets` on one layer of the whole image."""
    if layer not in task.layers:
        return nothing(task)
    (whitening, reference), ridge = task.whitened_reference(layer), task.ridge_of_layer(layer)
    fit = ridge.fit(targets, task.copies)
    held_out = ridge.points @ fit.directions + fit.intercepts
    held_out -= np.vecdot(ridge.points, fit.pulls)[:, np.newaxis] * fit.residuals
    weights, biases = whitening.on_points(fit.directions)
    return Evidence(
        Terms({layer: weights}, [], biases + fit.intercepts),
        held_out,
        task.in_reference(reference @ fit.directions + fit.intercepts, held_out),
    )


def of_index(task: Task, layer: str, chances: Floats) -> Evidence:
    """The direction of the reference images that are likely to be true, by a first guess.

    They show the word as it looks in the index, whatever camera the examples came from.
    """
    if layer not in task.layers:
        return nothing(task)
    whitening, reference = task.whitened_reference(layer)
    pulls = np.asarray(task.shares[:, np.newaxis] * (chances - task.shares @ chances), np.float32)
    pulls /= np.abs(pulls).sum(axis=0) + 1e-30
    directions = reference.T @ pulls
    held_out = reference @ directions - np.vecdot(reference, reference)[:, np.newaxis] * pulls
    of_examples = task.ridge_of_layer(layer).points @ directions
    of_examples[task.places >= 0] = held_out[task.places[task.places >= 0]]
    weights, biases = whitening.on_points(directions)
    return Evidence(Terms({layer: weights}, [], biases), of_examples, held_out)


def of_nearness(task: Task) -> Evidence:
    """One score for each of the two layers, for all words. It is 0 at the distance from the
    examples' mean where images begin to be strange, and falls by 1 for each further such distance.
    """
    likes = np.flatnonzero(task.likes.any(axis=1))
    weights, count = task.weights[likes], task.weights[likes].sum()
    whole, biases = {}, np.zeros(2, np.float32)
    for column, layer in enumerate(task.layers):
        centre = weights @ unit_rows(task.features[layer][likes]) / count
        typical = task.typical_distance(layer)
        # The index's typical distance stands in for the one that the first example cannot show.
        own = 1 - centre @ centre + typical / count
        strange = task.settings.strange_distance * max(own, _LEAST_DISTANCE * typical)
        whole[layer] = np.zeros((len(centre), 2), np.float32)
        whole[layer][:, column], biases[column] = centre / strange, 1 - 1 / strange
    terms = Terms(whole, [], biases)
    return Evidence(terms, terms(task.features), terms(task.reference))


def _trust(task: Task, names: Evidence) -> Floats:
    """(words,). A useful name ranks most likes above the images that it rejects, and another ranks
    them anywhere."""
    trust = np.empty(task.words)
    for word, (scores, reference) in enumerate(
        zip(names.examples.T, names.reference.T, strict=True)
    ):
        likes, order = np.flatnonzero(task.likes[:, word]), np.argsort(reference)
        rejected = np.cumsum(task.shares[order] * (sigmoid(-reference[order]) + 1e-6))
        odds = _MISSED + (1 - _MISSED) * (_SKEW + 1) * (rejected / rejected[-1]) ** _SKEW
        ratios = np.interp(scores[likes], reference[order], odds) / (task.shares[order] @ odds)
        trust[word] = _TRUST + (task.likes[likes, word] * task.weights[likes]) @ np.log(ratios)
    return sigmoid(trust)
