"""Train one encoder on all targets at once, with or without orthogonal pooling."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pydantic
import torch
from torch import Tensor, nn
from torch.nn import functional

from comparelearn.arrays import Ints
from comparelearn.errors import ComparelearnError
from comparelearn.experiments.multitask.balancing import Method, make_balancer
from comparelearn.experiments.multitask.encoders import Encoder
from comparelearn.experiments.multitask.tasks import Tasks
from comparelearn.latent import OrthogonalPooling, rank_n_contrast, supervised_contrast
from comparelearn.settings import Settings
from comparelearn.training.loop import seeded

_WARM_UP = 0.05
"""The share of all steps over which an annealed learning rate first rises."""


class TrainingSettings(Settings):
    epochs: pydantic.PositiveInt = 40
    batch: int = pydantic.Field(default=64, ge=4)
    views: pydantic.PositiveInt = 1
    """How many random views of each image a batch holds."""
    shift: float = pydantic.Field(default=0.04, ge=0, le=0.5)
    """The most that a view of pixels is moved, as a share of its side."""
    learning_rate: pydantic.PositiveFloat = 3e-3
    anneal: bool = True
    weight_decay: pydantic.NonNegativeFloat = 0.05
    temperature: pydantic.PositiveFloat = 2.0
    freeze_after: pydantic.PositiveInt | None = 1
    """The axes are refitted before each of this many first epochs, or with null before all."""
    unfold_epochs: pydantic.NonNegativeInt = 0
    """In these first epochs, each number's loss gains the squared error of a linear readout.

    This is not in the paper. Rank-N-Contrast sees only distances, and can settle on a folded axis
    where -40 and +40 degrees meet. A regression cannot.
    """
    bargain_every: pydantic.PositiveInt = 20
    """The number of steps between updates of Nash-MTL's weights."""
    precision: Literal["auto", "fp32", "bf16"] = "auto"

    def is_mixed_on(self, device: torch.device) -> bool:
        """Whether to use bfloat16. It has float32's range, so gradients need no scaling."""
        if self.precision != "auto":
            return self.precision == "bf16"
        return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


@dataclass(frozen=True)
class Trial:
    method: Method
    objective_set: int
    """1 ranks every target, classes as integers. 2 uses SupCon for classes."""
    seed: int
    axes: dict[str, int]
    weights: dict[str, float]

    @property
    def is_pooled(self) -> bool:
        return self.method == "domain-expansion"

    @property
    def variant(self) -> str:
        return "default" if self.objective_set == 2 else "objective-set-1"


