"""Comparative learning as in Bao, Lattimer and Chai (ACL 2023): a small network for each word.

A word is a filter over the embedding, an encoder, and a prototype in the encoder's space. The
words share nothing, but are stacked so that one batched product trains them all.
"""

import operator
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from comparelearn.learners.neural import NeuralLearner
from comparelearn.logic import Formula, Vocabulary
from comparelearn.training.network import Batch, EmbedWords, Network, in_groups

HIDDEN, LATENT = 128, 16


def comparative_loss(distances: Tensor, truth: Tensor) -> Tensor:
    """The paper's loss, s^2 + (d - 1)^2, from (tasks, images) to (tasks,).

    s and d are the mean distances of the positive and the negative images to the prototype.
    """
    similar, dissimilar = truth.sum(dim=1), (1 - truth).sum(dim=1)
    s = (distances * truth).sum(dim=1) / similar.clamp(min=1)
    d = (distances * (1 - truth)).sum(dim=1) / dissimilar.clamp(min=1)
    return s**2 + (dissimilar > 0) * (d - 1) ** 2


def distances_to(prototypes: Tensor, latents: Tensor) -> Tensor:
    """(tasks, latent), (tasks, images, latent) -> (tasks, images) mean squared differences."""
    return (latents - prototypes[:, None]).square().mean(dim=2)


class Head(nn.Module):
    prototype: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.filter = nn.Parameter(torch.rand(width))
        self.first = nn.Linear(width, HIDDEN)
        self.second = nn.Linear(HIDDEN, LATENT)
        self.register_buffer("prototype", torch.zeros(LATENT))


class HeadsNetwork(Network):
    """One head for each task. A score is minus the distance to the head's prototype."""

    scores_are_log_odds = False

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.heads = nn.ModuleList()

    def add_tasks(self, formulas: Sequence[Formula], embed_words: EmbedWords) -> None:
        self.heads.extend(Head(self.width) for _ in formulas)

    def forward(self, inputs: Tensor, tasks: Tensor) -> Tensor:
        return _scores(inputs, self._heads(tasks.tolist()))

    def table(self, inputs: Tensor, tasks: Sequence[int]) -> Tensor:
        groups = map(self._heads, in_groups(tasks))
        return torch.cat([_scores(inputs.expand(len(each), -1, -1), each) for each in groups]).T

    def compare(self, batch: Batch) -> Tensor:
        """Score a batch, after moving each prototype to the centroid of its positive images."""
        heads = self._heads(batch.tasks.tolist())
        latents = _encode(batch.inputs, heads)
        centroids = latents[:, : latents.shape[1] // 2].mean(dim=1)
        for head, centroid in zip(heads, centroids.detach(), strict=True):
            head.prototype.copy_(centroid)
        return -distances_to(centroids, latents)

    def loss(self, scores: Tensor, truth: Tensor) -> Tensor:
        return comparative_loss(-scores, truth)

    def outputs(self, scores: Tensor) -> Tensor:
        return scores

    def all(self) -> list[Head]:
        return [head for head in self.heads if isinstance(head, Head)]

    def _heads(self, tasks: Sequence[int]) -> list[Head]:
        heads = self.all()
        return [heads[task] for task in tasks]


def _scores(inputs: Tensor, heads: list[Head]) -> Tensor:
    return -distances_to(torch.stack([head.prototype for head in heads]), _encode(inputs, heads))


def _encode(inputs: Tensor, heads: list[Head]) -> Tensor:
    """-> (heads, images, latent)"""

    def stacked(name: str) -> Tensor:
        return torch.stack([*map(operator.attrgetter(name), heads)])

    # Filtering the weights equals filtering the inputs, and spares the inputs' gradient.
    first = stacked("first.weight") * stacked("filter")[:, None]
    hidden = torch.baddbmm(stacked("first.bias")[:, None], inputs, first.mT).relu()
    return torch.baddbmm(stacked("second.bias")[:, None], hidden, stacked("second.weight").mT)


class Heads(NeuralLearner):
    name = "heads"

    def build(self, width: int) -> Network:
        return HeadsNetwork(width)

    def narrow(self, kept: Vocabulary) -> bool:
        assert isinstance(self.network, HeadsNetwork)
        heads = self.network.all()
        self.network.heads = nn.ModuleList(heads[self._tasks[concept]] for concept in kept)
        self._tasks = {concept: task for task, concept in enumerate(kept)}
        return True
