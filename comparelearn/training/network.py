"""What the training loop needs of a network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from torch import Tensor, nn
from torch.nn import functional

from comparelearn.logic import Formula

EmbedWords: TypeAlias = Callable[[Sequence[str]], Tensor]
"""Words -> (words, width) text embeddings."""


class Batch(NamedTuple):
    """Some images for each of some tasks. A task is a word or a formula."""

    inputs: Tensor
    """(tasks, images, width)"""
    tasks: Tensor
    """(tasks,) of indices, in the order in which the network met them."""
    truth: Tensor
    """(tasks, images) of 1.0 and 0.0"""


class AdamOptions(NamedTuple):
    factor: float = 1.0
    """Of the learning rate."""
    epsilon: float = 1e-8
    """Adam's. Gradients well below it make small steps, as in plain descent."""


class Network(nn.Module, ABC):
    """An architecture with its loss. Only `add_tasks` and `forward` must be written."""

    scores_are_log_odds = True
    """False for a network with another loss, whose scores are then calibrated."""

    @abstractmethod
    def add_tasks(self, formulas: Sequence[Formula], embed_words: EmbedWords) -> None:
        """Make room for new tasks, which take the next indices."""

    @abstractmethod
    def forward(self, inputs: Tensor, tasks: Tensor) -> Tensor:
        """(tasks, images, width), (tasks,) -> (tasks, images) scores. Higher means true."""

    def compare(self, batch: Batch) -> Tensor:
        """The scores of a comparison batch, whose first half is the similarity batch."""
        scores: Tensor = self(batch.inputs, batch.tasks)
        return scores

    def loss(self, scores: Tensor, truth: Tensor) -> Tensor:
        """-> (tasks,). By default, scores are log-odds."""
        losses = functional.binary_cross_entropy_with_logits(scores, truth, reduction="none")
        return losses.mean(dim=1)

    def outputs(self, scores: Tensor) -> Tensor:
        """What DER++ stores and matches. Bounded, or one confident answer would swamp the rest."""
        return scores.sigmoid()

    def adam_options(self, parameter: str) -> AdamOptions:
        """How the parameter of this name learns."""
        return AdamOptions()

    def before_round(self, sample: Callable[[], Tensor], number: int) -> None:
        """`sample` draws (images, width) inputs from the lesson."""

    def after_lesson(self) -> None:
        """The place to fix what later lessons must not move."""
