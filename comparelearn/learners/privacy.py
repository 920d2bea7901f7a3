"""Make a model fit to give away: the same answers, and nothing of any single image."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from comparelearn.arrays import FINAL, Features, Floats, cosines, unit_rows
from comparelearn.learners.familiarity import Region
from comparelearn.learners.model import Model
from comparelearn.logic import Vocabulary

FEWEST_IMAGES = 4
"""In any group that is averaged. The mean of one image is its embedding, and the region of two or
three is a line, which meets the unit sphere at or near theirs."""

_SAME_DIRECTION = 0.99999
_SHARE_OF_GAP = 0.01
"""A point singles an image out if it leaves this little of the way from the mean to the image."""
_COSINES_AT_ONCE = 4_000_000


def narrowed(model: Model, kept: Vocabulary) -> Model | None:
    """Only these attributes, or None if the learner cannot part them from its others. It uses up
    `model`, and the result can score but not go on learning."""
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
    return Model(learner, {name: model.regions[name] for name in kept.attributes})


def has_thin_region(model: Model) -> bool:
    return any(len(region.directions) < 2 for each in model.regions.values() for region in each)


def gives_away(model: Model, features: Features) -> bool:
    """Whether the embedding of one of these images can be read off the model: from a learner that
    keeps its examples, or at the end of a region's axis that one unusual example has set."""
    for region in (region for regions in model.regions.values() for region in regions):
        gaps = 1 - cosines(features[FINAL], np.vstack([region.centre, _tips(region)]))
        if (gaps[:, 1:] < _SHARE_OF_GAP * gaps[:, :1]).any():
            return True
    layers, tree = [unit_rows(values) for values in features.values()], model.to_tree()
    return any(
        _any_alike(vectors, images)
        for images in (*layers, np.hstack(layers))
        for vectors in _vectors(tree, images.shape[1])
    )


def _tips(region: Region) -> Floats:
    """(2 * directions, width): where the axes through the centre meet the unit sphere."""
    along = region.directions @ region.centre
    half = np.sqrt(np.maximum(along**2 + 1 - region.centre @ region.centre, 0))
    steps = np.stack([half - along, -half - along])[..., np.newaxis]
    return np.asarray(region.centre + steps * region.directions).reshape(-1, len(region.centre))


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
