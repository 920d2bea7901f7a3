"""Predict each example's value from the other examples, to find the labels that look wrong.

Two kinds of evidence are added up. Kernel ridge regression on all layers knows an image's near
neighbours, and its leave-one-out predictions have a closed form. The default learner's detectors
know the concept's name, and find a small subject.
"""

import numpy as np
import scipy.linalg
import scipy.optimize
from scipy.special import expit, softmax

from comparelearn.arrays import FINAL, MIDDLE, REGIONS, Features, Floats, Ints, take, unit_rows
from comparelearn.data.labels import Examples
from comparelearn.scoring.discriminant.detectors import fit_detectors
from comparelearn.utils.parallel import one_blas_thread

ERROR_RATE = 0.05
"""The share of wrong labels that is assumed before looking at the images."""

_RIDGE = 0.3
_MOST_AT_ONCE = 4000
"""The solve takes cubic time, so more examples are dealt into parts of this size."""
_WEIGHTS, _WEIGHT_SPREADS = np.array([4.0, 0.5]), np.array([4.0, 0.5])
"""The prior on the weights of the kernel's scores and of the detectors' log-odds."""
_BIAS_SPREAD = 1.0


def held_out_outcomes(examples: Examples) -> Floats:
    """-> (examples, values + 1) probabilities of one attribute. The last column is "none".

    Unless there are only likes of one word, outcomes that no example has get 0.
    """
    (attribute,) = examples.labels.vocabulary.attributes
    values = examples.labels.values(attribute)
    outcomes, classes = np.unique(values[values >= 0], return_inverse=True)
    with one_blas_thread():
        layers = [layer for layer in (FINAL, MIDDLE) if layer in examples.features]
        detected = np.pad(fit_detectors(examples, layers).held_out, ((0, 0), (0, 1)))
        if len(outcomes) == 1:  # The detector alone has compared them with the index.
            return np.asarray(expit(detected[:, :1] * [1, -1]))
        targets = np.zeros((len(values), len(outcomes)))
        targets[np.flatnonzero(values >= 0), classes] = 1
        evidence = np.stack([_kernel_scores(examples.features, targets), detected[:, outcomes]], -1)
        weights, biases = _fit_weights(evidence[values >= 0], classes)
    table = np.zeros_like(detected)
    table[:, outcomes] = softmax(evidence @ weights + biases, axis=1)
    return table


def _kernel_scores(features: Features, targets: Floats) -> Floats:
    """-> (examples, classes). A row of zeros in `targets` is predicted, but not learned from."""
    scores, is_known = np.empty_like(targets), targets.sum(axis=1) > 0
    order = np.lexsort((targets.argmax(axis=1), is_known))
    parts = -(-len(order) // _MOST_AT_ONCE)
    for rows in (order[part::parts] for part in range(parts)):
        kernel, known = _kernel(take(features, rows)), is_known[rows]
        own = targets[rows[known]]
        centre = own.sum(axis=0) / max(1, len(own))
        inverse = scipy.linalg.inv(kernel[np.ix_(known, known)] + _RIDGE * np.eye(len(own)))
        coefficients = inverse @ (own - centre)
        scores[rows[known]] = own - coefficients / np.diag(inverse)[:, np.newaxis]
        scores[rows[~known]] = centre + kernel[np.ix_(~known, known)] @ coefficients
    return scores


def _kernel(features: Features) -> Floats:
    """A Gaussian kernel in which the embedding, the middle layer and the regions count alike."""
    cosines = []
    for layer, values in features.items():
        points = unit_rows(values.mean(axis=1, dtype=np.float32) if layer == REGIONS else values)
        points -= points.mean(axis=0)
        if layer == MIDDLE:  # A few of its numbers are far larger than the rest.
            points /= points.std(axis=0) + 1e-6
        points = unit_rows(points)
        cosines.append(points @ points.T)
    return np.asarray(np.exp(np.mean(cosines, axis=0) - 1))


def _fit_weights(evidence: Floats, classes: Ints) -> tuple[Floats, Floats]:
    """Fit a softmax on (examples, classes, kinds) of evidence, allowing for wrong labels."""
    count, kinds = evidence.shape[1:]
    is_given = classes[:, np.newaxis] == np.arange(count)
    chance_of_label = np.where(is_given, 1 - ERROR_RATE, ERROR_RATE / (count - 1))
    prior = np.pad(_WEIGHTS, (0, count))
    spreads = np.pad(_WEIGHT_SPREADS, (0, count), constant_values=_BIAS_SPREAD)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        chances = softmax(evidence @ parameters[:kinds] + parameters[kinds:], axis=1)
        joint = chances * chance_of_label
        likelihoods = joint.sum(axis=1, keepdims=True)
        errors, offsets = chances - joint / likelihoods, (parameters - prior) / spreads
        gradient = np.concatenate([np.einsum("ic,ick->k", errors, evidence), errors.sum(axis=0)])
        return offsets @ offsets / 2 - np.log(likelihoods).sum(), gradient + offsets / spreads

    bounds = [(0, None)] * kinds + [(None, None)] * count
    best = scipy.optimize.minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
    return best[:kinds], best[kinds:]
