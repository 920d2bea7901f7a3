"""What the training loop needs of a network."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor, nn
from torch.nn import functional

from comparelearn.logic import Formula


class Batch(NamedTuple):
    """Some images for each of some tasks. A task is a word or a formula."""

    inputs: Tensor
    """(tasks, images, width)"""
    tasks: Tensor
    """(tasks,) of indices, in the order in which the network met them."""
    truth: Tensor
    """(tasks, images) of 1.0 and 0.0"""


class Network(nn.Module, ABC):
    """An architecture with its loss."""

    @abstractmethod
    def add_tasks(self, formulas: Sequence[Formula]) -> None:
        """Make room for new tasks, which take the next indices."""

    @abstractmethod
    def forward(self, inputs: Tensor, tasks: Tensor) -> Tensor:
        """(tasks, images, width), (tasks,) -> (tasks, images) scores. Higher means true."""

    def loss(self, scores: Tensor, truth: Tensor) -> Tensor:
        """-> (tasks,). By default, scores are log-odds."""
        losses = functional.binary_cross_entropy_with_logits(scores, truth, reduction="none")
        return losses.mean(dim=1)

    def compare(self, batch: Batch) -> Tensor:
        """The scores of a comparison batch, whose first half is the similarity batch."""
        scores: Tensor = self(batch.inputs, batch.tasks)
        return scores
