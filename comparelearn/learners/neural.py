"""What the learners that train a network have in common."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pydantic
import torch

from comparelearn.arrays import FINAL, Features, Floats
from comparelearn.data.batches import ComparisonBatches
from comparelearn.data.labels import Examples
from comparelearn.learners.base import Learner, Settings
from comparelearn.training.loop import seeded, train
from comparelearn.training.network import Network

_IMAGES_AT_ONCE = 256


class NeuralSettings(Settings):
    pairs: pydantic.PositiveInt = 132
    rounds: pydantic.PositiveInt = 5
    steps: pydantic.PositiveInt = 200
    """In each round."""
    stop_below: float = 0.008
    learning_rate: pydantic.PositiveFloat = 1e-3


class NeuralLearner(Learner):
    settings_type = NeuralSettings

    @abstractmethod
    def build(self, width: int) -> Network:
        """A network without tasks, for inputs of this width."""

    def fit(self, examples: Examples) -> None:
        examples = examples.with_contrast()
        self.layers = [FINAL]
        inputs = torch.tensor(examples.features[FINAL], dtype=torch.float32)
        self._start(inputs.shape[1])
        sources = {
            task: ComparisonBatches(concept, examples.labels)
            for task, concept in enumerate(self.vocabulary)
        }
        seed, progress = self.resources.seed, self.resources.progress
        train(self.network, inputs, sources, self.settings, seed, progress)

    @torch.no_grad()
    def scores(self, features: Features) -> Floats:
        tasks = torch.arange(len(self.vocabulary))
        chunks = torch.tensor(features[FINAL], dtype=torch.float32).split(_IMAGES_AT_ONCE)
        columns = [self.network(chunk.expand(len(tasks), -1, -1), tasks) for chunk in chunks]
        return np.asarray(torch.cat(columns, dim=1).T)

    def state(self) -> dict[str, Any]:
        weights = {name: tensor.numpy() for name, tensor in self.network.state_dict().items()}
        return {"width": self._width, "network": weights}

    def restore(self, state: dict[str, Any]) -> None:
        self._start(state["width"])
        self.network.load_state_dict({k: torch.tensor(v) for k, v in state["network"].items()})

    def _start(self, width: int) -> None:
        self._width = width
        with seeded(self.resources.seed):
            self.network = self.build(width).eval()
            self.network.add_tasks(self.vocabulary.concepts)
