"""An adapter and orthogonal pooling: each attribute is read from its own axes alone."""

from collections.abc import Sequence
from typing import Literal

import pydantic
import torch
from torch import Tensor, nn

from comparelearn.learners.networks.adapter import AdaptedNetwork, SharedSettings
from comparelearn.learners.neural import NeuralLearner
from comparelearn.logic import Formula
from comparelearn.training.network import AdamOptions, EmbedWords, Network


class OrthogonalSettings(SharedSettings):
    steps: pydantic.PositiveInt = 80
    latent: pydantic.PositiveInt = 64
    pooled: Literal[True] = True


class OrthogonalNetwork(AdaptedNetwork):
    def __init__(self, width: int, settings: OrthogonalSettings) -> None:
        super().__init__(width, settings)
        self.readouts = nn.ParameterList()

    def add_tasks(self, formulas: Sequence[Formula], embed_words: EmbedWords) -> None:
        super().add_tasks(formulas, embed_words)
        self.readouts.extend(0.1 * torch.randn(self.adapter.out_features + 1) for _ in formulas)

    def forward(self, inputs: Tensor, tasks: Tensor) -> Tensor:
        readouts = torch.stack(list(self.readouts))[tasks]
        weights, biases = readouts[:, None, :-1], readouts[:, -1:]
        return (self.latents(inputs, tasks) * weights).sum(dim=2) + biases

    def adam_options(self, parameter: str) -> AdamOptions:
        return (
            AdamOptions(10.0)
            if parameter.startswith("readouts")
            else super().adam_options(parameter)
        )


class Orthogonal(NeuralLearner):
    name = "orthogonal"
    settings_type = OrthogonalSettings
    shares_weights = True

    def build(self, width: int) -> Network:
        return OrthogonalNetwork(width, self.settings)
