"""Replay every earlier value as much as a new one: from the buffer, and from its statistics.

A small buffer is soon learned by heart. So further features are drawn from a normal distribution
with the value's mean, and a covariance that the values of an attribute share.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pydantic
import torch
from torch import Tensor

from comparelearn.errors import ComparelearnError
from comparelearn.logic import Concept
from comparelearn.training.network import Batch, Network
from comparelearn.training.sampler import BatchSampler, by_attribute
from comparelearn.training.strategies import MemorySettings, Replay

_OFFSETS = 4096
"""So many offsets from a mean are drawn for a lesson, and each step picks among them."""
_JITTER = 0.01
_WIDEST = 8192


class EvenReplaySettings(MemorySettings):
    beta: pydantic.NonNegativeFloat = 0.3
    mix: float = pydantic.Field(default=0.0, ge=0, le=1)
    statistics: pydantic.NonNegativeFloat = 1.0
    """The weight of the features that are drawn from the statistics, for each value."""
    synthetic: pydantic.PositiveInt = 256
    """How many of them are drawn at each step."""


class _Statistics(NamedTuple):
    """Those of one attribute."""

    tasks: Tensor
    """(values,)"""
    counts: Tensor
    means: Tensor
    """(values, width)"""
    scatter: Tensor
    """(width, width): the sum of the outer products of the offsets from the means."""

    def plus(self, task: int, inputs: Tensor) -> "_Statistics":
        """Add true images of a value, by Chan's rule for merging variances."""
        tasks, counts, means, scatter = self
        if task not in tasks:
            tasks, counts = torch.tensor([*tasks, task]), torch.tensor([*counts, 0.0])
            means = torch.vstack([means, torch.zeros(len(scatter))])
        own = tasks == task
        share, mean = len(inputs) / (counts[own] + len(inputs)), inputs.mean(dim=0)
        offsets = torch.vstack([inputs - mean, (mean - means[own]) * (counts[own] * share).sqrt()])
        means = means + own[:, None] * share * (mean - means)
        return _Statistics(tasks, counts + own * len(inputs), means, scatter + offsets.T @ offsets)

    def offsets(self) -> Tensor:
        covariance = self.scatter / self.counts.sum()
        covariance.diagonal().add_(_JITTER * covariance.diagonal().mean() + torch.finfo().tiny)
        factor: Tensor = torch.linalg.cholesky(covariance)
        return torch.randn(_OFFSETS, len(covariance)) @ factor.T


class EvenReplay(Replay):
    name = "even-replay"
    settings_type = EvenReplaySettings
    settings: EvenReplaySettings

    def __init__(self, settings: MemorySettings) -> None:
        super().__init__(settings)
        self._statistics: dict[str, _Statistics] = {}

    def before_lesson(self, network: Network, lesson: BatchSampler) -> None:
        super().before_lesson(network, lesson)
        if self.settings.statistics and (width := lesson.inputs.shape[1]) > _WIDEST:
            raise ComparelearnError(
                f"even-replay keeps a covariance of at most {_WIDEST:,} inputs, and there are "
                f"{width:,}. Set `memory.statistics` to 0."
            )
        self._with_lesson = self._statistics | dict(self._added(lesson))
        # In a first lesson, the real images are as even as drawn ones would be.
        drawn = self._with_lesson.items() if self._statistics else ()
        self._offsets = {name: each.offsets() for name, each in drawn}

    def extra_loss(self, network: Network, rng: np.random.Generator) -> Tensor | float:
        loss = super().extra_loss(network, rng)
        if self._offsets:
            inputs, tasks = map(torch.cat, zip(*self._drawn(rng), strict=True))
            batch = Batch(inputs[:, None], tasks, torch.ones(len(tasks), 1))
            weight = self.settings.statistics * len(tasks.unique()) / len(self._lesson.tasks)
            loss = loss + weight * network.losses(batch, replayed=True)[1].mean()
        return loss

    def after_lesson(self, network: Network, lesson: BatchSampler, seed: int) -> None:
        super().after_lesson(network, lesson, seed)
        self._statistics, self._offsets = self._with_lesson, {}

    def _drawn(self, rng: np.random.Generator) -> Iterator[tuple[Tensor, Tensor]]:
        """For each attribute: features, and the task that each is true of."""
        every = sum(len(each.tasks) for each in self._with_lesson.values())
        for name, (tasks, _, means, _) in self._with_lesson.items():
            count = math.ceil(self.settings.synthetic * len(tasks) / every)
            values = np.resize(rng.permutation(len(tasks)), count)
            offsets = self._offsets[name][rng.integers(_OFFSETS, size=count)]
            yield means[values] + offsets, tasks[values]

    def _added(self, lesson: BatchSampler) -> Iterator[tuple[str, _Statistics]]:
        """The statistics of the lesson's attributes, with its images."""
        is_true = lesson.truth() == 1
        for name, tasks in by_attribute(lesson.formulas.values()).items():
            first, shown = lesson.formulas[tasks[0]], [t for t in tasks if is_true[:, t].any()]
            # A yes-or-no concept or a formula has no values to be told from.
            if (
                self.settings.statistics
                and shown
                and isinstance(first, Concept)
                and first.word != name
            ):
                own = self._statistics.get(name) or _empty(lesson.inputs.shape[1])
                for task in shown:
                    own = own.plus(task, lesson.inputs[is_true[:, task]])
                yield name, own

    def state(self) -> dict[str, Any]:
        listed = [[n, [each.numpy() for each in own]] for n, own in self._statistics.items()]
        return {"statistics": listed}

    def restore(self, state: dict[str, Any]) -> None:
        self._statistics = {
            n: _Statistics(*map(torch.tensor, own)) for n, own in state["statistics"]
        }


def _empty(width: int) -> _Statistics:
    none = torch.zeros(0)
    return _Statistics(none.long(), none, none.view(0, width), torch.zeros(width, width))
