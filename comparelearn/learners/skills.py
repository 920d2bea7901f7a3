"""Modular skills (Polytropon; Ponti et al., 2022), routed by the concept's text."""

from collections.abc import Sequence

import pydantic
import torch
from torch import Tensor, nn
from torch.nn import functional

from comparelearn.arrays import Floats
from comparelearn.learners.adapter import AdaptedNetwork, SharedSettings
from comparelearn.learners.neural import NeuralLearner
from comparelearn.learners.words import OPERATORS, Conditions
from comparelearn.logic import Formula
from comparelearn.training.network import Network, ReadWords


class SkillsSettings(SharedSettings):
    latent: pydantic.PositiveInt = 48
    hidden: pydantic.PositiveInt = 48
    skills: pydantic.PositiveInt = 24
    rank: pydantic.PositiveInt = 4
    routing_speed: pydantic.PositiveFloat = 100.0
    """How many times faster the routing learns than the skills."""


def allocate(logits: Tensor, sample: bool) -> Tensor:
    """Routing logits -> weights that sum to 1 over the skills, in the last dimension.

    In training each skill is switched on by a relaxed Bernoulli draw, and later by its sigmoid.
    """
    if sample:
        logits = logits + torch.rand_like(logits).logit(eps=1e-6)
    gates = logits.sigmoid()
    return gates / (gates.sum(dim=-1, keepdim=True) + 1e-12)


class SkillLayer(nn.Module):
    """y = W x + b + (sum a_k B_k)(sum a_k A_k) x / rank, for an allocation a of the skills."""

    def __init__(self, inputs: int, outputs: int, skills: int, rank: int) -> None:
        super().__init__()
        self.base = nn.Linear(inputs, outputs)
        self.down = nn.Parameter(torch.randn(skills, inputs, rank) * (skills / inputs) ** 0.5)
        self.up = nn.Parameter(torch.zeros(skills, rank, outputs))

    def forward(self, inputs: Tensor, allocation: Tensor) -> Tensor:
        """(tasks, images, inputs), (tasks, skills) -> (tasks, images, outputs)"""
        down, up = (torch.tensordot(allocation, each, dims=1) for each in (self.down, self.up))
        shared: Tensor = self.base(inputs)
        return shared + inputs @ down @ up / up.shape[1]


class SkillsNetwork(AdaptedNetwork):
    def __init__(self, width: int, text_width: int, settings: SkillsSettings) -> None:
        super().__init__(width, settings)
        skills, rank = settings.skills, settings.rank
        self.conditions = Conditions()
        self.hidden = SkillLayer(settings.latent, settings.hidden, skills, rank)
        self.readout = SkillLayer(settings.hidden, 1, skills, rank)
        self.router = nn.Linear(text_width, 2 * skills)
        self.operator_bias = nn.Parameter(torch.zeros(len(OPERATORS), settings.hidden + 1))
        self._routing_speed = settings.routing_speed

    def add_tasks(self, formulas: Sequence[Formula], read_words: ReadWords) -> None:
        super().add_tasks(formulas, read_words)
        self.conditions.add(formulas, read_words)

    def allocations(self, tasks: Tensor) -> Tensor:
        """-> (tasks, layers, skills). A formula's is the mean of its words'."""
        logits = self.router(self.conditions.texts).unflatten(1, (2, -1))
        return torch.tensordot(self.conditions.shares[tasks], allocate(logits, self.training), 1)

    def forward(self, inputs: Tensor, tasks: Tensor) -> Tensor:
        first, second = self.allocations(tasks).unbind(dim=1)
        biases = self.operator_bias[self.conditions.operators[tasks], None]
        hidden = functional.gelu(self.hidden(self.latents(inputs, tasks), first) + biases[..., 1:])
        scores: Tensor = self.readout(hidden, second) + biases[..., :1]
        return scores[..., 0]

    def learning_rate_factor(self, parameter: str) -> float:
        if parameter.startswith("router"):
            return self._routing_speed
        return 1.0 if parameter.startswith("adapter") else 10.0


class Skills(NeuralLearner):
    name = "skills"
    settings_type = SkillsSettings
    shares_weights = True

    def build(self, width: int) -> Network:
        return SkillsNetwork(width, self.text_width, self.settings)

    @torch.no_grad()
    def allocation(self) -> Floats:
        """(concepts, layers, skills)"""
        assert isinstance(self.network, SkillsNetwork)
        tasks = torch.tensor([self._tasks[concept] for concept in self.vocabulary])
        return self.network.allocations(tasks).numpy()
