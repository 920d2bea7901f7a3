"""Familiarity: how much an image resembles an attribute's examples at all.

A classifier gives every image its least unlikely value, however foreign the image is. So each
attribute also keeps the subspace of its examples (their mean and leading principal directions),
and an image far from that subspace has none of the values.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.linalg

from comparelearn.arrays import FINAL, Floats, Ints, row_lengths, unit_rows
from comparelearn.data.labels import Examples
from comparelearn.scoring.folds import FOLDS, MANY_EXAMPLES
from comparelearn.scoring.shared_work import work_on
from comparelearn.scoring.subspace import FULLY_FAMILIAR, Subspace

_DIRECTIONS = 16
_MOST_EXAMPLES = 4000
_SKIP_CROSS_VALIDATION_FROM = 1000
"""With this many in each group, a point is as far from the subspace whether held out or not."""
_SLACK = 1.7
"""The threshold is this many times the typical distance of a held-out example..."""
_LEAST_THRESHOLD = 0.2
"""...and never less than this, since one photo session's images are closer to each other than to
the same thing on another day."""
_STEP, _STEPS = 1.1, 30
_GAP = 0.5
"""A gap in the collection holds at most this share of the images of the peaks on both sides."""


class Familiar(NamedTuple):
    """Where an attribute's familiar images lie."""

    subspaces: list[Subspace]
    """The first is that of the examples."""
    typical: float
    """The distance of a typical held-out example from that one."""


def fit_subspaces(examples: Examples, attribute: str) -> Familiar:
    """Fit the examples' subspace. A concept with likes alone also gets the collection's, since
    the collection stands in for its unlikes."""
    examples = examples.only(examples.labels.vocabulary.only([attribute]))
    values = examples.labels.values(attribute)
    # Unlikes may be anything, so their spread says nothing about how the values vary.
    groups = np.where(values < len(examples.labels.vocabulary), values, -1)
    embeddings, is_lone = examples.features[FINAL], len(examples.labels.vocabulary) == 1
    if is_lone and len(groups) >= MANY_EXAMPLES:
        of_all = work_on(examples.features).once("subspace", lambda: _of_all(embeddings))
        own, typical = _with_threshold(*of_all, groups)
    else:
        own, typical = _fit_with_threshold(embeddings, groups)
    if examples.collection is None:
        return Familiar([own], typical)
    collection = examples.collection[FINAL]
    subspaces = [own]
    if (groups == 0).all():
        work = work_on(examples.collection)
        subspaces.append(work.once("subspace of all", lambda: _of_collection(collection)))
    return Familiar([_moved_to_gap(each, collection) for each in subspaces], typical)


def _of_all(embeddings: Floats) -> tuple[Subspace, Floats]:
    """The subspace of images that all weigh the same, and their held-out distances from it."""
    if len(embeddings) <= _MOST_EXAMPLES:
        return _fit_and_validate(unit_rows(embeddings), np.zeros(len(embeddings), int))
    subspace = _of_collection(embeddings)
    return subspace, subspace.distances(embeddings, row_lengths(embeddings))


def _of_collection(collection: Floats) -> Subspace:
    return _fit_with_threshold(collection, np.zeros(len(collection), int))[0]


def _moved_to_gap(subspace: Subspace, collection: Floats) -> Subspace:
    """Raise the threshold to the next gap in the collection's distances, or to their end.

    Images that merely vary more than the examples thin out gradually with distance, while those of
    another kind start again after a gap.
    """
    distances = np.sort(subspace.distances(collection, row_lengths(collection)))
    thresholds = subspace.threshold * _STEP ** np.arange(-_STEPS, _STEPS)
    counts = distances.searchsorted(thresholds) - distances.searchsorted(
        FULLY_FAMILIAR * thresholds
    )
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    is_gap = (counts <= _GAP * peaks) & (counts <= np.roll(counts, -1))
    return replace(subspace, threshold=float(thresholds[_STEPS + is_gap[_STEPS:].argmax()]))


def _fit_with_threshold(embeddings: Floats, groups: Ints) -> tuple[Subspace, float]:
    """Return the subspace, and the typical distance of a held-out point from it.

    Each group weighs the same, so that a rare value is as familiar as a common one.
    """
    rng = np.random.default_rng(0)
    names = np.unique(groups)
    most = max(FOLDS, _MOST_EXAMPLES // len(names))
    kept = np.concatenate([rng.permutation(np.flatnonzero(groups == g))[:most] for g in names])
    return _with_threshold(
        *_fit_and_validate(unit_rows(embeddings[kept]), groups[kept]), groups[kept]
    )


def _fit_and_validate(points: Floats, groups: Ints) -> tuple[Subspace, Floats]:
    whole = _fit(points, groups)
    held_out = whole.distances(points, row_lengths(points))
    if len(points) > 1 and np.unique_counts(groups).counts.min() < _SKIP_CROSS_VALIDATION_FROM:
        folds = np.arange(len(points)) % FOLDS
        for held in (folds == fold for fold in np.unique(folds)):
            rest = _fit(points[~held], groups[~held])
            held_out[held] = rest.distances(points[held], row_lengths(points[held]))
    return whole, held_out


def _with_threshold(subspace: Subspace, held_out: Floats, groups: Ints) -> tuple[Subspace, float]:
    own, distances = groups[groups >= 0], held_out[groups >= 0]
    sums, sizes = np.bincount(own, distances), np.bincount(own)
    # The most varied value sets the threshold. A small group's mean is shrunk to the overall one.
    typical = float(np.max((sums + FOLDS * distances.mean()) / (sizes + FOLDS)))
    return replace(subspace, threshold=max(_LEAST_THRESHOLD, _SLACK * typical)), typical


def _fit(points: Floats, groups: Ints) -> Subspace:
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    weights = (1 / (sizes[group_of] * len(sizes))).astype(np.float32)
    centre = weights @ points
    offsets = (points - centre) * np.sqrt(weights)[:, None]
    width = points.shape[1]
    count = min(_DIRECTIONS, len(points) // 2, width // 4)
    if not count:
        directions = np.zeros((0, width), np.float32)
    elif 2 * len(points) < width:
        directions = np.linalg.svd(offsets, full_matrices=False).Vh[:count]
    else:
        leading = width - count, width - 1
        directions = scipy.linalg.eigh(offsets.T @ offsets, subset_by_index=leading)[1].T
    return Subspace(centre, directions, _LEAST_THRESHOLD)
