"""Train a network on lessons."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from comparelearn.data.batches import ComparisonBatches
from comparelearn.progress import Progress
from comparelearn.training.network import Batch, Network


class Schedule(Protocol):
    @property
    def pairs(self) -> int: ...
    @property
    def rounds(self) -> int: ...
    @property
    def steps(self) -> int: ...
    @property
    def stop_below(self) -> float: ...
    @property
    def learning_rate(self) -> float: ...


_TASKS_AT_ONCE = 24


@contextlib.contextmanager
def seeded(*seed: int) -> Iterator[np.random.Generator]:
    """Seed torch and numpy for a while, leaving the caller's random state as it was."""
    rng = np.random.default_rng(seed)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        yield rng


def draw_batch(
    inputs: Tensor, sources: dict[int, ComparisonBatches], pairs: int, rng: np.random.Generator
) -> Batch:
    """For each task, a similarity batch followed by a dissimilarity batch."""
    rows = np.stack([np.concatenate(source.draw(pairs, rng)) for source in sources.values()])
    truth = (torch.arange(2 * pairs) < pairs).float().expand(len(sources), -1)
    images = inputs.index_select(0, torch.from_numpy(rows.ravel())).view(*rows.shape, -1)
    return Batch(images, torch.tensor(list(sources)), truth)


def train(
    network: Network,
    inputs: Tensor,
    sources: dict[int, ComparisonBatches],
    schedule: Schedule,
    seed: int,
    progress: Progress,
) -> None:
    """Train in rounds. A task whose loss ends a round below `stop_below` leaves the later ones."""
    optimiser = torch.optim.Adam(network.parameters(), schedule.learning_rate, fused=True)
    active = list(sources)
    network.train()
    for round_number in range(schedule.rounds):
        losses: dict[int, float] = {}
        with seeded(seed, round_number) as rng:
            for step in range(schedule.steps):
                for tasks in _groups(active):
                    batch = draw_batch(inputs, {t: sources[t] for t in tasks}, schedule.pairs, rng)
                    loss = network.loss(network.compare(batch), batch.truth)
                    optimiser.zero_grad()
                    loss.sum().backward()
                    optimiser.step()
                    losses.update(zip(tasks, loss.tolist(), strict=True))
                done = round_number * schedule.steps + step
                progress("Teaching", done, schedule.rounds * schedule.steps)
        active = [task for task in active if losses[task] >= schedule.stop_below]
    progress("Teaching", 1, 1)
    network.eval()


def _groups(tasks: Sequence[int]) -> list[Sequence[int]]:
    return [tasks[start : start + _TASKS_AT_ONCE] for start in range(0, len(tasks), _TASKS_AT_ONCE)]
