"""Continual-learning strategies: what is replayed in training. Any works with any network."""

from typing import ClassVar

import numpy as np
import pydantic
from torch import Tensor
from torch.nn import functional

from comparelearn.settings import Settings
from comparelearn.training.network import Batch, Network
from comparelearn.training.reservoir import Reservoir
from comparelearn.utils.registry import Registry

STRATEGIES = Registry["Strategy"](
    "strategy",
    {
        "avalanche-ewc": "comparelearn.training.avalanche:AvalancheEwc",
        "avalanche-replay": "comparelearn.training.avalanche:AvalancheReplay",
    },
)


class MemorySettings(Settings):
    """The settings of a strategy, which a config gives under `settings.memory`.

    A strategy with settings of its own subclasses this, and names the class in `settings_type`.
    """

    buffer: pydantic.NonNegativeInt = 2000
    """The most entries that the replay buffer holds."""
    draw: pydantic.PositiveInt = 64
    """How many entries are replayed at each step."""
    alpha: pydantic.NonNegativeFloat = 0.2
    """The weight of matching stored outputs."""
    beta: pydantic.NonNegativeFloat = 3.0
    """The weight of the loss on stored labels."""
    penalty: pydantic.NonNegativeFloat = 1e7
    """The weight of a strategy's penalty on moving the parameters, such as EWC's lambda."""


class Strategy:
    """How a network keeps earlier lessons. This base class trains in sequence and replays nothing.

    A subclass sets `name`, overrides `extra_loss`, and is registered with `STRATEGIES.register`.

    Args:
        settings: An instance of the class's `settings_type`.

    Attributes:
        buffer: A sample of the past training entries. It stays empty unless `keeps_buffer` is set.

    Example:
        >>> class DecaySettings(MemorySettings):
        ...     decay: float = 1e-4
        >>> class WeightDecay(Strategy):
        ...     name = "weight-decay"
        ...     settings_type = DecaySettings
        ...
        ...     def extra_loss(self, network, rng):
        ...         squares = sum(each.square().sum() for each in network.parameters())
        ...         return self.settings.decay * squares
        >>> WeightDecay(DecaySettings(decay=0.01)).settings.decay
        0.01
    """

    name: ClassVar[str]
    settings_type: ClassVar[type[MemorySettings]] = MemorySettings
    in_sequence: ClassVar[bool] = True
    """Whether lessons come one after another. Otherwise they are merged into one."""
    keeps_buffer: ClassVar[bool] = False
    can_resume: ClassVar[bool] = True
    """Set it to False if the strategy has state beyond its buffer. A stopped run then restarts."""

    def __init__(self, settings: MemorySettings) -> None:
        self.settings = settings
        self.buffer = Reservoir(settings.buffer if self.keeps_buffer else 0)

    def extra_loss(self, network: Network, rng: np.random.Generator) -> Tensor | float:
        """Compute what is added to each task's loss at every training step.

        Args:
            network: The network in training.
            rng: The generator to draw with, so that a resumed run equals an uninterrupted one.

        Returns:
            A scalar, or 0.0 to add nothing.
        """
        return 0.0

    def after_step(self, batch: Batch, outputs: Tensor, rng: np.random.Generator) -> None:
        """Store a sample of the step's batch, with its (tasks, images) outputs, in the buffer."""
        if self.buffer.capacity:
            self.buffer.add(batch, outputs, rng)

    def buffer_bytes(self) -> int:
        return self.buffer.bytes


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
        return self.settings.beta * network.losses(past, replayed=True)[1].mean()


@STRATEGIES.register
class DarkExperienceReplay(Replay):
    """DER++ (Buzzega et al., NeurIPS 2020): replay, plus matching a second draw's old outputs."""

    name = "der++"

    def extra_loss(self, network: Network, rng: np.random.Generator) -> Tensor | float:
        settings = self.settings
        if not (settings.alpha and len(self.buffer)):
            return super().extra_loss(network, rng)
        # One pass takes both draws, since a pass costs far more than its entries do.
        past, stored = self.buffer.draw(settings.draw, rng, times=2)
        scores, losses = network.losses(past, replayed=True)
        second = len(losses) // 2
        matching = functional.mse_loss(network.outputs(scores[second:]), stored[second:])
        return settings.beta * losses[:second].mean() + settings.alpha * matching
