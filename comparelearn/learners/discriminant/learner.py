"""The default learner: a linear discriminant for each attribute.

It does in closed form what comparative learning does by descent: it pulls each similarity batch
together and pushes it from the rest.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pydantic

from comparelearn.arrays import (
    FINAL,
    MIDDLE,
    Bools,
    Features,
    Floats,
    Ints,
    project_unit_rows,
    take,
    unit_rows,
)
from comparelearn.data.labels import Examples
from comparelearn.learners.base import Learner
from comparelearn.learners.calibration import Calibration, fit_platt, fit_temperature
from comparelearn.learners.discriminant.boundaries import calibrate_on_likes, calibrate_on_marks
from comparelearn.learners.discriminant.fisher import Prior, fit_and_validate
from comparelearn.learners.folds import cluster_folds
from comparelearn.logic import NO, UNKNOWN, YES, Vocabulary
from comparelearn.settings import Settings

_ENOUGH_COUNTER_EXAMPLES = 5
_ENOUGH_TO_CHOOSE_LAYERS = 30
# Against a collection: the weight of its covariance and of a ridge, in examples, and how many
# counter-examples its mean is worth.
_COLLECTION_WEIGHT, _COLLECTION_RIDGE, _COLLECTION_EXAMPLES = 0.5, 25.0, 2.0
_COLLECTION_ROWS = 2048
# The covariance of wider features would take longer than all the rest. Only its few directions
# that stand out from the ridge count, and fewer rows find those.
_WIDE, _ROWS_IF_WIDE = 1024, 256


class DiscriminantSettings(Settings):
    shrinkage: pydantic.PositiveFloat = 0.1
    middle_layer_margin: float = 0.03
    """The gain in validation accuracy for which the middle layer is taken. It holds texture and
    material, but is easily upset by a change of scale, so a small gain is not worth it."""


@dataclass(frozen=True)
class _Fit:
    """One attribute's log-odds, as a linear map of some layers."""

    layers: list[str]
    weights: Floats
    """(width, values)"""
    biases: Floats
    correct: Bools
    """(examples,): whether each was answered rightly while it was held out."""


class Discriminant(Learner):
    name = "discriminant"
    settings_type = DiscriminantSettings
    scores_on_threads = True
    settings: DiscriminantSettings

    def fit(self, examples: Examples) -> None:
        attributes = self.vocabulary.attributes
        self._maps = []
        for done, attribute in enumerate(attributes, 1):
            fit = self._fit_best_layers(examples.only(self.vocabulary.only([attribute])))
            self._maps.append((fit.layers, fit.weights, fit.biases))
            self.resources.progress("Teaching", done, len(attributes))
        self.layers = sorted({layer for layers, _, _ in self._maps for layer in layers})
        exhaustive = [attribute for attribute in attributes if examples.is_exhaustive(attribute)]
        ones = np.ones(len(self.vocabulary))
        self.calibration = Calibration(ones, 0 * ones, exhaustive)

    def scores(self, features: Features) -> Floats:
        return np.hstack([_project(features, layers, w) + b for layers, w, b in self._maps])

    def state(self) -> dict[str, Any]:
        return {"maps": [list(each) for each in self._maps]}

    def restore(self, state: dict[str, Any]) -> None:
        self._maps = [tuple(each) for each in state["maps"]]

    def narrow(self, kept: Vocabulary) -> bool:
        maps = dict(zip(self.vocabulary.attributes, self._maps, strict=True))
        self._maps = [maps[name] for name in kept.attributes]
        self.layers = sorted({layer for layers, _, _ in self._maps for layer in layers})
        return True

    def _fit_best_layers(self, examples: Examples) -> _Fit:
        (attribute,) = examples.labels.vocabulary.attributes
        values = examples.labels.values(attribute)
        folds = cluster_folds(examples.features[FINAL], values)
        final = self._fit(examples, values, folds, [FINAL])
        margin = self.settings.middle_layer_margin
        can_compare = len(examples) >= _ENOUGH_TO_CHOOSE_LAYERS and np.ptp(values) > 0
        if MIDDLE not in examples.features or not can_compare or final.correct.mean() > 1 - margin:
            return final
        both = self._fit(examples, values, folds, [FINAL, MIDDLE])
        gains = both.correct.astype(float) - final.correct
        standard_error = gains.std() / np.sqrt(len(gains))
        return both if gains.mean() > max(margin, 2 * standard_error) else final

    def _fit(self, examples: Examples, values: Ints, folds: Ints, layers: list[str]) -> _Fit:
        """Fit in standardised features, and fold the standardisation into the result."""
        inputs = _inputs(examples.features, layers)
        sample = examples.collection and take(examples.collection, slice(_COLLECTION_ROWS))
        reference = inputs if sample is None else _inputs(sample, layers)
        centre = reference.mean(axis=0)
        variances = reference.var(axis=0)
        if len(reference) < _ENOUGH_TO_CHOOSE_LAYERS:  # Too few to tell one variance from another.
            variances[:] = np.vstack([inputs, reference]).var(axis=0).mean()
        spread = np.sqrt(variances + 0.05 * variances.mean() + 1e-12)
        inputs = (inputs - centre) / spread
        prior = Prior(self.settings.shrinkage)
        words = len(examples.labels.vocabulary)
        if sample is None and (values >= 0).all():
            fit = _fit_together(inputs, values, words, folds, prior)
        else:
            collection = None if sample is None else (reference - centre) / spread
            fit = _fit_apart(inputs, examples.labels.truth, collection, folds, prior)
        weights = (fit.weights / spread[:, None]).astype(np.float32)
        return replace(fit, layers=layers, weights=weights, biases=fit.biases - centre @ weights)


