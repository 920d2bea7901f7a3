"""Modular skills, routed by the concept's text.

The layer is Polytropon's (Ponti et al., "Combining Modular Skills in Multitask Learning", 2022), as
Calanzone and Merlo (2024) use it for concepts: y = W x + b + (sum a_k B_k)(sum a_k A_k) x / rank.
"""

import math
from collections.abc import Sequence

import pydantic
import torch
from torch import Tensor, nn
from torch.nn import functional

from comparelearn.arrays import Floats
from comparelearn.learners.networks.adapter import AdaptedNetwork
from comparelearn.learners.networks.from_text import TextLearner, TextSettings
from comparelearn.logic import Formula
from comparelearn.training.network import AdamOptions, EmbedWords, Network
from comparelearn.training.task_texts import OPERATORS, Conditions

# A new word's first routing logits: on for the least used skill, and off for the others.
_ON, _OFF = 3.0, -6.0
# Factors on the learning rate. Polytropon freezes the base layers, but ours are not pretrained.
_RATE_FACTORS = {"router": 100.0, "up": 15.0, "down": 15.0, "base": 0.1}
_LEAST_CHANCE, _LEAST_SUM = 1e-6, 1e-12
_ROUTING_RIDGE = 1e-3
"""Keeps the router's change finite for a word whose text is nearly that of an earlier one."""


class SkillsSettings(TextSettings):
    damped: pydantic.NonNegativeInt = 24
    latent: pydantic.PositiveInt = 36
    hidden: pydantic.PositiveInt = 32
    """The width of the hidden layer."""
    skills: pydantic.PositiveInt = 24
    """How many skills the router chooses among."""
    rank: pydantic.PositiveInt = 3
    """The rank of a skill's change to a layer's weights."""
    pooled: bool = True
    adapter_speed: pydantic.PositiveFloat = 3.0


def allocate(logits: Tensor, sample: bool) -> Tensor:
    """Routing logits -> weights that sum to 1 over the skills, in the last dimension.

    In training each skill is switched on by a relaxed Bernoulli draw, and later by its sigmoid.
    """
    if sample:
        logits = logits + torch.rand_like(logits).logit(eps=_LEAST_CHANCE)
    gates = logits.sigmoid()
    return gates / (gates.sum(dim=-1, keepdim=True) + _LEAST_SUM)


class SkillLayer(nn.Module):
    """Each skill is a low-rank change to the weights, and an allocation a mixes them."""

    def __init__(self, inputs: int, outputs: int, skills: int, rank: int) -> None:
        super().__init__()
        self.base = nn.Linear(inputs, outputs)
        self.down = nn.Parameter(torch.randn(skills, inputs, rank) * (skills / inputs) ** 0.5)
        self.up = nn.Parameter(torch.zeros(skills, rank, outputs))

    def forward(self, inputs: Tensor, allocation: Tensor) -> Tensor:
        """(tasks, images, inputs), (tasks, skills) -> (tasks, images, outputs)"""
        return inputs @ self.weights(allocation) + self.base.bias

    def weights(self, allocation: Tensor) -> Tensor:
        """(tasks, skills) -> (tasks, inputs, outputs)"""
        down, up = (torch.tensordot(allocation, each, dims=1) for each in (self.down, self.up))
        return torch.baddbmm(self.base.weight.T, down, up, alpha=1 / up.shape[1])


class SkillsNetwork(AdaptedNetwork):
    def __init__(self, width: int, text_width: int, settings: SkillsSettings) -> None:
        super().__init__(width, settings)
        skills, rank = settings.skills, settings.rank
        self.conditions = Conditions()
        self.hidden = SkillLayer(settings.latent, settings.hidden, skills, rank)
        self.readout = SkillLayer(settings.hidden, 1, skills, rank)
        self.router = nn.Parameter(torch.zeros(text_width, 2 * skills))
        # Dividing the texts by this makes a step of Adam move a routing logit about as far as it
        # would if the logit were a parameter itself.
        self._scale = math.sqrt(text_width)
        self.operator_bias = nn.Parameter(torch.zeros(len(OPERATORS), settings.hidden + 1))

    def add_heads(self, formulas: Sequence[Formula], embed_words: EmbedWords) -> None:
        known = len(self.conditions.words)
        self.conditions.add(formulas, embed_words)
        for count in range(known, len(self.conditions.words)):
            self._route_new_word(self.conditions.words[: count + 1])

    def allocations(self, tasks: Tensor) -> Tensor:
        """-> (tasks, layers, skills). A formula's is the mean of its words', and a negated word
        has the opposite logits: every skill but its own."""
        logits = self._logits(self.conditions.texts)
        of_words = allocate(logits, self.training)
        return (self.conditions.shares[tasks] @ of_words.flatten(1)).view(-1, *logits.shape[1:])

    def score_heads(self, latents: Tensor, heads: Tensor) -> Tensor:
        first, second = self.allocations(heads).unbind(dim=1)
        biases = self.operator_bias[self.conditions.operators[heads], None]
        hidden = self.pooled_product(latents, self.hidden.weights(first), heads)
        hidden = functional.gelu(hidden + (self.hidden.base.bias + biases[..., 1:]))
        scores: Tensor = self.readout(hidden, second) + biases[..., :1]
        return scores[..., 0]

    def _logits(self, texts: Tensor) -> Tensor:
        """(words, width) -> (words, layers, skills)"""
        return (texts / self._scale @ self.router).view(len(texts), 2, -1)

    @torch.no_grad()
    def _route_new_word(self, words: Tensor) -> None:
        """Start the last word on the least used skills, so that its lesson disturbs few others.

        The router changes along the part of its text that no earlier word has, which leaves their
        routes as they were.
        """
        texts, logits = (words / self._scale).double(), self._logits(words)
        least_used = allocate(logits[:-1], sample=False).sum(dim=0).argmin(dim=1)
        wanted = torch.where(functional.one_hot(least_used, logits.shape[2]) > 0, _ON, _OFF)
        gram = texts @ texts.T + _ROUTING_RIDGE / len(self.router) * torch.eye(len(texts))
        direction = torch.linalg.solve(gram, texts)[-1].float()
        self.router.add_(torch.outer(direction, (wanted - logits[-1]).flatten()))

    def adam_options(self, parameter: str) -> AdamOptions:
        factors = [_RATE_FACTORS[part] for part in parameter.split(".") if part in _RATE_FACTORS]
        return AdamOptions(*factors) if factors else super().adam_options(parameter)


class Skills(TextLearner):
    name = "skills"
    settings_type = SkillsSettings

    def build(self, width: int) -> Network:
        return SkillsNetwork(width, self.text_width, self.settings)

    @torch.no_grad()
    def allocation(self) -> Floats:
        """-> (concepts, layers, skills): each concept's weights over the skills."""
        assert isinstance(self.network, SkillsNetwork)
        tasks = torch.tensor([self.network.operators.heads[word] for word in self.vocabulary])
        return self.network.allocations(tasks).numpy()
