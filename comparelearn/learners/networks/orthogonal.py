"""An adapter and orthogonal pooling: each attribute is read from its own axes alone.

The pooling is that of Huang et al., "Domain Expansion" (ICLR 2026): a latent f is projected to
v v^T (f - mu) for each of the attribute's axes v. A word's log-odds are linear in that.
"""

from collections.abc import Sequence

import pydantic
import torch
from torch import Tensor, nn

from comparelearn.arrays import Features
from comparelearn.learners.networks.adapter import AdaptedNetwork
from comparelearn.learners.networks.shared import SharedLearner, SharedSettings
from comparelearn.logic import Formula
from comparelearn.training.network import AdamOptions, EmbedWords, Network

_READOUT_START, _READOUT_SPEED = 0.1, 10.0


class OrthogonalSettings(SharedSettings):
    adapter_speed: pydantic.PositiveFloat = 6.0
    latent: pydantic.PositiveInt = 64
    pooled: bool = True


class OrthogonalNetwork(AdaptedNetwork):
    def __init__(self, width: int, settings: OrthogonalSettings) -> None:
        super().__init__(width, settings)
        self.readouts = nn.ParameterList()

    def add_heads(self, formulas: Sequence[Formula], embed_words: EmbedWords) -> None:
        self.readouts.extend(
            _READOUT_START * torch.randn(self.adapter.out_features + 1) for _ in formulas
        )

    def score_heads(self, latents: Tensor, heads: Tensor) -> Tensor:
        readouts = torch.stack(list(self.readouts))[heads]
        return (
            self.pooled_product(latents, readouts[:, :-1, None], heads)[..., 0] + readouts[:, -1:]
        )

    def adam_options(self, parameter: str) -> AdamOptions:
        return (
            AdamOptions(_READOUT_SPEED)
            if parameter.startswith("readouts")
            else super().adam_options(parameter)
        )


class Orthogonal(SharedLearner):
    name = "orthogonal"
    settings_type = OrthogonalSettings

    def build(self, width: int) -> Network:
        return OrthogonalNetwork(width, self.settings)

    def latents(self, features: Features) -> Tensor:
        """-> (images, latent): the adapter's output, before pooling."""
        assert isinstance(self.network, OrthogonalNetwork)
        latents: Tensor = self.network.adapter(self.network.front(self._inputs(features)))
        return latents
