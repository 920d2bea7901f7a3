"""Draw a lesson's training batches. The network sees these, and never the labels themselves."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from comparelearn.arrays import Ints
from comparelearn.data.batches import ComparisonBatches
from comparelearn.logic import Concept
from comparelearn.training.network import Batch

_TASKS_AT_ONCE = 24
_SAMPLE_PAIRS = 1024


class BatchSampler:
    def __init__(
        self, inputs: Tensor, sources: Mapping[int, ComparisonBatches], presumed: bool = False
    ) -> None:
        """`inputs` is (images, width), and `sources` has the batches of each task.

        `presumed` says that the negative images are unlabelled ones, of which some are positive.
        """
        self.presumed = presumed
        self.inputs = inputs
        self.tasks = list(sources)
        self.names = {task: str(source.formula) for task, source in sources.items()}
        self.words = sum(isinstance(each.formula, Concept) for each in sources.values())
        """How many of the tasks are single words."""
        self._sources = sources

    def rows(self, tasks: Sequence[int], pairs: int, rng: np.random.Generator) -> Ints:
        """-> (tasks, 2 * pairs) rows of `inputs`: the positives, then their negative partners."""
        return np.stack([np.concatenate(self._sources[task].draw(pairs, rng)) for task in tasks])

    def draw(self, tasks: Sequence[int], pairs: int, rng: np.random.Generator) -> Batch:
        rows = self.rows(tasks, pairs, rng)
        images = self.inputs.index_select(0, torch.from_numpy(rows.ravel())).view(*rows.shape, -1)
        truth = (torch.arange(2 * pairs) < pairs).float().expand(len(tasks), -1)
        return Batch(images, torch.tensor(tasks), truth)

    def sample(self, rng: np.random.Generator) -> Tensor:
        """-> (images, width): the inputs of one batch of every task."""
        return self.draw(self.tasks, 1 + _SAMPLE_PAIRS // len(self.tasks), rng).inputs.flatten(0, 1)


def in_groups(tasks: Sequence[int]) -> list[Sequence[int]]:
    """Split the tasks into groups that are small enough for one training step."""
    return [tasks[start : start + _TASKS_AT_ONCE] for start in range(0, len(tasks), _TASKS_AT_ONCE)]
