"""A network and a strategy with settings of their own. Import it, or name it as a plugin."""

from collections.abc import Sequence

import numpy as np
import pydantic
import torch
from torch import Tensor, nn

from comparelearn.learners import LEARNERS
from comparelearn.learners.neural import NeuralLearner, NeuralSettings
from comparelearn.logic import Formula
from comparelearn.training.network import EmbedWords, Network
from comparelearn.training.strategies import STRATEGIES, MemorySettings, Strategy


class TrunkSettings(NeuralSettings):
    hidden: pydantic.PositiveInt = 64
    # New defaults for inherited settings.
    rounds: pydantic.PositiveInt = 1
    steps: pydantic.PositiveInt = 100
    standardise: bool = True


class TrunkNetwork(Network):
    """One hidden layer that all tasks share, and a linear readout for each."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.hidden = hidden
        self.trunk = nn.Sequential(nn.Linear(width, hidden), nn.GELU())
        self.readouts = nn.ParameterList()

    def add_tasks(self, formulas: Sequence[Formula], embed_words: EmbedWords) -> None:
        self.readouts.extend(torch.zeros(self.hidden + 1, 1) for _ in formulas)

    def forward(self, inputs: Tensor, tasks: Tensor) -> Tensor:
        """(tasks, images, width) and (tasks,) -> (tasks, images) log-odds."""
        readouts = torch.stack(list(self.readouts))[tasks]
        return (self.trunk(inputs) @ readouts[:, :-1] + readouts[:, -1:])[..., 0]


@LEARNERS.register
class Trunk(NeuralLearner):
    name = "trunk"
    settings_type = TrunkSettings
    shares_weights = True

    def build(self, width: int) -> Network:
        return TrunkNetwork(width, self.settings.hidden)


class NoiseSettings(MemorySettings):
    noise: pydantic.NonNegativeFloat = 0.1


@STRATEGIES.register
class NoisyReplay(Strategy):
    """Replays the stored labels, with Gaussian noise on the stored features."""

    name = "noisy-replay"
    settings_type = NoiseSettings
    keeps_buffer = True

    def extra_loss(self, network: Network, rng: np.random.Generator) -> Tensor | float:
        if not len(self.buffer):
            return 0.0
        past, _ = self.buffer.draw(self.settings.draw, rng)
        noisy = past.inputs + self.settings.noise * torch.randn_like(past.inputs)
        return network.loss(network(noisy, past.tasks), past.truth).mean()
