"""LwF (Li and Hoiem, "Learning without Forgetting", ECCV 2016). It stores no image.

On the new images, the earlier tasks must keep the answers that they had before the lesson. The loss
is the Kullback-Leibler divergence between the two at a temperature, for each attribute among its
earlier values and "none of these".
"""

import copy

import pydantic
import torch
from torch import Tensor
from torch.nn import functional

from comparelearn.training.network import Batch, Network
from comparelearn.training.sampler import BatchSampler, by_attribute
from comparelearn.training.strategies import MemorySettings, Strategy


class LwfSettings(MemorySettings):
    alpha: pydantic.NonNegativeFloat = 1.0
    temperature: pydantic.PositiveFloat = 2.0
    """Divides the scores before they are compared."""


class LearningWithoutForgetting(Strategy):
    name = "lwf"
    settings_type = LwfSettings
    can_resume = False
    settings: LwfSettings
    _teacher: Network | None = None

    def before_lesson(self, network: Network, lesson: BatchSampler) -> None:
        self._tasks = range(len(lesson.earlier))
        self._attributes = [*by_attribute(lesson.earlier).values()]
        self._teacher = copy.deepcopy(network).eval() if self._tasks else None

    def batch_losses(self, network: Network, batch: Batch) -> Tensor:
        losses = super().batch_losses(network, batch)
        if self._teacher is None:
            return losses
        images = batch.inputs.flatten(0, 1)
        with torch.no_grad():
            before = self._teacher.table(images, self._tasks)
        now = network.table(images, self._tasks)
        divergences = [self._divergence(now[:, own], before[:, own]) for own in self._attributes]
        return losses + float(self.settings.alpha) * torch.stack(divergences).mean()

    def _divergence(self, now: Tensor, before: Tensor) -> Tensor:
        ours, target = (
            (functional.pad(scores, (0, 1)) / self.settings.temperature).log_softmax(dim=1)
            for scores in (now, before)
        )
        return functional.kl_div(ours, target, reduction="batchmean", log_target=True)
