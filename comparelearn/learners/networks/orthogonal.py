"""An adapter and orthogonal pooling: each attribute is read from its own axes alone."""

from collections.abc import Sequence
from typing import Literal

import pydantic
import torch
from torch import Tensor, nn

from comparelearn.learners.networks.adapter import AdaptedNetwork
from comparelearn.learners.networks.shared import SharedLearner, SharedSettings
from comparelearn.logic import Formula
from comparelearn.training.network import AdamOptions, EmbedWords, Network


class OrthogonalSettings(SharedSettings):
    adapter_speed: pydantic.PositiveFloat = 6.0
    latent: pydantic.PositiveInt = 64
    pooled: Literal[True] = True


class OrthogonalNetwork(AdaptedNetwork):
    def __init__(self, width: int, settings: OrthogonalSettings) -> None:
        super().__init__(width, settings)
        self.readouts = nn.ParameterList()

    def add_heads(self, formulas: Sequence[Formula], embed_words: EmbedWords) -> None:
        self.readouts.extend(0.1 * torch.randn(self.adapter.out_features + 1) for _ in formulas)

    def score_heads(self, latents: Tensor, heads: Tensor) -> Tensor:
        readouts = torch.stack(list(self.readouts))[heads]
        return (
            self.pooled_product(latents, readouts[:, :-1, None], heads)[..., 0] + readouts[:, -1:]
        )

    def adam_options(self, parameter: str) -> AdamOptions:
        return (
            AdamOptions(10.0)
            if parameter.startswith("readouts")
            else super().adam_options(parameter)
        )


class Orthogonal(SharedLearner):
    name = "orthogonal"
    settings_type = OrthogonalSettings

    def build(self, width: int) -> Network:
        return OrthogonalNetwork(width, self.settings)
