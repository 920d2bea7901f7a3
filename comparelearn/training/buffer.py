"""A replay buffer: a sample of the images of the earlier lessons, each with all of its labels."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from comparelearn.arrays import Floats, Ints
from comparelearn.training.network import Batch

_COLUMNS = "inputs", "truth", "outputs", "tickets"


class Buffer:
    """Each image draws a ticket, which is a hash of its features, and the lowest tickets stay.

    That is a uniform sample of the distinct images, as reservoir sampling gives. But an image that
    comes in several lessons is stored once, and gains their labels.

    Args:
        capacity: The most images that it holds.
        even: Whether each task keeps about as many of its true images as any other.

    Attributes:
        inputs: (images, width)
        truth: (images, tasks) of 1, 0, and NaN where no lesson has said.
        outputs: (images, tasks): the network's outputs at the end of the image's first lesson, or
            of its latest lesson of that task. NaN for a task that came later, without the image.
    """

    def __init__(self, capacity: int, even: bool = False) -> None:
        self.capacity, self._even = capacity, even
        self.inputs = torch.empty(0, 0, dtype=torch.float16)
        self.truth, self.outputs = torch.empty(2, 0, 0)
        self.tickets = torch.empty(0, dtype=torch.int64)

    def __len__(self) -> int:
        return len(self.tickets)

    @property
    def bytes(self) -> int:
        return sum(int(getattr(self, name).nbytes) for name in _COLUMNS)

    def add(
        self, inputs: Tensor, truth: Tensor, outputs_of: Callable[[Tensor], Tensor], seed: int
    ) -> None:
        """Offer a lesson's images. `outputs_of` maps inputs to a table like `truth`."""
        labelled = ~truth.isnan().all(dim=1)
        inputs, truth, stored = inputs[labelled].half(), truth[labelled], len(self)
        tickets, first, places = np.unique(
            np.append(self.tickets, _tickets(inputs, seed)), return_index=True, return_inverse=True
        )
        given, labels, outputs = torch.full((3, len(tickets), truth.shape[1]), torch.nan)
        given[places[stored:]] = truth
        labels[places[:stored], : self.truth.shape[1]] = self.truth
        outputs[places[:stored], : self.truth.shape[1]] = self.outputs
        labels = torch.where(given.isnan(), labels, given)
        turns = _turns(labels.numpy() == 1) if self._even else np.zeros(len(tickets))
        kept = np.argsort(turns, kind="stable")[: self.capacity]

        every = torch.cat([self.inputs.view(stored, inputs.shape[1]), inputs])
        self.inputs, self.truth = every[first[kept]], labels[kept]
        self.tickets = torch.from_numpy(tickets[kept])
        is_old = given[kept].isnan() & torch.from_numpy(first[kept] < stored)[:, None]
        self.outputs = torch.where(is_old, outputs[kept], outputs_of(self.inputs.float()))

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Batch, Tensor]:
        """Draw images, each with one of its labels, which is as often a yes as a no.

        Returns a batch with one image for each task, and the (images, 1) stored outputs.
        """
        rows = self.draw_rows(count, rng)
        truth = self.truth[rows].numpy()
        is_wanted = truth == rng.integers(2, size=(len(rows), 1))
        ranks = rng.random(truth.shape, np.float32) + is_wanted + ~np.isnan(truth)
        tasks = torch.from_numpy(ranks.argmax(axis=1))
        batch = Batch(self.inputs[rows].float()[:, None], tasks, self.truth[rows, tasks, None])
        return batch, self.outputs[rows, tasks, None]

    def draw_rows(self, count: int, rng: np.random.Generator) -> Tensor:
        """Every image is drawn once before any is drawn again."""
        return torch.from_numpy(np.resize(rng.permutation(len(self)), count))

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name).numpy().copy() for name in _COLUMNS}

    def restore(self, state: dict[str, Any], seed: int) -> None:
        if "tickets" not in state:
            state = _from_entries(state, seed)
        for name in _COLUMNS:
            setattr(self, name, torch.tensor(state[name]))


def _tickets(inputs: Tensor, seed: int) -> Ints:
    key = str(seed).encode()
    hashes = (hashlib.sha256(key + row.tobytes()).digest()[:8] for row in inputs.numpy())
    return np.frombuffer(b"".join(hashes), "<i8")


def _turns(is_true: Any) -> Floats:
    """(images,): the round in which each is taken, if the tasks take their true images in turns.

    The images that are true of no task take turns as one more.
    """
    members = np.column_stack([is_true, ~is_true.any(axis=1)])
    return np.asarray(np.where(members, members.cumsum(axis=0), np.inf).min(axis=1))


def _from_entries(state: dict[str, Any], seed: int) -> dict[str, Any]:
    """Migrate a buffer of concept files before format 3, which had a row for each label."""
    tickets, first, places = np.unique(
        _tickets(torch.tensor(state["inputs"]), seed), return_index=True, return_inverse=True
    )
    shape = 2, len(tickets), state["tasks"].max(initial=-1) + 1
    truth, outputs = tables = np.full(shape, np.nan, np.float32)
    tables[:, places, state["tasks"]] = state["truth"], state["outputs"]
    return dict(zip(_COLUMNS, (state["inputs"][first], truth, outputs, tickets), strict=True))
