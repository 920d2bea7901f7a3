"""A hypernetwork: a concept's text generates its filter, its encoder and its prototype.

After Calanzone and Merlo, "Acquiring Complex Concepts with Comparative Learning" (2024). For a text
t, the code is c = MLP(t), and linear maps of c give the filter F, the encoder E and the prototype
p. An image x then lies at the distance |E(sigmoid(F) * x) - p|^2 from the concept.
"""

from collections.abc import Iterator, Sequence

import pydantic
import torch
from torch import Tensor, nn

from comparelearn.learners.networks.adapter import AdaptedNetwork
from comparelearn.learners.networks.from_text import TextLearner, TextSettings
from comparelearn.learners.networks.heads import HIDDEN, LATENT, comparative_loss, distances_to
from comparelearn.logic import Formula
from comparelearn.training.network import AdamOptions, EmbedWords, Network, in_groups
from comparelearn.training.task_texts import OPERATORS, Conditions

_PAPERS_READER = 512, 128
"""The widths of the hidden layer and of the code."""
_MOST_GATE, _GATE_STEEPNESS, _GATE_OFFSET = 2, 20, 3
"""The gates start sparse, so that training one word disturbs few others."""
_LOG_ODDS_A_DISTANCE = 4
"""Each prototype starts one unit of distance from the origin, and its log-odds there at 0."""
_FILTER_SPEED = 0.05


class HypernetSettings(TextSettings):
    paper_defaults = TextSettings.paper_defaults | {
        "middle_layer": False,
        "standardise": False,
        "learning_rate": 1e-4,
        "steps": 40,
    }

    latent: pydantic.PositiveInt = 96
    code: pydantic.PositiveInt = 64
    """The width of a task's code, from which its weights are generated."""
    encoded: pydantic.PositiveInt = 8
    """The width of a generated encoder's output, and of its prototype."""

    @pydantic.model_validator(mode="after")
    def _check_pooling(self) -> "HypernetSettings":
        if self.preset == "paper" and (self.pooled or self.adapter == "lora"):
            raise ValueError("`preset: paper` has no adapter, so it takes no `pooled` or LoRA")
        return self


class Generator(nn.Module):
    """Maps a task's text to a code, and the code linearly to each generated tensor."""

    def __init__(self, sizes: Sequence[int], shapes: dict[str, tuple[int, ...]]) -> None:
        """`sizes` are the widths of the text, the hidden layer and the code."""
        super().__init__()
        text, hidden, code = sizes
        self.conditions = Conditions()
        self.reader = nn.Sequential(nn.Linear(text, hidden), nn.GELU(), nn.Linear(hidden, code))
        self.operators = nn.Parameter(torch.zeros(len(OPERATORS), code))
        self.maps = nn.ModuleDict(
            {k: nn.Linear(code, torch.Size(v).numel()) for k, v in shapes.items()}
        )
        self._shapes = shapes

    def forward(self, tasks: Tensor) -> dict[str, Tensor]:
        """-> name -> (tasks, *shape). A formula's code is its words' mean plus its operator's."""
        texts = self.conditions.texts
        words = self.reader(texts * texts.shape[1] ** 0.5)
        codes = (
            self.conditions.shares[tasks] @ words + self.operators[self.conditions.operators[tasks]]
        )
        return {
            name: self.maps[name](codes).view(-1, *shape) for name, shape in self._shapes.items()
        }


class CompactHypernet(AdaptedNetwork):
    """Generates only a small encoder for each task, on top of the shared adapter.

    The log-odds are a generated radius minus the squared distance to the prototype.
    """

    def __init__(self, width: int, text_width: int, settings: HypernetSettings) -> None:
        super().__init__(width, settings)
        latent, encoded = settings.latent, settings.encoded
        shapes = {
            "filter": (1, latent),
            "encoder": (latent, encoded),
            "prototype": (encoded,),
            "radius": (1,),
        }
        self.generator = Generator((text_width, 2 * settings.code, settings.code), shapes)

    def add_heads(self, formulas: Sequence[Formula], embed_words: EmbedWords) -> None:
        self.generator.conditions.add(formulas, embed_words)

    def score_heads(self, latents: Tensor, heads: Tensor) -> Tensor:
        generated = self.generator(heads)
        gates = _MOST_GATE * (_GATE_STEEPNESS * generated["filter"] - _GATE_OFFSET).sigmoid()
        encoded = self.pooled_product(latents, gates.mT * generated["encoder"], heads)
        radius: Tensor = _LOG_ODDS_A_DISTANCE + generated["radius"]
        return radius - _LOG_ODDS_A_DISTANCE * distances_to(1 + generated["prototype"], encoded)

    def adam_options(self, parameter: str) -> AdamOptions:
        """Slow down the layers that generate the filters, since a step there changes them all."""
        return (
            AdamOptions(_FILTER_SPEED)
            if "reader" in parameter or "filter" in parameter
            else super().adam_options(parameter)
        )


class PaperHypernet(Network):
    """Calanzone and Merlo's form: all of a head is generated, and trained by the heads' loss."""

    scores_are_log_odds = False

    def __init__(self, width: int, text_width: int) -> None:
        super().__init__()
        shapes = {
            "filter": (width, 1),
            "first": (width, HIDDEN),
            "second": (HIDDEN, LATENT),
            "prototype": (LATENT,),
        }
        self.generator = Generator((text_width, *_PAPERS_READER), shapes)

    def add_tasks(self, formulas: Sequence[Formula], embed_words: EmbedWords) -> None:
        self.generator.conditions.add(formulas, embed_words)

    def forward(self, inputs: Tensor, tasks: Tensor) -> Tensor:
        # Replayed entries repeat their tasks, and each head is too large to generate twice.
        distinct, head_of = tasks.unique(return_inverse=True)
        scores = inputs.new_zeros(inputs.shape[:2])
        for number, head in enumerate(self._heads(distinct)):
            scores[head_of == number] = _score(inputs[head_of == number], *head)
        return scores

    def table(self, inputs: Tensor, tasks: Sequence[int]) -> Tensor:
        heads = (head for group in in_groups(tasks) for head in self._heads(torch.tensor(group)))
        return torch.cat([_score(inputs[None], *head) for head in heads]).T

    def _heads(self, tasks: Tensor) -> Iterator[tuple[Tensor, ...]]:
        return zip(*(each.unbind() for each in self.generator(tasks).values()), strict=True)

    def loss(self, scores: Tensor, truth: Tensor) -> Tensor:
        return comparative_loss(-scores, truth)

    def outputs(self, scores: Tensor) -> Tensor:
        return scores


def _score(
    inputs: Tensor, filtering: Tensor, first: Tensor, second: Tensor, prototype: Tensor
) -> Tensor:
    hidden = (inputs @ (filtering.sigmoid() * first)).relu()
    return -distances_to(prototype[None], hidden @ second / HIDDEN**0.5)


class Hypernet(TextLearner):
    name = "hypernet"
    settings_type = HypernetSettings

    def build(self, width: int) -> Network:
        if self.settings.preset == "paper":
            return PaperHypernet(width, self.text_width)
        return CompactHypernet(width, self.text_width, self.settings)
