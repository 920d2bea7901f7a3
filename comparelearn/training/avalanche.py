"""A bridge to Avalanche: the concept stream as its benchmark, and its strategies as baselines.

A sample is one entry of a comparison batch. Its input is the image's features with the task's
index appended, and its class is 1 for yes and 0 for no.
"""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from comparelearn.arrays import FINAL
from comparelearn.data.batches import ComparisonBatches
from comparelearn.errors import ComparelearnError
from comparelearn.training.lessons import Lesson
from comparelearn.training.loop import StrategyWithLoop, Trainer, seeded
from comparelearn.training.network import Network
from comparelearn.training.sampler import BatchSampler
from comparelearn.training.strategies import MemorySettings
from comparelearn.utils.extras import import_extra

_benchmarks, _datasets, _training, _plugins = (
    import_extra(f"avalanche.{module}", "The bridge to Avalanche", "avalanche")
    for module in ("benchmarks", "benchmarks.utils", "training", "training.plugins")
)


def concept_benchmark(lessons: Sequence[Lesson], pairs: int = 1024, seed: int = 0) -> Any:
    """Turn lessons into an Avalanche benchmark on the images' final embeddings.

    Args:
        lessons: The stream. Tasks are numbered in the order in which they first appear in it.
        pairs: How many pairs of a positive and a negative image each task of a lesson gets.
        seed: Decides which pairs are drawn.

    Returns:
        A `CLScenario` with one training experience for each lesson.

    Example:
        >>> from comparelearn.data.labels import Examples, Labels
        >>> labels = Labels.from_columns({"color": ["blue", "red"]})
        >>> examples = Examples({"final": np.eye(2, dtype=np.float32)}, labels)
        >>> lessons = [Lesson([concept], examples) for concept in labels.vocabulary]
        >>> len(concept_benchmark(lessons, pairs=4).train_stream)
        2
    """
    rng = np.random.default_rng(seed)
    tasks = list(dict.fromkeys(formula for lesson in lessons for formula in lesson.formulas))
    experiences = []
    for lesson in lessons:
        labels, inputs = lesson.examples.labels, torch.tensor(lesson.examples.features[FINAL])
        sources = {tasks.index(each): ComparisonBatches(each, labels) for each in lesson.formulas}
        experiences.append(_dataset(BatchSampler(inputs, sources), pairs, rng))
    return _benchmarks.benchmark_from_datasets(train=experiences)


class _Entries(torch.utils.data.Dataset[tuple[Tensor, int]]):
    """A data set that stores only row numbers, as Avalanche's buffer keeps each one in memory."""

    def __init__(self, sampler: BatchSampler, pairs: int, rng: np.random.Generator) -> None:
        self._inputs = sampler.inputs
        self._rows = sampler.rows(sampler.tasks, pairs, rng).ravel().tolist()
        self._tasks = torch.tensor(sampler.tasks).float().repeat_interleave(2 * pairs)[:, None]
        self.targets = ([1] * pairs + [0] * pairs) * len(sampler.tasks)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        return torch.cat([self._inputs[self._rows[index]], self._tasks[index]]), self.targets[index]


def _dataset(sampler: BatchSampler, pairs: int, rng: np.random.Generator) -> Any:
    entries = _Entries(sampler, pairs, rng)
    one_task = _datasets.DataAttribute(
        [0] * len(entries), "targets_task_labels", use_in_getitem=True
    )
    targets = _datasets.DataAttribute(entries.targets, "targets")
    return _datasets.AvalancheDataset([entries], data_attributes=[targets, one_task])


class _Classifier(nn.Module):
    """Give the network two logits, whose cross-entropy equals its own yes-or-no loss."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, samples: Tensor) -> Tensor:
        log_odds = self.network(samples[:, None, :-1], samples[:, -1].long())
        return torch.cat([torch.zeros_like(log_odds), log_odds], dim=1)


class _Bridge(StrategyWithLoop):
    """Train in Avalanche's loop, with our optimiser and as many samples as our loop would draw."""

    can_resume = False

    def __init__(self, settings: MemorySettings) -> None:
        super().__init__(settings)
        self._strategy: Any = None

    @abstractmethod
    def _create(self, **common: Any) -> Any: ...

    def teach(self, trainer: Trainer, sampler: BatchSampler) -> None:
        settings, network = trainer.settings, trainer.network
        if not network.scores_are_log_odds:
            raise ComparelearnError("Avalanche's strategies need a network that gives log-odds.")
        optimiser = trainer.optimiser()
        with (
            warnings.catch_warnings(record=True),  # It warns of its own deprecated calls.
            seeded(trainer.seed, trainer.lessons_done) as rng,
        ):
            self._strategy = self._strategy or self._create(
                model=_Classifier(network),
                optimizer=optimiser,
                criterion=nn.CrossEntropyLoss(),
                train_mb_size=2 * settings.pairs,
                evaluator=_plugins.EvaluationPlugin(loggers=[]),
            )
            self._strategy.optimizer = optimiser
            network.before_round(lambda: sampler.sample(rng), 0)
            steps = settings.rounds * settings.steps_in_a_round(sampler)
            samples = _dataset(sampler, steps * settings.pairs, rng)
            self._strategy.train(
                _benchmarks.benchmark_from_datasets(train=[samples]).train_stream[0]
            )


class AvalancheReplay(_Bridge):
    name = "avalanche-replay"

    def _create(self, **common: Any) -> Any:
        return _training.Replay(mem_size=self.settings.buffer, **common)

    def buffer_images(self) -> int:
        """Its entries, each of which is an image with one label."""
        return len(self._strategy.plugins[0].storage_policy.buffer)

    def buffer_bytes(self) -> int:
        buffer = self._strategy.plugins[0].storage_policy.buffer
        return int(len(buffer) * buffer[0][0].nbytes)


class AvalancheEwc(_Bridge):
    name = "avalanche-ewc"

    def _create(self, **common: Any) -> Any:
        return _training.EWC(
            ewc_lambda=self.settings.penalty, mode="online", decay_factor=1.0, **common
        )
