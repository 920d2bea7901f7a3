""" "None of these": how much an image resembles the examples at all.

A classifier gives every image its least unlikely value, however foreign the image is. So each
attribute also keeps the flat through a few prototypes of its examples (their mean and leading
directions), and an image far from that flat has none of the values.
"""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from comparelearn.arrays import FINAL, Floats, Ints, row_lengths, unit_rows
from comparelearn.data.labels import Examples

_DIRECTIONS = 16
_FOLDS = 5
_MOST_EXAMPLES = 4000
# With this many in each group, a point is as far from the flat whether it is held out or not.
_TOO_MANY_TO_MOVE_IT = 1000
# The reach is this many times the typical distance of a held-out example...
_SLACK = 1.7
# ...and never less than this, since examples shot in one sitting are closer to each other than
# to the same thing on another day.
_LEAST_REACH = 0.2
_FULLY_FAMILIAR = 0.8


@dataclass(frozen=True)
class Region:
    """Distances are squared, between unit-length final embeddings."""

    centre: Floats
    directions: Floats
    """(directions, width), orthonormal."""
    reach: float
    """The distance from the flat at which familiarity is one half."""

    def distances(self, embeddings: Floats, lengths: Floats) -> Floats:
        """(images,). The square is multiplied out, so that one product reads the embeddings."""
        axes = np.vstack([self.centre, self.directions]).astype(np.float32)
        projected = axes @ np.asarray(embeddings, np.float32).T
        projected /= lengths
        from_centre = 1 - 2 * projected[0] + self.centre @ self.centre
        along = projected[1:] - (self.directions @ self.centre)[:, np.newaxis]
        return np.asarray(from_centre - np.einsum("di,di->i", along, along))


def familiarity(regions: list[Region], embeddings: Floats, lengths: Floats) -> Floats:
    """(images,) in (0, 1]. It is exactly 1 well within reach, so it reorders nothing there."""
    relative = np.min([each.distances(embeddings, lengths) / each.reach for each in regions], 0)
    excess = np.maximum(relative.astype(np.float64) - _FULLY_FAMILIAR, 0) / (1 - _FULLY_FAMILIAR)
    # Square at first and then linear, so that the most foreign images still rank apart.
    return np.asarray(0.5 ** np.minimum(excess**2 * np.maximum(excess, 1), 8 + excess))


def fit_regions(examples: Examples, attribute: str) -> list[Region]:
    """One region round the examples, and one round the collection where that is the contrast."""
    examples = examples.only(examples.labels.vocabulary.only([attribute]))
    values = examples.labels.values(attribute)
    # Counter-examples may be anything, so their spread says nothing of how the values vary.
    groups = np.where(values < len(examples.labels.vocabulary), values, -1)
    regions = [_fit_region(examples.features[FINAL], groups)]
    if examples.collection is not None and (groups >= 0).all():
        collection = examples.collection[FINAL]
        regions.append(_fit_region(collection, np.zeros(len(collection), int)))
    return regions


def _fit_region(embeddings: Floats, groups: Ints) -> Region:
    """Each group weighs the same, so that a rare value is as familiar as a common one."""
    rng = np.random.default_rng(0)
    names = np.unique(groups)
    most = max(_FOLDS, _MOST_EXAMPLES // len(names))
    kept = np.concatenate([rng.permutation(np.flatnonzero(groups == g))[:most] for g in names])
    points, groups = unit_rows(embeddings[kept]), groups[kept]
    flat = _fit_flat(points, groups)
    held_out = flat.distances(points, row_lengths(points))
    if len(points) > 1 and np.unique_counts(groups).counts.min() < _TOO_MANY_TO_MOVE_IT:
        folds = np.arange(len(points)) % _FOLDS
        for held in (folds == fold for fold in np.unique(folds)):
            rest = _fit_flat(points[~held], groups[~held])
            held_out[held] = rest.distances(points[held], row_lengths(points[held]))
    overall = held_out[groups >= 0].mean()
    # The most varied value sets the reach. A small group's mean is drawn to the overall one.
    typical = max(
        (held_out[groups == g].sum() + _FOLDS * overall) / ((groups == g).sum() + _FOLDS)
        for g in names[names >= 0]
    )
    return Region(flat.centre, flat.directions, max(_LEAST_REACH, float(_SLACK * typical)))


def _fit_flat(points: Floats, groups: Ints) -> Region:
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    weights = (1 / (sizes[group_of] * len(sizes))).astype(np.float32)
    centre = weights @ points
    offsets = (points - centre) * np.sqrt(weights)[:, None]
    width = points.shape[1]
    count = min(_DIRECTIONS, len(points) // 2, width // 4)
    if not count:
        return Region(centre, np.zeros((0, width), np.float32), _LEAST_REACH)
    if 2 * len(points) < width:
        return Region(centre, np.linalg.svd(offsets, full_matrices=False).Vh[:count], _LEAST_REACH)
    _, vectors = scipy.linalg.eigh(offsets.T @ offsets, subset_by_index=(width - count, width - 1))
    return Region(centre, vectors.T, _LEAST_REACH)
