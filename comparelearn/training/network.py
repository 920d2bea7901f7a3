"""What the training loop needs of a network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor, nn
from torch.nn import functional

from comparelearn.logic import Formula

EmbedWords: TypeAlias = Callable[[Sequence[str]], Tensor]
"""Words -> (words, width) text embeddings."""

_TASKS_AT_ONCE = 24


class Batch(NamedTuple):
    """Some images for each of some tasks. A task is a word or a formula."""

    inputs: Tensor
    """(tasks, images, width)"""
    tasks: Tensor
    """(tasks,) of indices, in the order in which the tasks were added."""
    truth: Tensor
    """(tasks, images) of 1.0 and 0.0"""
    rivals: Tensor | None = None
    """The only tasks that a loss among an attribute's values may compare. By default, all."""


class AdamOptions(NamedTuple):
    """How the optimiser treats one parameter."""

    factor: float = 1.0
    """Multiplies the learning rate."""
    epsilon: float = 1e-8
    """Adam's epsilon. Gradients well below it make small steps, as in plain gradient descent."""


class Network(nn.Module, ABC):
    """A torch module that scores images for tasks. A task is a concept or a formula.

    A subclass implements `add_tasks` and `forward`, and a `NeuralLearner` trains it. The other
    methods are optional hooks.

    Example:
        >>> from comparelearn.logic import Concept
        >>> class Probe(Network):
        ...     def __init__(self, width):
        ...         super().__init__()
        ...         self.width, self.rows = width, nn.ParameterList()
        ...
        ...     def add_tasks(self, formulas, embed_words):
        ...         self.rows.extend(torch.zeros(self.width, 1) for _ in formulas)
        ...
        ...     def forward(self, inputs, tasks):
        ...         return (inputs @ torch.stack(list(self.rows))[tasks])[..., 0]
        >>> network = Probe(width=8)
        >>> network.add_tasks([Concept("color", "red")], embed_words=None)
        >>> network(torch.randn(1, 5, 8), torch.tensor([0])).shape
        torch.Size([1, 5])
    """

    scores_are_log_odds = True
    """Set it to False if `loss` is overridden so that they are not. They are then calibrated."""
    log_odds_scale = 1.0
    """Multiplies scores that are log-odds, before they become a concept's probabilities."""

    @abstractmethod
    def add_tasks(self, formulas: Sequence[Formula], embed_words: EmbedWords) -> None:
        """Add whatever weights the new tasks need.

        Args:
            formulas: The new tasks. They take the next indices, in this order.
            embed_words: Gives CLIP's text embeddings, for a network that is conditioned on them.
        """

    @abstractmethod
    def forward(self, inputs: Tensor, tasks: Tensor) -> Tensor:
        """Score some images for each of some tasks.

        Args:
            inputs: (tasks, images, width) features.
            tasks: (tasks,) indices, as `add_tasks` assigned them.

        Returns:
            (tasks, images) scores. Higher means that the task is likelier to be true.
        """

    def table(self, inputs: Tensor, tasks: Sequence[int]) -> Tensor:
        """(images, width) -> (images, tasks): every one of the images, for each of the tasks."""
        groups = in_groups(tasks)
        return torch.cat([self(inputs.expand(len(g), -1, -1), torch.tensor(g)) for g in groups]).T

    def compare(self, batch: Batch) -> Tensor:
        """Score a training batch. Its first half is positive, and its second half negative."""
        scores: Tensor = self(batch.inputs, batch.tasks)
        return scores

    def loss(self, scores: Tensor, truth: Tensor) -> Tensor:
        """(tasks, images) scores and truth -> (tasks,) losses. By default, cross-entropy."""
        losses = functional.binary_cross_entropy_with_logits(scores, truth, reduction="none")
        return losses.mean(dim=1)

    def losses(self, batch: Batch, replayed: bool = False) -> tuple[Tensor, Tensor]:
        """-> the (tasks, images) scores and (tasks,) losses of a lesson's batch or a replayed one.

        Override it for a loss that needs more than each task's own scores.
        """
        scores = self(batch.inputs, batch.tasks) if replayed else self.compare(batch)
        return scores, self.loss(scores, batch.truth)

    def outputs(self, scores: Tensor) -> Tensor:
        """Turn scores into what DER++ stores and matches: bounded, so that no entry dominates."""
        return scores.sigmoid()

    def adam_options(self, parameter: str) -> AdamOptions:
        """The optimiser's options for the parameter that `named_parameters` calls so."""
        return AdamOptions()

    def before_lesson(self, presumed: bool) -> None:
        """Called before a lesson. `presumed` says that its negatives are unlabelled images."""

    def before_round(self, sample: Callable[[], Tensor], number: int) -> None:
        """Called before round `number` of a lesson. `sample` draws (images, width) inputs."""

    def after_lesson(self) -> None:
        """Called after a lesson, to freeze what later lessons must not change."""


def in_groups(tasks: Sequence[int]) -> list[Sequence[int]]:
    """Split the tasks into groups that are small enough for one pass."""
    return [tasks[start : start + _TASKS_AT_ONCE] for start in range(0, len(tasks), _TASKS_AT_ONCE)]
