"""Decode concepts from trained latents: on their own axes, fitted axes, or the whole vector."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
import torch
from torch import Tensor

from comparelearn.arrays import Floats
from comparelearn.experiments.multitask.targets import Target
from comparelearn.latent import ConceptAlgebra, NumericDecoder

_RIDGE = 1e-4


@dataclass
class _Subspaces:
    names: list[str]
    mean: Tensor
    bases: dict[str, Tensor]

    def axes(self, name: str) -> Tensor:
        return self.bases[name]


class Readout:
    """One run's axes and linear decoders, fitted on training images alone."""

    def __init__(
        self,
        latents: Floats,
        targets: Mapping[str, Target],
        counts: Mapping[str, int],
        own_axes: Mapping[str, Floats] | None,
    ) -> None:
        """Fit on (images, width) latents. Without `own_axes`, decoders read the whole vector."""
        self.mean: Floats = latents.mean(axis=0, dtype=float)
        self.fitted = {
            name: best_axes(latents, target, counts[name]) for name, target in targets.items()
        }
        self.has_own_axes = own_axes is not None
        self.axes = dict(own_axes or self.fitted)
        whole = np.eye(latents.shape[1], dtype=np.float32)
        bases = {
            name: torch.tensor(own_axes[name] if own_axes else whole).double() for name in targets
        }
        self.algebra = ConceptAlgebra.fit(
            _Subspaces(list(targets), torch.tensor(self.mean), bases),
            torch.tensor(latents).double(),
            numeric={name: each.values for name, each in targets.items() if not each.is_class},
            categorical={name: each.values for name, each in targets.items() if each.is_class},
        )

    def coordinates(self, latents: Floats, name: str) -> Floats:
        """-> (images, axes), on the concept's own axes if it has any, else on fitted ones."""
        return (latents - self.mean) @ self.axes[name].T

    def decode(self, latents: Floats) -> dict[str, Any]:
        return {k: v.numpy() for k, v in self.algebra.decode(torch.tensor(latents)).items()}


def best_axes(latents: Floats, target: Target, count: int) -> Floats:
    """-> (axes, width): the directions of least squares, or Fisher's `count` best for classes."""
    latents, values = latents[target.known].astype(float), target.values[target.known]
    if not target.is_class:
        return NumericDecoder.fit(torch.tensor(latents), torch.tensor(values)).weight.numpy()
    centroids = np.stack([latents[values == each].mean(axis=0) for each in np.unique(values)])
    own = centroids[np.unique(values, return_inverse=True)[1]]
    between, within = (np.atleast_2d(np.cov(each.T)) for each in (own, latents - own))
    ridge = (_RIDGE * latents.var(axis=0).mean() + 1e-12) * np.eye(len(within))
    directions = scipy.linalg.eigh(between, within + ridge)[1].T[::-1]
    return np.array(directions[: min(count, len(centroids) - 1)])
