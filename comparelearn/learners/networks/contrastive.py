"""The contrastive baseline: one image adapter, aligned with the words' text as CLIP was."""

from collections.abc import Sequence

import pydantic
from torch import Tensor, nn
from torch.nn import functional

from comparelearn.learners.neural import NeuralLearner, NeuralSettings
from comparelearn.logic import Formula
from comparelearn.training.network import EmbedWords, Network
from comparelearn.training.task_texts import Conditions

_HIDDEN = 128
_TEMPERATURE = 0.07


class ContrastiveSettings(NeuralSettings):
    pairs: pydantic.PositiveInt = 32
    steps: pydantic.PositiveInt = 100
    stop_below: float = 0.0
    learning_rate: pydantic.PositiveFloat = 3e-3
    anneal: bool = True
    standardise: bool = True


class ContrastiveNetwork(Network):
    scores_are_log_odds = False

    def __init__(self, width: int, text_width: int) -> None:
        super().__init__()
        self.conditions = Conditions()
        self.images = nn.Sequential(
            nn.Linear(width, _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, _HIDDEN)
        )
        self.texts = nn.Linear(text_width, _HIDDEN, bias=False)

    def add_tasks(self, formulas: Sequence[Formula], embed_words: EmbedWords) -> None:
        self.conditions.add(formulas, embed_words)

    def forward(self, inputs: Tensor, tasks: Tensor) -> Tensor:
        texts = self.texts(self.conditions.shares[tasks] @ self.conditions.texts)
        images, texts = (functional.normalize(x, dim=-1) for x in (self.images(inputs), texts))
        return (images @ texts[..., None])[..., 0] / _TEMPERATURE

    def loss(self, scores: Tensor, truth: Tensor) -> Tensor:
        """The InfoNCE loss of each positive image against all the negative ones."""
        negatives = scores.masked_fill(truth > 0, -1e4).logsumexp(dim=1, keepdim=True)
        return (functional.softplus(negatives - scores) * truth).sum(1) / truth.sum(1).clamp(min=1)


class Contrastive(NeuralLearner):
    name = "contrastive"
    settings_type = ContrastiveSettings

    def build(self, width: int) -> Network:
        return ContrastiveNetwork(width, self.text_width)
