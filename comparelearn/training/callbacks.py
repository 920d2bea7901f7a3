"""What the training loop reports after each step, for logging and plotting."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class TrainingStep:
    """One finished step, as `Resources(on_step=...)` receives it. Counts start at 0.

    Example:
        >>> from comparelearn.learners import Resources
        >>> losses = []
        >>> resources = Resources(on_step=lambda step: losses.append(step.loss))
    """

    lesson: int
    step: int
    """The step within the lesson. A resumed run repeats those since its last checkpoint."""
    steps: int
    """The most steps that a lesson takes, so `lesson * steps + step` orders a whole run."""
    losses: Mapping[str, float]
    """The loss of each word or formula that the step trained, by its text."""
    strategy_loss: float
    """What the strategy added to each of them, such as the loss on replayed entries."""

    @property
    def loss(self) -> float:
        """The mean of `losses`."""
        return sum(self.losses.values()) / len(self.losses)


OnStep: TypeAlias = Callable[[TrainingStep], None]