def _inputs(features: Features, layers: list[str]) -> Floats:
    return np.hstack([unit_rows(features[layer]) for layer in layers])


def _project(features: Features, layers: list[str], weights: Floats) -> Floats:
    """`_inputs(features, layers) @ weights`"""
    ends = np.cumsum([features[layer].shape[1] for layer in layers])
    parts = zip(layers, np.split(weights, ends[:-1]), strict=True)
    return np.asarray(sum(project_unit_rows(features[layer], part) for layer, part in parts))


def _fit_together(inputs: Floats, values: Ints, words: int, folds: Ints, prior: Prior) -> _Fit:
    """Every example's value is known, be it "none of these": one discriminant tells them apart."""
    counts = np.bincount(values)
    weights, biases, held_out = fit_and_validate(inputs, values, len(counts), folds, prior)
    log_priors = np.log(counts / counts.sum())
    scale = fit_temperature(held_out, values, log_priors)
    weights, biases = scale * weights, scale * biases + log_priors
    if len(counts) > words:
        weights, biases = weights[:, :-1] - weights[:, -1:], biases[:-1] - biases[-1]
    return _Fit([], weights, biases, held_out.argmax(axis=1) == values)


def _fit_apart(
    inputs: Floats, truth: Ints, collection: Floats | None, folds: Ints, prior: Prior
) -> _Fit:
    """Each word against what is known not to show it, and against the collection if given."""
    if collection is not None:
        few = collection[:_ROWS_IF_WIDE] if inputs.shape[1] > _WIDE else collection
        background = few * (_COLLECTION_WEIGHT / len(few)) ** 0.5
        prior = Prior(prior.shrinkage, background, _COLLECTION_RIDGE, _COLLECTION_EXAMPLES)
    has_no_value = ~(truth == YES).any(axis=1)
    correct = np.ones(len(inputs), bool)
    lines = []
    for column in truth.T:
        known = column != UNKNOWN
        holds = column[known] == YES
        own_folds = folds[known].copy()
        for side in (holds, ~holds):  # No fold may take a whole side away.
            if len(np.unique(own_folds[side])) == 1:
                own_folds[side] = -1
        weights, biases, held_out = fit_and_validate(inputs[known], 1 - holds, 2, own_folds, prior)
        direction, offset = weights[:, 0] - weights[:, 1], biases[0] - biases[1]
        scores = held_out[:, 0] - held_out[:, 1]
        if collection is None:
            scale, bias = fit_platt(scores, holds)
        elif (has_no_value & (column == NO)).sum() >= _ENOUGH_COUNTER_EXAMPLES:
            scale, bias = calibrate_on_marks(scores, holds, inputs[known] @ direction + offset)
        else:
            scale, bias = calibrate_on_likes(scores, holds, collection @ direction + offset)
        correct[known] &= (scale * scores + bias > 0) == holds
        lines.append(np.append(scale * direction, scale * offset + bias))
    table = np.column_stack(lines)
    return _Fit([], table[:-1], table[-1], correct)
