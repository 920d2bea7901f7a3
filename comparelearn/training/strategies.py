"""Strategies: the order of the lessons, and what is replayed. Any goes with any network."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pydantic
from torch import Tensor
from torch.nn import functional

from comparelearn.registry import Registry
from comparelearn.settings import Settings
from comparelearn.training.network import Batch, Network
from comparelearn.training.reservoir import Reservoir

if TYPE_CHECKING:
    from comparelearn.training.loop import Trainer
    from comparelearn.training.sampler import BatchSampler

STRATEGIES = Registry["Strategy"](
    "strategy",
    {
        "avalanche-ewc": "comparelearn.training.avalanche:AvalancheEwc",
        "avalanche-replay": "comparelearn.training.avalanche:AvalancheReplay",
    },
)


class MemorySettings(Settings):
    buffer: pydantic.NonNegativeInt = 2000
    """The most entries."""
    draw: pydantic.PositiveInt = 64
    """Entries in each draw."""
    alpha: pydantic.NonNegativeFloat = 0.2
    """The weight of matching stored outputs."""
    beta: pydantic.NonNegativeFloat = 1.0
    """The weight of the loss on stored labels."""
    penalty: pydantic.NonNegativeFloat = 1e7
    """The weight of a strategy's penalty on moving the parameters, such as EWC's lambda."""


class Strategy:
    """By itself: one lesson after another, with nothing replayed."""

    name: ClassVar[str]
    in_sequence: ClassVar[bool] = True
    """False to be given all the lessons as one."""
    keeps_buffer: ClassVar[bool] = False
    can_resume: ClassVar[bool] = True
    """False for one that remembers more than its buffer. A stopped run of it starts again."""

    def __init__(self, settings: MemorySettings) -> None:
        self.settings = settings
        self.buffer = Reservoir(settings.buffer if self.keeps_buffer else 0)

    def extra_loss(self, network: Network, rng: np.random.Generator) -> Tensor | float:
        """Added to the loss of each step."""
        return 0.0

    def after_step(self, batch: Batch, outputs: Tensor, rng: np.random.Generator) -> None:
        if self.buffer.capacity:
            self.buffer.add(batch, outputs, rng)

    def buffer_bytes(self) -> int:
        return self.buffer.bytes

    def teach(self, trainer: "Trainer", sampler: "BatchSampler") -> None:
        """One lesson. Only a bridge to another library's loop needs to override this."""
        trainer.run_rounds(sampler)


@STRATEGIES.register
class Joint(Strategy):
    name = "joint"
    in_sequence = False


@STRATEGIES.register
class Sequential(Strategy):
    name = "sequential"


@STRATEGIES.register
class Replay(Strategy):
    name = "replay"
    keeps_buffer = True

    def extra_loss(self, network: Network, rng: np.random.Generator) -> Tensor | float:
        if not (self.settings.beta and len(self.buffer)):
            return 0.0
        past, _ = self.buffer.draw(self.settings.draw, rng)
        return (
            self.settings.beta * network.loss(network(past.inputs, past.tasks), past.truth).mean()
        )


@STRATEGIES.register
class DarkExperienceReplay(Replay):
    """DER++ (Buzzega et al., NeurIPS 2020): replay, and on a second draw the old outputs too."""

    name = "der++"

    def extra_loss(self, network: Network, rng: np.random.Generator) -> Tensor | float:
        on_labels = super().extra_loss(network, rng)
        if not (self.settings.alpha and len(self.buffer)):
            return on_labels
        past, stored = self.buffer.draw(self.settings.draw, rng)
        outputs = network.outputs(network(past.inputs, past.tasks))
        return on_labels + self.settings.alpha * functional.mse_loss(outputs, stored)
