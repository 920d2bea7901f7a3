"""Orthogonal pooling, from Domain Expansion (Huang et al., ICLR 2026)."""

from collections.abc import Mapping

import scipy.optimize
import torch
from torch import Tensor, nn

_FREE = -1


class OrthogonalPooling(nn.Module):
    """Splits a latent into projections on mutually orthogonal axes, some for each concept.

    Give each loss only its own projection, and no two pull on the same direction. The axes are
    the leading eigenvectors of the latents: call `update` before each epoch. No gradient passes
    through them. A concept may be added at any time, and after `freeze` the old axes stay put.

    >>> pooling = OrthogonalPooling(8, {"color": 2, "angle": 1})
    >>> latents = torch.randn(100, 8)
    >>> pooling.update(latents)
    >>> pooling(latents)["color"].shape, pooling.coordinates(latents, "color").shape
    (torch.Size([100, 8]), torch.Size([100, 2]))
    """

    basis: Tensor
    """(width, width), with orthonormal rows."""
    owners: Tensor
    """(width,): the index in `names` of each row's concept, or -1."""
    frozen: Tensor
    mean: Tensor

    def __init__(self, width: int, axes: Mapping[str, int] | None = None) -> None:
        super().__init__()
        self.names: list[str] = []
        self.register_buffer("basis", torch.eye(width))
        self.register_buffer("owners", torch.full((width,), _FREE))
        self.register_buffer("frozen", torch.zeros(width, dtype=torch.bool))
        self.register_buffer("mean", torch.zeros(width))
        for name, count in (axes or {}).items():
            self.add(name, count)

    @property
    def free_axes(self) -> int:
        return int((self.owners == _FREE).sum())

    def add(self, name: str, axes: int = 1) -> None:
        """Give a new concept, or an old one, axes from the orthogonal complement of all others."""
        if not 0 < axes <= self.free_axes:
            raise ValueError(f"{name!r} asks for {axes} axes, and {self.free_axes} are free")
        if name not in self.names:
            self.names.append(name)
        self.owners[(self.owners == _FREE).nonzero()[:axes, 0]] = self.names.index(name)

    def freeze(self) -> None:
        """Fix the mean and the axes that are owned by now."""
        self.frozen |= self.owners != _FREE

    @torch.no_grad()
    def update(self, latents: Tensor) -> None:
        """Move the axes that are not frozen to the leading eigenvectors of (images, width) latents.

        Eigenvectors come in no stable order or sign, so each axis takes the one nearest to it.
        """
        latents = latents.cpu().double()  # MPS has no double precision.
        if not self.frozen.any():
            self.mean.copy_(latents.mean(dim=0))
        moving = ((self.owners != _FREE) & ~self.frozen).cpu()
        if not (count := int(moving.sum())):
            return
        basis = self.basis.cpu().double()
        complement = basis[~self.frozen.cpu()]
        offsets = (latents - latents.mean(dim=0)) @ complement.T
        eigenvectors = torch.linalg.eigh(offsets.T @ offsets).eigenvectors.T.flip(0) @ complement
        cosines = basis[moving] @ eigenvectors[:count].T
        rows, matches = scipy.optimize.linear_sum_assignment(1 - cosines.abs().numpy())
        signs = torch.where(cosines[rows, matches] < 0, -1.0, 1.0)
        basis[moving] = eigenvectors[matches] * signs[:, None]
        basis[self.owners.cpu() == _FREE] = eigenvectors[count:]
        self.basis.copy_(basis)

    def mask(self, *names: str) -> Tensor:
        """(width,): which rows of `basis` these concepts own."""
        wanted = [self.names.index(name) for name in names]
        return torch.isin(self.owners, self.owners.new_tensor(wanted))

    def axes(self, name: str) -> Tensor:
        """(axes, width)"""
        return self.basis[self.mask(name)]

    def coordinates(self, latents: Tensor, name: str) -> Tensor:
        """(..., width) -> (..., axes)"""
        return (latents - self.mean) @ self.axes(name).T

    def project(self, latents: Tensor, mask: Tensor) -> Tensor:
        """(..., width) -> (..., width), on the rows of `basis` that a broadcast mask selects."""
        return (((latents - self.mean) @ self.basis.T) * mask) @ self.basis

    def forward(self, latents: Tensor) -> dict[str, Tensor]:
        """(..., width) -> each concept's (..., width) projection."""
        return {name: self.project(latents, self.mask(name)) for name in self.names}
