"""The direction of the regions that show each word, from examples that are whole images.

Each round weighs an example's regions by how well they show its word, starting from the name and
any box. The weighted regions are then regressed on, as a layer is.
"""

import numpy as np
import scipy.special

from comparelearn.arrays import REGION_SCALE, REGIONS, Floats, Ints, best_of_regions, region_scores
from comparelearn.scoring.discriminant.evidence import Evidence, nothing
from comparelearn.scoring.discriminant.linear import Terms
from comparelearn.scoring.discriminant.task import Task
from comparelearn.utils.parallel import batched

_ROUNDS = 2
_MOST_EXAMPLES, _LEAST_A_VALUE = 2048, 8
_IMAGES_AT_ONCE = 256
_HINT_BY_TRUST = (0.5, 0.9), (0.0, 1.0)
"""Even a faint hint decides among the regions, so a doubtful name gives none."""


def of_regions(task: Task, targets: Floats, names: Evidence, trust: Floats) -> Evidence:
    if REGIONS not in task.features:
        return nothing(task)
    used, whitening = _capped(task.classes), task.region_whitening()
    regions, copies = task.features[REGIONS][used], task.copies[used][:, used]
    hints = next(iter(names.terms.regions), np.zeros((regions.shape[2], task.words), np.float32))
    hints = hints * (np.interp(trust, *_HINT_BY_TRUST) / whitening.spreads(hints)).astype(
        np.float32
    )
    words = _words_to_look_for(task, names)[used]
    of_name = scores = _products(regions, hints.T[words])
    meant = 0 if task.region_shares is None else np.log(task.region_shares[used])
    for _ in range(_ROUNDS):
        shares = scipy.special.softmax(scores / task.settings.region_temperature + meant, axis=1)
        pooled = np.einsum("ir,irw->iw", np.asarray(shares / REGION_SCALE, np.float32), regions)
        fit = task.ridge(whitening(pooled), task.weights[used]).fit(targets[used], copies)
        weights, biases = whitening.on_points(fit.directions)
        pulls = fit.pulls @ whitening.matrix.T
        pulled = _products(regions, pulls) - (pulls @ whitening.centre)[:, np.newaxis]
        own = _products(regions, weights.T[words])
        own -= pulled * fit.residuals[np.arange(len(used)), words, np.newaxis]
        scores = of_name + own / whitening.spreads(weights)[words, np.newaxis]

    terms, held_out = Terms({}, [weights], biases), np.empty_like(targets)
    others = np.setdiff1d(np.arange(len(targets)), used)
    held_out[others] = terms({REGIONS: task.features[REGIONS][others]})
    for part in batched(range(len(used)), _IMAGES_AT_ONCE):
        every = region_scores(regions[part], weights)
        every -= pulled[part, :, np.newaxis] * fit.residuals[part, np.newaxis]
        held_out[used[part]] = best_of_regions(every) + biases
    return Evidence(terms, held_out, task.in_reference(terms(task.reference), held_out))


def _capped(classes: Ints) -> Ints:
    """The first rows of each class, so that many examples cost no more than two thousand do."""
    order = np.argsort(classes, kind="stable")
    _, starts, sizes = np.unique(classes[order], return_index=True, return_counts=True)
    ranks = np.arange(len(order)) - np.repeat(starts, sizes)
    return np.sort(order[ranks < max(_LEAST_A_VALUE, _MOST_EXAMPLES // len(sizes))])


def _words_to_look_for(task: Task, names: Evidence) -> Ints:
    """A like's own word. For an unlike, the word that it is most easily taken for."""
    nearest = np.where(task.unlikes > 0, names.examples, -np.inf).argmax(axis=1)
    return np.asarray(np.where(task.likes.any(axis=1), task.likes.argmax(axis=1), nearest))


def _products(regions: Ints, directions: Floats) -> Floats:
    """(images, regions): each image's regions along its own row of `directions`."""
    return np.asarray(np.einsum("irw,iw->ir", regions, directions) / REGION_SCALE)
