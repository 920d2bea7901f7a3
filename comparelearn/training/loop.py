"""Train a network on one lesson after another."""

import contextlib
import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pydantic
import torch
from torch import Tensor

from comparelearn.settings import Settings
from comparelearn.training.callbacks import OnStep, TrainingStep
from comparelearn.training.network import AdamOptions, Batch, Network, in_groups
from comparelearn.training.sampler import BatchSampler
from comparelearn.training.strategies import STRATEGIES, MemorySettings, Strategy
from comparelearn.utils.progress import Progress

_STEPS_FOR_A_WORD, _USUAL_LIMIT, _MOST_STEPS = 120, 160, 480
_IMAGES_FOR_A_STEP = 4
_STARTING = 2**30
"""A part of a seed, far from the rounds' numbers."""


class TrainingSettings(Settings):
    """The settings of the training loop. The defaults are those of the papers."""

    pairs: pydantic.PositiveInt = 132
    """Pairs of a positive and a negative image in each batch."""
    unpaired: float = pydantic.Field(default=0.0, ge=0, le=1)
    """The share of the negative images that are drawn at random, not as a positive's partner."""
    rounds: pydantic.PositiveInt = 5
    """Rounds in each lesson."""
    steps: pydantic.PositiveInt | None = 200
    """Batches of each task in each round. With null, a lesson takes 120 for each of its words, or
    two passes over its images if that is more, up to 160. Several words may take up to 480, but
    only one for every four images. From likes alone it takes 160."""
    stop_below: float = 0.008
    """A task whose loss ends a round below this is not trained in the later rounds."""
    learning_rate: pydantic.PositiveFloat = 1e-3
    """AdamW's learning rate."""
    anneal: bool = False
    """Whether the learning rate falls along a cosine within each lesson."""
    weight_decay: pydantic.NonNegativeFloat = 0.0
    """AdamW's weight decay."""
    wrong_labels: float = pydantic.Field(default=0.0, ge=0, lt=0.5)
    """The share of each batch whose label is flipped, to study label noise."""
    strategy: str = "joint"
    """The name of a registered strategy."""
    memory: pydantic.SerializeAsAny[MemorySettings] = pydantic.Field(
        default=MemorySettings(), validate_default=True
    )
    """The strategy's settings: the fields of its `settings_type`."""

    def steps_in_a_round(self, sampler: BatchSampler) -> int:
        if self.steps:
            return self.steps
        images, for_words = len(sampler.inputs), _STEPS_FOR_A_WORD * max(1, sampler.words)
        usual = min(max(for_words, images / self.pairs), _USUAL_LIMIT)
        large = min(for_words, images / _IMAGES_FOR_A_STEP, _MOST_STEPS)
        total = _USUAL_LIMIT if sampler.presumed else max(usual, large)
        return math.ceil(total / self.rounds)

    @pydantic.field_validator("memory", mode="before")
    @classmethod
    def _as_the_strategy_declares(cls, given: Any, info: pydantic.ValidationInfo) -> Any:
        if "strategy" not in info.data:  # It is invalid, and has an error of its own.
            return given
        fields = given.model_dump(exclude_unset=True) if isinstance(given, Settings) else given
        return STRATEGIES[info.data["strategy"]].settings_type.model_validate(fields)


@contextlib.contextmanager
def seeded(*seed: int, device: torch.device | None = None) -> Iterator[np.random.Generator]:
    """Seed torch and numpy for a while, leaving the caller's random state as it was.

    A GPU has its own generator, which dropout there draws from. Give its `device` to seed that too.
    """
    rng = np.random.default_rng(seed)
    torch_seed = int(rng.integers(2**63))
    gpus = [device] if device and device.type != "cpu" else []
    with torch.random.fork_rng(gpus, device_type=gpus[0].type if gpus else "cuda"):
        torch.default_generator.manual_seed(torch_seed)
        for gpu in gpus:
            state = torch.Generator(gpu).manual_seed(torch_seed).get_state()
            torch.get_device_module(gpu).set_rng_state(state, gpu)
        yield rng


