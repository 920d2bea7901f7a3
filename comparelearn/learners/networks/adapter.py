"""The linear first layer, and the settings, of the networks that all concepts share."""

from collections.abc import Callable, Sequence

import pydantic
import torch
from torch import Tensor, nn

from comparelearn.errors import ComparelearnError
from comparelearn.latent import OrthogonalPooling
from comparelearn.learners.neural import NeuralSettings
from comparelearn.logic import Concept, Formula, terms
from comparelearn.training.network import AdamOptions, EmbedWords, Network


class SharedSettings(NeuralSettings):
    """The settings of a shared network. The defaults were chosen on a validation split."""

    pairs: pydantic.PositiveInt = 32
    rounds: pydantic.PositiveInt = 2
    steps: pydantic.PositiveInt = 40
    stop_below: float = 0.0
    learning_rate: pydantic.PositiveFloat = 1e-3
    anneal: bool = True
    strategy: str = "der++"
    middle_layer: bool = True
    standardise: bool = True
    damped: pydantic.NonNegativeInt = 64
    doubt: float = pydantic.Field(default=0.05, ge=0, lt=0.5)
    """Label smoothing. It draws the positive images towards one finite log-odds."""
    adapter_speed: pydantic.PositiveFloat = 4.0
    """The factor on the adapter's learning rate."""
    latent: pydantic.PositiveInt = 64
    """The width of the adapter's output, and the number of axes that pooling can give out."""
    pooled: bool = False
    """Whether a task sees only the orthogonal axes of its own attributes."""
    settling_rounds: pydantic.PositiveInt = 1
    """For how many of a lesson's rounds its new axes are refitted to the latents first."""


class AdaptedNetwork(Network):
    """A linear adapter on the frozen features, with or without orthogonal pooling after it.

    With pooling, each new word adds one axis to its attribute while any is free, so no lesson
    needs to know how many values are still to come.
    """

    def __init__(self, width: int, settings: SharedSettings) -> None:
        super().__init__()
        self.adapter = nn.Linear(width, settings.latent)
        self.pooling = OrthogonalPooling(settings.latent) if settings.pooled else None
        self._settling_rounds = settings.settling_rounds
        self._label_smoothing = settings.doubt
        self._adapter_speed = settings.adapter_speed
        self._words: set[Concept] = set()
        self._attributes: list[list[str]] = []
        self._masks = torch.empty(0)

    def add_tasks(self, formulas: Sequence[Formula], embed_words: EmbedWords) -> None:
        if self.pooling is None:
            return
        for formula in formulas:
            words = [term for term in terms(formula) if isinstance(term, Concept)]
            self._attributes.append([word.attribute for word in words])
            for word in (word for word in words if word not in self._words):
                self._words.add(word)
                if self.pooling.free_axes:
                    self.pooling.add(word.attribute)
                elif word.attribute not in self.pooling.names:
                    raise ComparelearnError(
                        f"Orthogonal pooling has {len(self.pooling.basis)} axes, one for each "
                        f"word, and all are taken. Teach {word.attribute!r} with another learner."
                    )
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

    def adam_options(self, parameter: str) -> AdamOptions:
        """Give the adapter a large epsilon, so that it learns almost as by plain gradient descent.

        Adam would otherwise scale the small gradients of replayed entries up to full steps. The
        adapter, on which all earlier concepts depend, would then overfit the buffer.
        """
        if not parameter.startswith("adapter"):
            return AdamOptions()
        # Narrower inputs have less total variance, so larger steps are stable.
        return AdamOptions(self._adapter_speed, epsilon=0.1 * (self.adapter.in_features / 2048))

    def loss(self, scores: Tensor, truth: Tensor) -> Tensor:
        return super().loss(scores, self._label_smoothing + (1 - 2 * self._label_smoothing) * truth)

    @torch.no_grad()
    def before_round(self, sample: Callable[[], Tensor], number: int) -> None:
        if self.pooling is not None and number < self._settling_rounds:
            self.pooling.update(self.adapter(sample()))

    def after_lesson(self) -> None:
        if self.pooling is not None:
            self.pooling.freeze()
