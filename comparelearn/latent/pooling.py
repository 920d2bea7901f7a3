"""Orthogonal pooling, from Domain Expansion (Huang et al., ICLR 2026)."""

from collections.abc import Mapping

import scipy.optimize
import torch
from torch import Tensor, nn

_FREE = -1


class OrthogonalPooling(nn.Module):
    """Splits a latent into projections on mutually orthogonal axes, some for each concept.

    If each loss gets only its own concept's projection, no two losses have gradients along the same
    direction. The axes are the leading eigenvectors of the latents' covariance, and no gradient
    passes through them: call `update` before each epoch. A concept may be added at any time.

    Args:
        width: The width of a latent, and so the most axes that all concepts together can have.
        axes: For each concept's name, how many axes it gets.

    Attributes:
        names: The concepts, in the order in which they were added.

    Example:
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
        """How many axes belong to no concept."""
        return int((self.owners == _FREE).sum())

    def add(self, name: str, axes: int = 1) -> None:
        """Give a concept axes that are orthogonal to all those that are taken.

        Args:
            name: A new concept, or one that has axes already.
            axes: How many to add. More than `free_axes` raises ValueError.
        """
        if not 0 < axes <= self.free_axes:
            raise ValueError(f"{name!r} asks for {axes} axes, and {self.free_axes} are free")
        if name not in self.names:
            self.names.append(name)
        self.owners[(self.owners == _FREE).nonzero()[:axes, 0]] = self.names.index(name)

    def freeze(self) -> None:
        """Keep `update` from moving the mean, and the axes that belong to a concept by now."""
        self.frozen |= self.owners != _FREE

    @torch.no_grad()
    def update(self, latents: Tensor) -> None:
        """Move the axes that are not frozen to the leading eigenvectors of the latents.

        Eigenvectors come in no stable order or sign, so each axis takes the one nearest to it.

        Args:
            latents: (images, width), of the training images or a sample of them.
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
        """-> (axes, width): the orthonormal axes of the concept `name`."""
        return self.basis[self.mask(name)]

    def coordinates(self, latents: Tensor, name: str) -> Tensor:
        """(..., width) latents -> (..., axes) coordinates on the axes of the concept `name`."""
        return (latents - self.mean) @ self.axes(name).T

    def project(self, latents: Tensor, mask: Tensor) -> Tensor:
        """(..., width) -> (..., width), on the rows of `basis` that a broadcast mask selects."""
        return (((latents - self.mean) @ self.basis.T) * mask) @ self.basis

    def forward(self, latents: Tensor) -> dict[str, Tensor]:
        """(..., width) -> each concept's (..., width) projection."""
        return {name: self.project(latents, self.mask(name)) for name in self.names}
