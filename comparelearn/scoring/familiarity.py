"""Fit the subspaces in which an attribute's familiar images lie.

A classifier gives every image its least unlikely value, however foreign the image is. So each
attribute also keeps the subspace of its examples (their mean and leading principal directions), and
that of the index. An image far from both has none of the values.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.linalg

from comparelearn.arrays import (
    FINAL,
    Features,
    Floats,
    Ints,
    row_lengths,
    unit_rows,
)
from comparelearn.data.labels import Examples
from comparelearn.scoring.folds import FOLDS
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
_INDEXED_QUANTILE = 0.99
"""At least this share of the index is fully familiar."""


class Familiar(NamedTuple):
    """Where an attribute's familiar images lie."""

    subspaces: list[Subspace]
    """The first is that of the examples."""
    typical: float
    """The distance of a typical held-out example from that one."""


def fit_subspaces(examples: Examples) -> Familiar:
    """Fit the subspace of one attribute's examples, and that of the index."""
    (attribute,) = examples.labels.vocabulary.attributes
    values = examples.labels.values(attribute)
    # Unlikes may be anything, so their spread says nothing about how the values vary.
    groups = np.where(values < len(examples.labels.vocabulary), values, -1)
    if len(examples.labels.vocabulary) == 1:  # The columns of a table share this.
        own, typical = _with_threshold(*_of_all(examples.features), groups)
    else:
        own, typical = _fit_with_threshold(examples.features[FINAL], groups)
    if examples.collection is None:
        return Familiar([own], typical)
    subspace, distances = _of_all(examples.collection)
    indexed, _ = _with_threshold(subspace, distances, np.zeros(len(distances), int))
    reach = max(
        indexed.threshold, float(np.quantile(distances, _INDEXED_QUANTILE)) / FULLY_FAMILIAR
    )
    return Familiar([own, replace(indexed, threshold=reach)], typical)


def _of_all(features: Features) -> tuple[Subspace, Floats]:
    """The subspace of images that all weigh the same, and their held-out distances from it."""

    def compute() -> tuple[Subspace, Floats]:
        points = unit_rows(features[FINAL])
        first = points[:_MOST_EXAMPLES]
        subspace, held_out = _fit_and_validate(first, np.zeros(len(first), int))
        rest = points[len(first) :]
        return subspace, np.append(held_out, subspace.distances(rest, row_lengths(rest)))

    return work_on(features).once("subspace", compute)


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
