"""The shared first layer of the networks that serve all concepts."""

from collections.abc import Callable, Sequence

import pydantic
import torch
from torch import Tensor, nn

from comparelearn.errors import ComparelearnError
from comparelearn.latent import OrthogonalPooling
from comparelearn.learners.neural import NeuralSettings
from comparelearn.logic import Concept, Formula, terms
from comparelearn.training.network import Network, ReadWords


class SharedSettings(NeuralSettings):
    """Chosen on the validation split of the SOLA-style set."""

    pairs: pydantic.PositiveInt = 32
    rounds: pydantic.PositiveInt = 4
    steps: pydantic.PositiveInt = 75
    stop_below: float = 0.0
    learning_rate: pydantic.PositiveFloat = 1e-3
    anneal: bool = True
    strategy: str = "der++"
    middle_layer: bool = True
    standardise: bool = True
    latent: pydantic.PositiveInt = 64
    pooled: bool = False
    """Whether a task sees only the orthogonal axes of its own attributes."""
    settling_rounds: pydantic.PositiveInt = 2
    """The rounds of a lesson before which its new axes move to the latents' eigenvectors."""


class AdaptedNetwork(Network):
    """A linear adapter on the frozen features, with or without orthogonal pooling after it.

    With pooling, each new word adds one axis to its attribute, so no lesson needs to know how
    many values are still to come.
    """

    def __init__(self, width: int, settings: SharedSettings) -> None:
        super().__init__()
        self.adapter = nn.Linear(width, settings.latent)
        self.pooling = OrthogonalPooling(settings.latent) if settings.pooled else None
        self._settling_rounds = settings.settling_rounds
        self._words: set[Concept] = set()
        self._attributes: list[list[str]] = []
        self._masks = torch.empty(0)

    def add_tasks(self, formulas: Sequence[Formula], read_words: ReadWords) -> None:
        if self.pooling is None:
            return
        for formula in formulas:
            words = [term for term in terms(formula) if isinstance(term, Concept)]
            self._attributes.append([word.attribute for word in words])
            for word in (word for word in words if word not in self._words):
                if not self.pooling.free_axes:
                    raise ComparelearnError(
                        "Orthogonal pooling has one axis for each word, and all "
                        f"{len(self._words)} are taken. Teach {word.word!r} with another learner."
                    )
                self._words.add(word)
                self.pooling.add(word.attribute)
        self._masks = torch.stack([self.pooling.mask(*names) for names in self._attributes])

    def latents(self, inputs: Tensor, tasks: Tensor) -> Tensor:
        """(tasks, images, width) -> (tasks, images, latent)"""
        if inputs.stride(0) == 0:  # The same images for every task, as in scoring.
            latents: Tensor = self.adapter(inputs[0]).expand(len(tasks), -1, -1)
        else:
            latents = self.adapter(inputs)
        if self.pooling is None:
            return latents
        return self.pooling.project(latents, self._masks[tasks, None])

    @torch.no_grad()
    def before_round(self, sample: Callable[[], Tensor], number: int) -> None:
        if self.pooling is not None and number < self._settling_rounds:
            self.pooling.update(self.adapter(sample()))

    def after_lesson(self) -> None:
        if self.pooling is not None:
            self.pooling.freeze()