class Trainer:
    """Trains one network with one strategy, a lesson at a time.

    A round's random numbers depend only on the seed and the numbers of the lesson and the round.
    So a run that is resumed between rounds equals an uninterrupted one.
    """

    def __init__(
        self,
        network: Network,
        settings: TrainingSettings,
        seed: int,
        progress: Progress,
        after_round: Callable[[], None],
        on_step: OnStep | None = None,
    ) -> None:
        self.network = network
        self.settings = settings
        self.strategy = STRATEGIES[settings.strategy](settings.memory)
        self.seed = seed
        self.lessons_done = 0
        self._progress = progress
        self._after_round = after_round
        self._on_step = on_step
        self._round = 0
        self._finished_tasks: list[int] = []
        self._moments: dict[str, dict[str, Tensor]] = {}

    def teach(self, sampler: BatchSampler) -> None:
        """Teach a lesson, or the rest of the one that was interrupted."""
        with seeded(self.seed, self.lessons_done, _STARTING):
            self.strategy.before_lesson(self.network, sampler)
        self.network.train()
        self.network.before_lesson(sampler.presumed)
        if isinstance(self.strategy, StrategyWithLoop):
            self.strategy.teach(self, sampler)
        else:
            self._run_rounds(sampler)
        self.network.after_lesson()
        self.network.eval()
        with torch.no_grad():
            self.strategy.after_lesson(self.network, sampler, self.seed)
        self.lessons_done, self._round, self._finished_tasks = self.lessons_done + 1, 0, []

    def _run_rounds(self, sampler: BatchSampler) -> None:
        """Run the rounds of the current lesson that are not done yet."""
        optimiser = self.optimiser()
        settings, steps = self.settings, self.settings.steps_in_a_round(sampler)
        total = settings.rounds * steps
        most = total if settings.steps else _MOST_STEPS + settings.rounds
        while self._round < settings.rounds:
            active = [task for task in sampler.tasks if task not in self._finished_tasks]
            losses: dict[int, float] = {}
            with seeded(self.seed, self.lessons_done, self._round) as rng:
                # Replay has its own generator, so that it never changes which batches are drawn.
                replay_rng, sample_rng = rng.spawn(2)
                sample = functools.partial(sampler.sample, sample_rng)
                self.network.before_round(sample, self._round)
                for step in range(self._round * steps, (self._round + 1) * steps):
                    self._schedule(optimiser, step / total if settings.anneal else 0)
                    for tasks in in_groups(active):
                        batch = sampler.draw(tasks, settings.pairs, rng)
                        step_losses, extra = self._step(optimiser, batch, replay_rng)
                        losses.update(zip(tasks, step_losses, strict=True))
                    if self._on_step and active:
                        named = {str(sampler.formulas[task]): losses[task] for task in active}
                        self._on_step(TrainingStep(self.lessons_done, step, most, named, extra))
                    self._progress("Teaching", step + 1, total)
            self._finished_tasks += [task for task in active if losses[task] < settings.stop_below]
            self._round += 1
            self._after_round()

    def forget_optimiser(self) -> None:
        self._moments = {}

    def state(self) -> dict[str, Any]:
        moments = {
            name: {key: value.numpy().copy() for key, value in each.items()}
            for name, each in self._moments.items()
        }
        return {
            "random": {"seed": self.seed, "lessons": self.lessons_done, "round": self._round},
            "finished_tasks": list(self._finished_tasks),
            "optimiser": moments,
            "buffer": self.strategy.buffer.state(),
            "strategy": self.strategy.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.seed, self.lessons_done, self._round = state["random"].values()
        self._finished_tasks = list(state["finished_tasks"])
        self._moments = {
            name: {key: torch.tensor(value) for key, value in each.items()}
            for name, each in state["optimiser"].items()
        }
        self.strategy.buffer.restore(state["buffer"], self.seed)
        self.strategy.restore(state.get("strategy", {}))

    def _step(
        self, optimiser: torch.optim.Optimizer, batch: Batch, rng: np.random.Generator
    ) -> tuple[list[float], float]:
        """-> each task's loss, and what the strategy added to it."""
        losses = self.strategy.batch_losses(self.network, batch)
        optimiser.zero_grad()
        extra = torch.as_tensor(self.strategy.extra_loss(self.network, rng))
        # A sum, so that a task's gradient does not depend on how many share its step.
        (losses + extra).sum().backward()
        optimiser.step()
        return losses.tolist(), extra.item()

    def optimiser(self) -> torch.optim.Optimizer:
        """Create an optimiser that keeps the earlier moments. A lesson may have added weights."""
        by_options: dict[AdamOptions, list[Tensor]] = {}
        for name, parameter in self.network.named_parameters():
            by_options.setdefault(self.network.adam_options(name), []).append(parameter)
        rate = self.settings.learning_rate
        groups = [
            {"params": members, "factor": factor, "lr": rate * factor, "eps": epsilon}
            for (factor, epsilon), members in by_options.items()
        ]
        optimiser = torch.optim.AdamW(groups, weight_decay=self.settings.weight_decay, fused=True)
        for name, parameter in self.network.named_parameters():
            optimiser.state[parameter] = self._moments.setdefault(name, {})
        return optimiser

    def _schedule(self, optimiser: torch.optim.Optimizer, done: float) -> None:
        rate = self.settings.learning_rate * (1 + math.cos(math.pi * done)) / 2
        for group in optimiser.param_groups:
            group["lr"] = rate * group["factor"]


class StrategyWithLoop(Strategy, ABC):
    """A strategy that trains in another library's loop, in place of the `Trainer`'s."""

    @abstractmethod
    def teach(self, trainer: Trainer, sampler: BatchSampler) -> None:
        """Train the trainer's network on one lesson."""
