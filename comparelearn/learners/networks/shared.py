"""The settings and the learner that `hypernet`, `skills` and `orthogonal` have in common."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

import pydantic
import torch
from torch import Tensor

from comparelearn.arrays import STATES, Features, Floats
from comparelearn.data.batches import ComparisonBatches
from comparelearn.data.labels import Examples
from comparelearn.errors import ComparelearnError
from comparelearn.learners.base import Learner, Resources
from comparelearn.learners.networks.lora import LoraFront, LoraSettings
from comparelearn.learners.neural import NeuralLearner, NeuralSettings
from comparelearn.logic import Formula
from comparelearn.settings import Settings
from comparelearn.training.network import Network

_PAPERS_LESSONS = {"unpaired": 0.0, "among_values": 0.0, "operators": "learned"}
_PLAIN_REPLAY = {"even": False, "mix": 0.0}
_PAPERS_REPLAY = _PLAIN_REPLAY | {"alpha": 0.5, "beta": 0.5}


class SharedSettings(NeuralSettings):
    """The settings of a shared network. The defaults were chosen on a validation split."""

    paper_defaults: ClassVar[dict[str, Any]] = {}
    """What `preset: paper` changes for this network alone."""

    preset: Literal["compact", "paper"] = "compact"
    """paper: the papers' batches, losses and formulas. `hypernet` also generates whole heads."""
    pairs: pydantic.PositiveInt = 32
    unpaired: float = pydantic.Field(default=0.5, ge=0, le=1)
    rounds: pydantic.PositiveInt = 2
    steps: pydantic.PositiveInt | None = None
    stop_below: float = 0.0
    learning_rate: pydantic.PositiveFloat = 1e-3
    anneal: bool = True
    strategy: str = "der++"
    middle_layer: bool = True
    middle_weight: pydantic.PositiveFloat = 0.5
    standardise: bool = True
    damped: pydantic.NonNegativeInt = 64
    doubt: float = pydantic.Field(default=0.15, ge=0, lt=0.5)
    """Label smoothing. It draws the positive images towards one finite log-odds, which keeps the
    network from overfitting the buffer."""
    among_values: pydantic.NonNegativeFloat = 1.0
    """The weight of the softmax loss among an attribute's values."""
    operators: Literal["logical", "learned"] = "logical"
    """logical: a fixed layer joins the scores of a formula's words. learned: the network answers
    the formula in one pass, as in the papers."""
    adapter: Literal["linear", "lora"] = "linear"
    """lora: before the linear adapter, the end of the backbone is trained too."""
    lora: LoraSettings = LoraSettings()
    """The settings of `adapter: lora`."""
    adapter_start: pydantic.PositiveFloat = 0.1
    """The factor on the adapter's random first weights. Training never removes their part outside
    the span of the examples, and that part is noise on new images."""
    adapter_speed: pydantic.PositiveFloat = 4.0
    """The factor on the adapter's learning rate."""
    latent: pydantic.PositiveInt = 64
    """The width of the adapter's output, and the number of axes that pooling can give out."""
    pooled: bool = False
    """Whether a task sees only the orthogonal axes of its own attributes."""
    settling_rounds: pydantic.PositiveInt = 1
    """For how many of a lesson's rounds its new axes are refitted to the latents first."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        if given.get("preset") != "paper":
            return given
        memory = given.get("memory", {})
        memory = _PAPERS_REPLAY | memory if isinstance(memory, dict) else memory
        lessons = _PAPERS_LESSONS | {"pairs": 132}
        return lessons | cls.paper_defaults | given | {"memory": memory}


class SharedLearner(NeuralLearner):
    """A learner whose concepts all share one network."""

    shares_weights = True
    stored_defaults: ClassVar[dict[str, Any]] = _PAPERS_LESSONS
    """How a stored network was trained that lacks these settings."""

    @classmethod
    def adapted_blocks(cls, settings: Settings) -> int:
        assert isinstance(settings, SharedSettings)
        return settings.lora.blocks if settings.adapter == "lora" else 0

    def formula_priors(self, formulas: Sequence[Formula]) -> Floats:
        if self.settings.operators == "logical":  # A product of chances needs no correction.
            return Learner.formula_priors(self, formulas)
        return super().formula_priors(formulas)

    @classmethod
    def from_tree(cls, tree: dict[str, Any], resources: Resources | None = None) -> Learner:
        settings = cls.stored_defaults | tree["settings"]
        settings["memory"] = _PLAIN_REPLAY | settings["memory"]
        return super().from_tree(tree | {"settings": settings}, resources)

    def _start(self, examples: Examples, sources: list[ComparisonBatches]) -> None:
        if self._has_lora and STATES not in examples.features:
            raise ComparelearnError(
                "`adapter: lora` trains the backbone, so it needs images, and not their features. "
                "Train it with `run`, or with `ConceptModel` on `load_examples`."
            )
        super()._start(examples, sources)
        self.layers += [STATES] * self._has_lora

    def _built(self) -> Network:
        network, settings = super()._built(), self.settings
        if self._has_lora:
            from comparelearn.backbones.tail import Tail  # It imports open_clip, which is slow.

            tail = Tail(self.resources.backbone(), settings.lora.blocks)
            network.front = LoraFront(tail, settings.lora, self._scaling, settings.standardise)
        return network

    def _inputs(self, features: Features) -> Tensor:
        if not self._has_lora:
            return super()._inputs(features)
        return self._torch_inputs(
            {n: torch.tensor(features[n], dtype=torch.float32) for n in self.layers}
        )

    def _torch_inputs(self, features: Mapping[str, Tensor]) -> Tensor:
        if not self._has_lora:
            return super()._torch_inputs(features)
        return torch.hstack([*self._whole_layers(features)[1:], features[STATES]])

    @property
    def _has_lora(self) -> bool:
        return self.adapted_blocks(self.settings) > 0