class Trainer:
    """Train an encoder epoch by epoch. Each has its own seed, so a run can resume after any."""

    def __init__(
        self, encoder: Encoder, tasks: Tasks, trial: Trial, settings: TrainingSettings
    ) -> None:
        self.encoder, self.tasks, self.trial, self.settings = encoder, tasks, trial, settings
        self.device = encoder.head.weight.device
        self.pooling = OrthogonalPooling(encoder.head.out_features, trial.axes)
        self.balancer = make_balancer(trial.method, len(trial.axes), settings.bargain_every)
        numbers = {name: each for name, each in tasks.targets.items() if not each.is_class}
        with seeded(trial.seed, 0, 1):
            self._readouts = {
                name: nn.Linear(
                    trial.axes[name] if trial.is_pooled else encoder.head.out_features,
                    each.values.shape[1],
                )
                for name, each in numbers.items()
            }
        parts = encoder, self.pooling, self.balancer, *self._readouts.values()
        self._parts = nn.ModuleList(parts).to(self.device)
        self.shared = [weight for weight in encoder.parameters() if weight.requires_grad]
        self._trained = self.shared + [w for r in self._readouts.values() for w in r.parameters()]
        self.optimiser = torch.optim.AdamW(
            self._trained, weight_decay=settings.weight_decay, fused=True
        )
        self._spreads = {
            name: float(np.nanvar(each.values[tasks.train], axis=0).mean()) ** 0.5
            for name, each in numbers.items()
        }
        self.epoch = 0
        self.seconds = self.cpu_seconds = 0.0
        self._values = {
            name: torch.from_numpy(each.values if each.is_class else self._centred(each.values))
            for name, each in tasks.targets.items()
        }
        self._known = {name: torch.from_numpy(each.known) for name, each in tasks.targets.items()}

    def run_epoch(self) -> None:
        started, cpu_started = time.perf_counter(), time.process_time()
        settings, train = self.settings, self.tasks.train
        if self.trial.is_pooled and not self.pooling.frozen.any():
            self.pooling.update(self.embed(train))
            if self.epoch + 1 == settings.freeze_after:
                self.pooling.freeze()
        self.encoder.train()
        with seeded(self.trial.seed, self.epoch + 1, device=self.device) as rng:
            batches = np.array_split(rng.permutation(train), -(-len(train) // settings.batch))
            for step, rows in enumerate(batches):
                self._schedule((self.epoch + (step + 0.5) / len(batches)) / settings.epochs)
                self._step(np.tile(rows, settings.views), step)
        self.epoch += 1
        self.seconds += time.perf_counter() - started
        self.cpu_seconds += time.process_time() - cpu_started

    def losses(self, latents: Tensor, labels: Mapping[str, tuple[Tensor, Tensor]]) -> Tensor:
        """(images, latent), and each target's values and where they are known -> (tasks,)"""
        losses = []
        for name, (values, known) in labels.items():
            # Distances between coordinates are those between projections, and cost less.
            own = self.pooling.coordinates(latents, name) if self.trial.is_pooled else latents
            uses_supcon = self.tasks.targets[name].is_class and self.trial.objective_set == 2
            loss = supervised_contrast if uses_supcon else rank_n_contrast
            value = loss(own[known], values[known], self.settings.temperature)
            if name in self._readouts and self.epoch < self.settings.unfold_epochs and known.any():
                wanted = values[known] / self._spreads[name]
                value = value + functional.mse_loss(self._readouts[name](own[known]), wanted)
            losses.append(self.trial.weights[name] * value)
        return torch.stack(losses)

    @torch.no_grad()
    def embed(self, rows: Ints) -> Tensor:
        """-> (images, latent), on the CPU."""
        self.encoder.eval()
        parts = np.array_split(rows, -(-len(rows) // (2 * self.settings.batch)))
        latents = torch.cat(
            [self.encoder(self.tasks.feed.inputs(part, self.device)).cpu() for part in parts]
        )
        self._check_finite(latents)
        return latents

    def state(self) -> dict[str, Any]:
        frozen = {name for name, each in self._parts.named_parameters() if not each.requires_grad}
        weights = {k: v for k, v in self._parts.state_dict().items() if k not in frozen}
        return {
            "clock": [self.epoch, self.seconds, self.cpu_seconds],
            "weights": _arrays(weights),
            "moments": [_arrays(self.optimiser.state[each]) for each in self._trained],
        }

    def weights(self) -> dict[str, Any]:
        """The encoder's state dict without its frozen weights, and how its inputs are scaled."""
        frozen = {name for name, each in self.encoder.named_parameters() if not each.requires_grad}
        own = {name: each for name, each in self.encoder.state_dict().items() if name not in frozen}
        groups = {"encoder": _arrays(own), "inputs": self.tasks.feed.scaling}
        if self.trial.is_pooled:
            groups["axes"] = _arrays({name: self.pooling.axes(name) for name in self.trial.axes})
            groups["latent"] = _arrays({"mean": self.pooling.mean})
        return {f"{group}.{k}": v for group, arrays in groups.items() for k, v in arrays.items()}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.epoch, self.seconds, self.cpu_seconds = state["clock"]
        self._parts.load_state_dict(_tensors(state["weights"]), strict=False)
        moments = {n: _tensors(each) for n, each in enumerate(state["moments"]) if each}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})

    def _step(self, rows: Ints, step: int) -> None:
        inputs, redrawn = self.tasks.feed.view(rows, self.device)
        labels = {
            name: (redrawn.get(name, values[rows]).to(self.device), self._known[name][rows])
            for name, values in self._values.items()
        }
        latents = self.encoder(inputs)
        losses = self.losses(latents, labels)
        self._check_finite(losses)
        self.optimiser.zero_grad()
        self.balancer.combine(losses, latents, self.shared, step).backward()
        self.optimiser.step()
        self.balancer.after_step(lambda: self.losses(self.encoder(inputs), labels))

    def _schedule(self, done: float) -> None:
        factor = min(done / _WARM_UP, 1) * (1 + math.cos(math.pi * done)) / 2
        rate = self.settings.learning_rate * (factor if self.settings.anneal else 1)
        self.optimiser.param_groups[0]["lr"] = rate

    def _check_finite(self, values: Tensor) -> None:
        if not values.isfinite().all():
            raise ComparelearnError(
                f"{self.trial.method} diverged in epoch {self.epoch + 1}. "
                "Lower training.learning_rate."
            )

    @staticmethod
    def _centred(values: Any) -> Any:
        """Subtract the mean, or float32 would lose the differences between large numbers."""
        return (values - np.nanmean(values, axis=0)).astype(np.float32)


def _arrays(tensors: Mapping[str, Tensor]) -> dict[str, Any]:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def _tensors(arrays: Mapping[str, Any]) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
