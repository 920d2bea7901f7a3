"""Continual-learning strategies: how earlier lessons are kept. Any works with any network."""

from typing import Any, ClassVar

import numpy as np
import pydantic
import torch
from torch import Tensor

from comparelearn.arrays import arrays_in
from comparelearn.settings import Settings
from comparelearn.training.buffer import Buffer
from comparelearn.training.network import Batch, Network
from comparelearn.training.sampler import BatchSampler, by_attribute
from comparelearn.utils.registry import Registry

STRATEGIES = Registry["Strategy"](
    "strategy",
    {
        "avalanche-ewc": "comparelearn.training.avalanche:AvalancheEwc",
        "avalanche-replay": "comparelearn.training.avalanche:AvalancheReplay",
        "der++": "comparelearn.training.der:DarkExperienceReplay",
        "er-ace": "comparelearn.training.er_ace:ErAce",
        "even-replay": "comparelearn.training.even_replay:EvenReplay",
        "lwf": "comparelearn.training.lwf:LearningWithoutForgetting",
    },
)


class MemorySettings(Settings):
    """The settings of a strategy, which a config gives under `settings.memory`.

    A strategy with settings of its own subclasses this, and names the class in `settings_type`.
    """

    buffer: pydantic.NonNegativeInt = 2000
    """The most images that the replay buffer holds."""
    draw: pydantic.PositiveInt = 64
    """How many images are replayed at each step."""
    alpha: pydantic.NonNegativeFloat = 2.0
    """The weight of matching earlier outputs."""
    beta: pydantic.NonNegativeFloat = 0.4
    """The weight of the loss on stored labels."""
    even: bool = True
    """Whether each earlier task gets an even share of the buffer, and alpha and beta weigh it
    against one new task. Otherwise the buffer is uniform, and they weigh it against the lesson."""
    mix: float = pydantic.Field(default=0.5, ge=0, le=1)
    """A replayed image of a rival value is moved up to this share of the way to an image of the
    lesson. Its few stored images would otherwise lose the ground between to the new value."""
    penalty: pydantic.NonNegativeFloat = 1e7
    """The weight of a strategy's penalty on moving the parameters, such as EWC's lambda."""


class Strategy:
    """How a network keeps earlier lessons. This base class trains in sequence and replays nothing.

    A subclass sets `name`, overrides any hooks, and is registered with `STRATEGIES.register`.
    A lesson calls `before_lesson`, then `batch_losses` and `extra_loss` at each step, and then
    `after_lesson`.

    Args:
        settings: An instance of the class's `settings_type`.

    Attributes:
        buffer: A sample of the earlier lessons' images. It stays empty without `keeps_buffer`.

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
    """Set it to False if the strategy keeps anything that `state` leaves out. A stopped run then
    restarts."""

    def __init__(self, settings: MemorySettings) -> None:
        self.settings = settings
        self.buffer = Buffer(settings.buffer if self.keeps_buffer else 0, settings.even)

    def before_lesson(self, network: Network, lesson: BatchSampler) -> None:
        """Called once the lesson's tasks are added to the network, and again if a run resumes."""

    def batch_losses(self, network: Network, batch: Batch) -> Tensor:
        """Compute the (tasks,) losses on one batch of the current lesson."""
        return network.losses(batch)[1]

    def extra_loss(self, network: Network, rng: np.random.Generator) -> Tensor | float:
        """Compute what is added to each task's loss at every training step.

        Args:
            network: The network in training.
            rng: The generator to draw with, so that a resumed run equals an uninterrupted one.

        Returns:
            A scalar, or 0.0 to add nothing.
        """
        return 0.0

    def after_lesson(self, network: Network, lesson: BatchSampler, seed: int) -> None:
        """Called without gradients. It offers the lesson's images to the buffer."""

        def outputs_of(inputs: Tensor) -> Tensor:
            return network.outputs(network.table(inputs, range(len(lesson.formulas))))

        if self.buffer.capacity:
            self.buffer.add(lesson.inputs, lesson.truth(), outputs_of, seed)

    def state(self) -> dict[str, Any]:
        """What it keeps beside the buffer, as arrays and JSON values, for `restore`."""
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        pass

    def buffer_images(self) -> int:
        return len(self.buffer)

    def buffer_bytes(self) -> int:
        return self.buffer.bytes + sum(each.nbytes for each in arrays_in(self.state()))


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

    def before_lesson(self, network: Network, lesson: BatchSampler) -> None:
        self._lesson, new = lesson, {*lesson.tasks}
        groups = by_attribute(lesson.formulas.values()).values()
        self._rivals = [task for own in groups if new & {*own} for task in own if task not in new]
        """The earlier values that those of this lesson exclude."""

    def extra_loss(self, network: Network, rng: np.random.Generator) -> Tensor | float:
        if not (self.settings.beta and len(self.buffer)):
            return 0.0
        past = self._mixed(self.buffer.draw(self.settings.draw, rng)[0], rng)
        return self.settings.beta * self._weight * network.losses(past, replayed=True)[1].mean()

    @property
    def _weight(self) -> float:
        """The loop adds the extra loss to each new task's, so an even one is divided among them."""
        earlier = self.buffer.truth.shape[1]  # A resumed lesson's own count includes its tasks.
        return earlier / len(self._lesson.tasks) if self.settings.even else 1.0

    def _mixed(self, past: Batch, rng: np.random.Generator) -> Batch:
        """Remix (Chou et al., 2020): a blend of a rare class and a common one is the rare one."""
        if not (self.settings.mix and self._rivals):
            return past
        lesson, count = self._lesson, len(past.tasks)
        is_rare = past.truth * torch.isin(past.tasks, torch.tensor(self._rivals))[:, None]
        shares = self.settings.mix * is_rare * torch.from_numpy(rng.random((count, 1), np.float32))
        partners = lesson.inputs[rng.integers(len(lesson.inputs), size=count), None]
        return past._replace(inputs=past.inputs.lerp(partners, shares[..., None]))
