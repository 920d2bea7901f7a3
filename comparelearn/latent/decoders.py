"""Linear decoders from a concept's coordinates to its value, and their inverses."""

from dataclasses import dataclass
from typing import TypeAlias

import torch
from torch import Tensor

from comparelearn.errors import ComparelearnError

_RIDGE = 1e-4
"""The regularisation, as a share of the mean variance. It guards against a constant axis."""


@dataclass(frozen=True)
class NumericDecoder:
    """Least squares. A value is one number, (...,), or a vector, (..., parts)."""

    weight: Tensor
    """(parts, axes)"""
    bias: Tensor
    """() or (parts,): the shape of one value."""
    inverse: Tensor
    """(parts, axes): the move that adds one to each part."""

    @classmethod
    def fit(cls, coordinates: Tensor, values: Tensor) -> "NumericDecoder":
        """From (images, axes), and (images,) or (images, parts) with NaN where unknown."""
        known = values.reshape(len(values), -1).isfinite().all(dim=1)
        inputs, outputs = _known_rows(coordinates, values, known)
        offsets, targets = inputs - inputs.mean(dim=0), outputs.double().reshape(len(inputs), -1)
        covariance = _covariance(offsets)
        weight = torch.linalg.solve(covariance, offsets.T @ targets / len(inputs)).T
        bias = targets.mean(dim=0) - weight @ inputs.mean(dim=0)
        # Many moves change the value equally. Take the one along which the data vary.
        spread = weight @ covariance
        inverse = torch.linalg.pinv(spread @ weight.T, rtol=1e-9, hermitian=True) @ spread
        parts = weight, bias.reshape(values.shape[1:]), inverse
        return cls(*(part.to(coordinates) for part in parts))

    def decode(self, coordinates: Tensor) -> Tensor:
        """(..., axes) -> values"""
        values = coordinates @ self.weight.T + self.bias
        return values if self.bias.ndim else values[..., 0]

    def encode(self, values: Tensor) -> Tensor:
        """values -> (..., axes)"""
        return self.shift(values) - self.shift(self.bias)

    def shift(self, amounts: Tensor) -> Tensor:
        """amounts -> (..., axes): the move that adds them to the decoded value."""
        if self.bias.ndim and amounts.shape[-1:] != self.bias.shape:
            raise ComparelearnError(
                f"A value of this concept has {len(self.bias)} parts, "
                f"and the shape {tuple(amounts.shape)} does not end in that."
            )
        return (amounts if self.bias.ndim else amounts[..., None]).to(self.bias) @ self.inverse


@dataclass(frozen=True)
class CategoricalDecoder:
    """A linear discriminant with equal priors, so that each class's centroid decodes to it."""

    weight: Tensor
    """(classes, axes)"""
    bias: Tensor
    """(classes,), with -inf for a class that the fit never saw."""
    centroids: Tensor
    """(classes, axes)"""

    @classmethod
    def fit(cls, coordinates: Tensor, classes: Tensor) -> "CategoricalDecoder":
        """From (images, axes), and (images,) numbers from 0, with -1 where unknown."""
        inputs, classes = _known_rows(coordinates, classes.long(), classes >= 0)
        counts = classes.bincount()
        sums = inputs.new_zeros(len(counts), inputs.shape[1]).index_add(0, classes, inputs)
        centroids = sums / counts.clamp(min=1)[:, None]
        within = _covariance(inputs - centroids[classes], scale=inputs.var(dim=0).mean())
        weight = torch.linalg.solve(within, centroids.T).T
        bias = (-(weight * centroids).sum(dim=1) / 2).masked_fill(counts == 0, -torch.inf)
        return cls(*(part.to(coordinates) for part in (weight, bias, centroids)))

    def decode(self, coordinates: Tensor) -> Tensor:
        """(..., axes) -> (...,)"""
        return (coordinates @ self.weight.T + self.bias).argmax(dim=-1)

    def encode(self, classes: Tensor) -> Tensor:
        """(...,) -> (..., axes)"""
        classes = classes.to(self.bias.device)
        seen = self.bias.isfinite().nonzero()[:, 0]
        if len(unseen := classes[~torch.isin(classes, seen)]):
            raise ComparelearnError(f"The decoder was fitted on no image of class {unseen[0]}.")
        return self.centroids[classes.long()]

    def shift(self, classes: Tensor) -> Tensor:
        """(...,) -> (..., axes): the move that adds a class, which is its centroid."""
        return self.encode(classes)


Decoder: TypeAlias = NumericDecoder | CategoricalDecoder


def _known_rows(coordinates: Tensor, values: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
    if len(values) != len(coordinates):
        raise ComparelearnError(f"There are {len(coordinates)} latents, but {len(values)} values.")
    if known.sum() < 2:
        raise ComparelearnError("A decoder needs at least two images with a known value.")
    known = known.cpu()  # MPS has no double precision.
    return coordinates.detach().cpu().double()[known], values.cpu()[known]


def _covariance(offsets: Tensor, scale: Tensor | None = None) -> Tensor:
    covariance = offsets.T @ offsets / len(offsets)
    scale = covariance.diagonal().mean() if scale is None else scale
    return covariance + (_RIDGE * scale + 1e-12) * torch.eye(len(covariance))
