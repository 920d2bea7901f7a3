"""Tell an attribute's values apart with one Fisher discriminant, on the layers that do it best."""

from dataclasses import dataclass

import numpy as np

from comparelearn.arrays import FINAL, MIDDLE, Bools, Features, Ints
from comparelearn.scoring.calibration import fit_temperature
from comparelearn.scoring.discriminant.fisher import Moments, fit_and_validate
from comparelearn.scoring.discriminant.linear import LinearMap, Standardiser
from comparelearn.scoring.folds import cluster_folds

_ENOUGH_TO_CHOOSE_LAYERS = 30


@dataclass(frozen=True)
class _Fit:
    map: LinearMap
    """Gives each class's logit."""
    correct: Bools
    """(examples,): whether its class scored highest while it was held out."""


def fit_values(features: Features, classes: Ints, shrinkage: float, margin: float) -> LinearMap:
    """Fit on the final layer, and add the middle one if it gains `margin` in held-out accuracy."""
    folds = cluster_folds(features[FINAL], classes)
    final = _fit(features, [FINAL], classes, folds, shrinkage)
    can_compare = MIDDLE in features and len(classes) >= _ENOUGH_TO_CHOOSE_LAYERS
    if not can_compare or final.correct.mean() > 1 - margin:
        return final.map
    both = _fit(features, [FINAL, MIDDLE], classes, folds, shrinkage)
    gains = both.correct.astype(float) - final.correct
    standard_error = gains.std() / np.sqrt(len(gains))
    return (both if gains.mean() > max(margin, 2 * standard_error) else final).map


def refit_values(
    before: LinearMap, features: Features, classes: Ints, kept: Ints, shrinkage: float
) -> LinearMap:
    """Fit without validation, on the layers and the scale of an earlier fit.

    `before` has the earlier outputs of the classes `kept`, whose examples are the same.
    """
    standardise, counts = Standardiser(features, before.layers), np.bincount(classes)
    moments = Moments.of(standardise(features), classes, len(counts))
    _, weights, biases = standardise.on_raw_features(*moments.discriminant(shrinkage))
    scale = np.vdot(weights[:, kept], before.weights) / np.vdot(weights[:, kept], weights[:, kept])
    weights, biases = scale * weights, scale * biases + np.log(counts / counts.sum())
    # Logits are known up to a term that all classes share, which must be that of the earlier fit.
    weights += (before.weights - weights[:, kept]).mean(axis=1, keepdims=True)
    return LinearMap(before.layers, weights, biases + np.mean(before.biases - biases[kept]))


def _fit(
    features: Features, layers: list[str], classes: Ints, folds: Ints, shrinkage: float
) -> _Fit:
    standardise, counts = Standardiser(features, layers), np.bincount(classes)
    inputs = standardise(features)
    weights, biases, held_out = fit_and_validate(inputs, classes, len(counts), folds, shrinkage)
    log_priors = np.log(counts / counts.sum())
    scale = fit_temperature(held_out, classes, log_priors)
    logits = standardise.on_raw_features(scale * weights, scale * biases + log_priors)
    return _Fit(logits, held_out.argmax(axis=1) == classes)
