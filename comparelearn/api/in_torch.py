"""Each built-in learner's log-odds in torch, for gradients and for `torch.export`.

The learners in closed form score in numpy, so that a search need not import torch.
"""

import functools
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from comparelearn.arrays import FINAL, REGION_SCALE, REGIONS
from comparelearn.learners import Learner, baselines
from comparelearn.learners.discriminant import Discriminant
from comparelearn.learners.neural import NeuralLearner
from comparelearn.learners.packed import Packed
from comparelearn.learners.per_lesson import PerLesson
from comparelearn.learners.random_ridge import RandomRidge
from comparelearn.learners.running_sums import RunningSumLearner
from comparelearn.scoring.discriminant.attribute import Fitted
from comparelearn.scoring.discriminant.linear import LinearMap

_Tensors: TypeAlias = Mapping[str, Tensor]


def as_tensor(values: Any) -> Tensor:
    tensor = values if isinstance(values, Tensor) else torch.tensor(np.array(values, order="C"))
    return tensor.to("cpu", torch.float32)


def has_torch_form(learner: Learner) -> bool:
    if isinstance(learner, Packed | PerLesson):
        return all(map(has_torch_form, _parts(learner)))
    return isinstance(
        learner, NeuralLearner | Discriminant | baselines.LinearMap | RunningSumLearner
    )


def log_odds(learner: Learner, features: _Tensors) -> Tensor:
    """As `learner.log_odds`."""
    assert learner.calibration is not None
    scale, bias = map(as_tensor, (learner.calibration.scale, learner.calibration.bias))
    scores: Tensor = _scores(learner, features)
    return scores * scale + bias


@functools.singledispatch
def _scores(learner: Learner, features: _Tensors) -> Tensor:
    raise NotImplementedError


@_scores.register
def _of_parts(learner: Packed | PerLesson, features: _Tensors) -> Tensor:
    return torch.hstack([log_odds(each, features) for each in _parts(learner)])


@_scores.register
def _of_network(learner: NeuralLearner, features: _Tensors) -> Tensor:
    return learner.differentiable_scores(features)


@_scores.register
def _of_linear_map(learner: baselines.LinearMap, features: _Tensors) -> Tensor:
    return _affine(functional.normalize(features[FINAL]), learner.weights)


@_scores.register
def _of_running_sums(learner: RunningSumLearner, features: _Tensors) -> Tensor:
    inputs, columns = functional.normalize(_side_by_side(features, learner.layers)), []
    if isinstance(learner, RandomRidge):
        inputs = (inputs @ as_tensor(learner.projection)).relu()
    for name in learner.vocabulary.attributes:
        logits = _affine(inputs, learner.weights[name]).double()
        has_none = learner.calibration and name not in learner.calibration.exhaustive
        chances = functional.pad(logits, (0, 1), value=0 if has_none else -torch.inf).softmax(dim=1)
        columns.append(chances[:, :-1].clamp(1e-36, 1 - 1e-15).logit().float())
    return torch.hstack(columns)


@_scores.register
def _of_discriminant(learner: Discriminant, features: _Tensors) -> Tensor:
    return torch.hstack([_of_attribute(each, features) for each in learner.attributes])


def _of_attribute(fitted: Fitted, features: _Tensors) -> Tensor:
    def mapped(linear: LinearMap) -> Tensor:
        inputs = _side_by_side(features, linear.layers)
        return inputs @ as_tensor(linear.weights) + as_tensor(linear.biases)

    detected = mapped(fitted.detectors)
    for directions in fitted.regions:
        detected = detected + (features[REGIONS] @ as_tensor(directions / REGION_SCALE)).amax(dim=1)
    present = fitted.slope * detected.logsumexp(dim=1, keepdim=True) + fitted.bias
    if fitted.nearness:
        present = present + mapped(fitted.nearness).clamp(max=0).sum(dim=1, keepdim=True)
    which = mapped(fitted.choice) + fitted.detector_share * detected if fitted.choice else detected
    return which.log_softmax(dim=1) + present


def _parts(learner: Packed | PerLesson) -> list[Learner]:
    if isinstance(learner, Packed):
        return [each.learner for each in learner.models]
    return [learner.learners[word] for word in learner.vocabulary]


def _side_by_side(features: _Tensors, layers: list[str]) -> Tensor:
    return torch.hstack([functional.normalize(features[layer]) for layer in layers])


def _affine(inputs: Tensor, weights: Any) -> Tensor:
    return inputs @ as_tensor(weights[:-1]) + as_tensor(weights[-1])
