"""Draw a lesson's training batches. The network sees these, and never the labels themselves."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from comparelearn.arrays import Ints
from comparelearn.data.batches import ComparisonBatches
from comparelearn.logic import NO, YES, Concept, Formula
from comparelearn.training.network import Batch

_SAMPLE_PAIRS = 1024


class BatchSampler:
    """A lesson, as the training loop and a strategy see it.

    Args:
        inputs: (images, width)
        sources: The batches of each of the lesson's tasks.
        presumed: Whether the negative images are unlabelled ones, of which some are positive.
        earlier: The tasks of the earlier lessons, which have the first indices.

    Attributes:
        tasks: The indices of the lesson's tasks.
        formulas: What each index stands for, in this lesson and the earlier ones.
    """

    def __init__(
        self,
        inputs: Tensor,
        sources: Mapping[int, ComparisonBatches],
        presumed: bool = False,
        earlier: Sequence[Formula] = (),
    ) -> None:
        self.presumed, self.earlier = presumed, earlier
        self.inputs = inputs
        self.tasks = list(sources)
        self.formulas = dict(enumerate(earlier)) | {n: e.formula for n, e in sources.items()}
        self.words = sum(isinstance(each.formula, Concept) for each in sources.values())
        """How many of the tasks are single words."""
        self._sources = sources

    def truth(self) -> Tensor:
        """(images, all tasks so far) of 1 and 0, and NaN for what this lesson does not say."""
        table = torch.full((len(self.inputs), len(self.formulas)), torch.nan)
        for task, source in self._sources.items():
            table[source.verdicts == YES, task], table[source.verdicts == NO, task] = 1, 0
        return table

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


def by_attribute(formulas: Iterable[Formula]) -> dict[str, list[int]]:
    """Group the indices of the tasks that exclude each other. Any formula is a group of its own."""
    groups: dict[str, list[int]] = {}
    for task, each in enumerate(formulas):
        groups.setdefault(each.attribute if isinstance(each, Concept) else f"({each})", []).append(
            task
        )
    return groups
