"""Prepare a model for sharing, and check that it reveals no single image."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from comparelearn.arrays import FINAL, REGIONS, Features, Floats, cosines, unit_rows
from comparelearn.learners.model import Model
from comparelearn.logic import Vocabulary
from comparelearn.scoring.subspace import Subspace

FEWEST_IMAGES = 4
"""In any group that is averaged. The mean of one image is its embedding, and the subspace of two or
three is a line, which meets the unit sphere at or near theirs."""

_SAME_DIRECTION = 0.99999
_SHARE_OF_GAP = 0.01
"""A point singles an image out if it leaves this little of the way from the mean to the image."""
_COSINES_AT_ONCE = 4_000_000


def narrowed(model: Model, kept: Vocabulary) -> Model | None:
    """Keep only these attributes, or return None if the learner cannot separate them.

    It changes `model`'s learner, which can then score but not go on learning.
    """
    learner = model.learner
    assert learner.calibration is not None
    columns = [learner.vocabulary.column(concept) for concept in kept]
    if kept != learner.vocabulary and not learner.narrow(kept):
        return None
    learner.vocabulary = kept
    learner.calibration = replace(
        learner.calibration,
        scale=learner.calibration.scale[columns],
        bias=learner.calibration.bias[columns],
        exhaustive=[name for name in learner.calibration.exhaustive if name in kept.attributes],
    )
    learner.forget_training()
    locators = {name: each for name, each in model.locators.items() if name in kept.attributes}
    subspaces = {name: model.subspaces[name] for name in kept.attributes}
    thresholds = {each: value for each, value in model.thresholds.items() if each in kept}
    return Model(learner, subspaces, locators, thresholds)


def has_thin_subspace(model: Model) -> bool:
    """Whether it has a subspace of so few images that they lie on it."""
    return any(
        len(subspace.directions) < 2 for each in model.subspaces.values() for subspace in each
    )


def gives_away(model: Model, features: Features) -> bool:
    """Whether the embedding of one of these images can be read off the model: from a learner that
    keeps its examples, or at the end of a subspace's axis that one unusual example has set."""
    for subspace in (subspace for subspaces in model.subspaces.values() for subspace in subspaces):
        gaps = 1 - cosines(features[FINAL], np.vstack([subspace.centre, _tips(subspace)]))
        if (gaps[:, 1:] < _SHARE_OF_GAP * gaps[:, :1]).any():
            return True
    layers = [unit_rows(values) for name, values in features.items() if name != REGIONS]
    layers.append(np.hstack(layers))
    if REGIONS in features:
        layers.append(features[REGIONS].reshape(-1, features[FINAL].shape[1]))
    tree = model.to_tree()
    return any(
        _any_alike(vectors, images)
        for images in layers
        for vectors in _vectors(tree, images.shape[1])
    )


def _tips(subspace: Subspace) -> Floats:
    """(2 * directions, width): where the axes through the centre meet the unit sphere."""
    along = subspace.directions @ subspace.centre
    half = np.sqrt(np.maximum(along**2 + 1 - subspace.centre @ subspace.centre, 0))
    steps = np.stack([half - along, -half - along])[..., np.newaxis]
    return np.vstack([*(subspace.centre + steps * subspace.directions)])


def _any_alike(vectors: Floats, images: Floats) -> bool:
    parts = np.array_split(vectors, 1 + len(vectors) * len(images) // _COSINES_AT_ONCE)
    return any((np.abs(cosines(part, images)) > _SAME_DIRECTION).any() for part in parts)


def _vectors(tree: object, width: int) -> Iterator[Floats]:
    """The (vectors, width) along every axis of that width, in every array of the tree."""
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _vectors(branch, width)
    elif isinstance(tree, np.ndarray):
        for axis in np.flatnonzero(np.array(tree.shape) == width):
            yield np.moveaxis(tree, axis, -1).reshape(-1, width)
