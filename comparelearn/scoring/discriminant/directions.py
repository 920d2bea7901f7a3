"""For each word, the direction that sets its likes apart: in whole images, and in their regions.

Each function fits several times at once. `training` is (fits, examples), and says which examples
each fit may use. The result is (fits, width, words). Every direction has a variance of 1 among the
reference images, so that the scores of one fit can calibrate another's.
"""

import numpy as np
import scipy.special

from comparelearn.arrays import REGION_SCALE, REGIONS, Bools, Features, Floats, Ints
from comparelearn.data.labels import Examples
from comparelearn.logic import NO, YES
from comparelearn.scoring.discriminant.fisher import solve_with_ridge
from comparelearn.scoring.discriminant.linear import StandardLayer
from comparelearn.scoring.discriminant.scatter import Scatter
from comparelearn.scoring.shared_work import work_on
from comparelearn.utils.parallel import batched

_COLLECTION_AS_UNLIKES = 10
"""The mean of the reference images counts as at most this many unlikes."""
_COLUMNS_AT_ONCE = 64

_REGION_REFERENCE_ROWS = 512
_REGION_RIDGE = 4.0
"""In mean variances. With less, a few likes pick directions that hold mostly noise."""
_REGION_ROUNDS = 2
_REGION_TEMPERATURE = 0.7
"""In standard deviations. An image's regions that score this close to its best also count."""
_REGION_EXAMPLES, _LEAST_REGION_EXAMPLES = 1024, 32
"""The most likes, and the most unlikes, that an attribute's words use together, and each alone."""


def image_directions(
    layer: StandardLayer, truth: Ints, training: Bools, words: Ints | None = None
) -> Floats:
    """Fisher's direction of each word against its unlikes and the reference images.

    Args:
        layer: The examples and the reference images.
        truth: (examples, words) of YES, NO and UNKNOWN.
        training: Which examples each fit may use.
        words: The columns of `truth` to fit. By default, all.
    """
    inputs, reference = layer.examples, layer.reference
    squares = layer.work.once("squares", lambda: np.vecdot(inputs, inputs))
    is_like, own = truth == YES, truth if words is None else truth[:, words]
    groups = np.where(is_like.any(axis=1), is_like.argmax(axis=1), truth.shape[1])
    scatter, fits = Scatter(layer, groups, training), list[Floats]()
    # Several fits share each pass over the inputs, unless the words alone make it worth its while.
    for numbers in batched(range(len(training)), 1 + _COLUMNS_AT_ONCE // own.shape[1]):
        likes, unlikes = (
            np.hstack([*(training[numbers, :, np.newaxis] & (own == side))]) for side in (YES, NO)
        )
        belief = _belief_in_unlikes(inputs, unlikes, squares)
        gaps = inputs.T @ _gap_weights(likes, unlikes, belief)
        fits += map(scatter.solve, numbers, np.hsplit(gaps, len(numbers)))
    spreads = (reference @ np.hstack(fits)).std(axis=0).reshape(len(fits), 1, -1)
    return np.asarray(np.stack(fits) / (spreads + 1e-12))


def region_directions(
    examples: Examples,
    reference: Features,
    training: Bools,
    hints: Floats,
    words: Ints,
) -> tuple[Floats, Floats]:
    """Find the region that shows each word in its likes, and the direction that sets those apart.

    Each round weighs an image's regions by any boxes and by the last round's direction, starting
    from the word's name, and compares the likes' best regions with the unlikes' best.

    Args:
        examples: Those of one attribute, with REGIONS.
        reference: The reference images', likewise.
        training: Which examples each fit may use.
        hints: (words, width): the direction of each name, with a length from 0 to 1 by its trust.
        words: The columns of the labels to fit.

    Returns:
        The directions, and the mean reference region.
    """
    _, count, width = (regions := examples.features[REGIONS]).shape
    truth, meant = examples.labels.truth, examples.log_region_shares()
    work = work_on(reference)
    centre, covariance, whitening = work.once("whitening", lambda: _whitening(reference[REGIONS]))

    def standard(rows: Floats) -> Floats:
        return np.asarray(rows / np.sqrt(np.vecdot(rows @ covariance, rows) + 1e-20)[..., None])

    most = max(_LEAST_REGION_EXAMPLES, _REGION_EXAMPLES // truth.shape[1])
    hints = standard(hints) * np.linalg.norm(hints, axis=1, keepdims=True)
    fits = []
    for column, hint in zip(truth.T[words], hints, strict=True):
        rows = np.concatenate([np.flatnonzero(column == side)[:most] for side in (YES, NO)])
        points = regions[rows].reshape(-1, width) / np.float32(REGION_SCALE) - centre
        used, is_like = training[:, rows].T, column[rows, None] == YES
        likes, unlikes = used & is_like, used & ~is_like
        means = points.reshape(len(rows), count, width).mean(axis=1)
        belief = _belief_in_unlikes(means, unlikes, np.vecdot(means, means))
        weights = _gap_weights(likes, unlikes, belief)
        directions = np.zeros((len(training), width), np.float32)
        for _ in range(_REGION_ROUNDS):
            scores = (points @ (hint + directions).T).reshape(-1, count, len(training))
            shares = weights[:, np.newaxis] * scipy.special.softmax(
                scores / _REGION_TEMPERATURE
                + meant[rows, :, np.newaxis] * is_like[..., np.newaxis],
                axis=1,
            )
            directions = standard(shares.reshape(len(points), -1).T @ points @ whitening)
        fits.append(directions)
    return np.stack(fits, axis=-1), centre


def _whitening(reference: Ints) -> tuple[Floats, Floats, Floats]:
    """The reference regions' mean and covariance, and the inverse of that with a ridge."""
    width = reference.shape[2]
    sample = reference[:_REGION_REFERENCE_ROWS].reshape(-1, width) / np.float32(REGION_SCALE)
    centre = sample.mean(axis=0)
    sample -= centre
    covariance = sample.T @ sample / len(sample)
    ridge = _REGION_RIDGE * np.trace(covariance) / width + 1e-9
    inverse = solve_with_ridge(covariance.copy(), ridge, np.eye(width, dtype=np.float32))
    return centre, covariance, inverse


def _gap_weights(likes: Bools, unlikes: Bools, belief: Floats) -> Floats:
    """Weights on the examples that give, for each column, the mean like less the mean unlike.

    The mean unlike is shrunk to the reference images' mean, which is 0, by the factor `belief`.
    """
    against = belief * unlikes / np.maximum(unlikes.sum(axis=0), 1)
    return np.asarray(likes / likes.sum(axis=0) - against, np.float32)


def _belief_in_unlikes(points: Floats, unlikes: Bools, squares: Floats) -> Floats:
    """For each column, how far the unlikes' mean is more than noise, as in James and Stein's rule.

    Random unlikes say less than the reference images do. Near misses, or unlikes from the same
    camera as the likes, say what the likes must not be recognised by. `squares` are the points'
    squared lengths.
    """
    counts, sums = unlikes.sum(axis=0), unlikes.T.astype(np.float32) @ points
    total, own = np.vecdot(sums, sums), squares @ unlikes
    shared = (total - own) / (total + 1e-12) * counts / np.maximum(counts - 1, 1)
    return np.asarray(np.clip(shared, counts / (counts + _COLLECTION_AS_UNLIKES), 1))
