"""A replay buffer that holds a uniform sample of all the entries seen so far."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from comparelearn.training.network import Batch


class Reservoir:
    """An entry is one image's features, one task, its label, and the network's output then."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.seen = 0
        self._inputs = torch.empty(0, 0, dtype=torch.float16)
        self._tasks = torch.empty(0, dtype=torch.int64)
        self._truth = torch.empty(0)
        self._outputs = torch.empty(0)

    def __len__(self) -> int:
        return len(self._tasks)

    @property
    def bytes(self) -> int:
        return sum(column.nbytes for column in self._columns().values())

    def add(self, batch: Batch, outputs: Tensor, rng: np.random.Generator) -> None:
        """Sample a batch into the buffer (Vitter's algorithm R). `outputs` is (tasks, images)."""
        count = outputs.numel()
        numbers = self.seen + np.arange(count)
        slots = np.where(numbers < self.capacity, numbers, rng.integers(numbers + 1))
        self.seen += count
        # Where two new entries draw one slot, the later keeps it.
        slots, from_end = np.unique(slots[::-1], return_index=True)
        chosen = torch.from_numpy(count - 1 - from_end[slots < self.capacity])
        places = torch.from_numpy(slots[slots < self.capacity])
        self._grow(min(self.seen, self.capacity), batch.inputs.shape[2])
        task, image = chosen // outputs.shape[1], chosen % outputs.shape[1]
        self._inputs[places] = batch.inputs[task, image].half()
        self._tasks[places] = batch.tasks[task]
        self._truth[places] = batch.truth[task, image]
        self._outputs[places] = outputs[task, image]

    def draw(self, count: int, rng: np.random.Generator, times: int = 1) -> tuple[Batch, Tensor]:
        """-> random entries, as a batch of one image per task, and their (entries, 1) outputs.

        With `times`, that many independent draws of `count` entries follow each other.
        """
        draws = [rng.choice(len(self), min(count, len(self)), replace=False) for _ in range(times)]
        rows = torch.from_numpy(np.concatenate(draws))
        inputs = self._inputs.index_select(0, rows).float()[:, None]
        batch = Batch(inputs, self._tasks[rows], self._truth[rows, None])
        return batch, self._outputs[rows, None]

    def state(self) -> dict[str, Any]:
        return {"seen": self.seen} | {k: v.numpy().copy() for k, v in self._columns().items()}

    def restore(self, state: dict[str, Any]) -> None:
        self.seen = state["seen"]
        columns = (torch.tensor(state[name]) for name in self._columns())
        self._inputs, self._tasks, self._truth, self._outputs = columns

    def _columns(self) -> dict[str, Tensor]:
        columns = self._inputs, self._tasks, self._truth, self._outputs
        return dict(zip(("inputs", "tasks", "truth", "outputs"), columns, strict=True))

    def _grow(self, size: int, width: int) -> None:
        if extra := size - len(self):
            self._inputs = self._inputs.view(len(self), width)
            self._inputs, self._tasks, self._truth, self._outputs = (
                torch.cat([column, column.new_zeros(extra, *column.shape[1:])])
                for column in self._columns().values()
            )
