"""The algebra of concepts, from Domain Expansion (Huang et al., ICLR 2026)."""

from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from comparelearn.errors import ComparelearnError
from comparelearn.latent.decoders import CategoricalDecoder, Decoder, NumericDecoder

Values: TypeAlias = Tensor | ArrayLike
"""Numbers for a numeric concept, and class numbers for a categorical one. They broadcast."""


class Subspaces(Protocol):
    """What the algebra needs of `OrthogonalPooling`."""

    names: list[str]
    mean: Tensor

    def axes(self, name: str) -> Tensor:
        """(axes, width), with orthonormal rows."""


class ConceptAlgebra:
    """Reads concepts' values from latents, and edits them. Latents are (..., width) throughout.

    Create one with `fit`. It copies the axes, so later training of the pooling does not affect it.

    Args:
        mean: (width,), the point from which coordinates are measured.
        axes: For each concept's name, its (axes, width) orthonormal rows.
        decoders: For each concept's name, the map from its coordinates to its value.

    Example:
        >>> from comparelearn.latent import OrthogonalPooling
        >>> angle, color = torch.linspace(-90, 90, 60), torch.arange(60) % 2
        >>> latents = torch.stack([angle, 10.0 * color, torch.zeros(60)], dim=1)
        >>> pooling = OrthogonalPooling(3, {"angle": 1, "color": 1})
        >>> pooling.update(latents)
        >>> algebra = ConceptAlgebra.fit(pooling, latents, {"angle": angle}, {"color": color})
        >>> edited = algebra.adjust(latents[0], "color", minus=0, plus=1)
        >>> {name: round(value.item()) for name, value in algebra.decode(edited).items()}
        {'angle': -90, 'color': 1}
    """

    def __init__(
        self, mean: Tensor, axes: Mapping[str, Tensor], decoders: Mapping[str, Decoder]
    ) -> None:
        self.mean = mean
        self.axes = dict(axes)
        self.decoders = dict(decoders)

    @classmethod
    def fit(
        cls,
        pooling: Subspaces,
        latents: Tensor,
        numeric: Mapping[str, Values] | None = None,
        categorical: Mapping[str, Values] | None = None,
    ) -> "ConceptAlgebra":
        """Fit one linear decoder on each concept's own axes.

        Args:
            pooling: An `OrthogonalPooling` that has axes for each of the concepts.
            latents: (images, width), of the training images.
            numeric: For each numeric concept, (images,) or (images, parts) values; NaN if unknown.
            categorical: For each categorical concept, (images,) classes from 0; -1 if unknown.
        """
        numeric, categorical = numeric or {}, categorical or {}
        algebra = cls(pooling.mean.clone(), {}, {})
        for name, values in {**numeric, **categorical}.items():
            if name not in pooling.names:
                raise ComparelearnError(f"The pooling has no axes for {name!r}.")
            algebra.axes[name] = pooling.axes(name).clone()
            kind = CategoricalDecoder if name in categorical else NumericDecoder
            coordinates = algebra.coordinates(latents, name)
            algebra.decoders[name] = kind.fit(coordinates, torch.as_tensor(values))
        return algebra

    def coordinates(self, latents: Tensor, name: str) -> Tensor:
        """-> (..., axes): the latents' coordinates on the axes of the concept `name`."""
        return (latents - self.mean) @ self._axes(name).T

    def pool(self, latents: Tensor) -> dict[str, Tensor]:
        """-> for each concept's name, the latents' (..., width) projection on its axes."""
        return {name: self.coordinates(latents, name) @ self.axes[name] for name in self.axes}

    def decode(self, latents: Tensor) -> dict[str, Tensor]:
        """-> for each concept's name, the number or the class that each latent has."""
        return {
            name: decoder.decode(self.coordinates(latents, name))
            for name, decoder in self.decoders.items()
        }

    def encode(self, values: Mapping[str, Values]) -> dict[str, Tensor]:
        """The inverse of the decoders: concepts' values -> their (..., width) projections."""
        return {
            name: self._decoder(name).encode(torch.as_tensor(value)) @ self.axes[name]
            for name, value in values.items()
        }

    def reconstruct(self, projections: Mapping[str, Tensor]) -> Tensor:
        """The mean plus the projections: the inverse of `pool`, on the span of the axes."""
        return sum(projections.values(), self.mean)

    def adjust(
        self, latents: Tensor, name: str, *, plus: Values | None = None, minus: Values | None = None
    ) -> Tensor:
        """Move along one concept's axes: an angle plus 30, or a colour minus red plus blue.

        Args:
            latents: The latents to edit.
            name: The concept to change. Everything outside its axes stays as it was.
            plus: The amount, or the class, to add.
            minus: The amount, or the class, to subtract.

        Returns:
            The edited latents.
        """
        decoder = self._decoder(name)
        for sign, amount in ((1, plus), (-1, minus)):
            if amount is not None:
                latents = latents + sign * decoder.shift(torch.as_tensor(amount)) @ self.axes[name]
        return latents

    def assign(self, latents: Tensor, name: str, value: Values) -> Tensor:
        """Set one concept to a value, by replacing the latents' projection on its axes.

        Args:
            latents: The latents to edit.
            name: The concept to set. Everything outside its axes stays as it was.
            value: The number or the class that it gets.

        Returns:
            The edited latents.
        """
        old = self.coordinates(latents, name) @ self.axes[name]
        return latents - old + self.encode({name: value})[name]

    def compose(
        self, latents: Tensor, *, plus: Tensor | None = None, minus: Tensor | None = None
    ) -> Tensor:
        """Add or subtract whole latents, which adds or subtracts every concept's projection.

        Args:
            latents: The latents to edit.
            plus: Latents whose offset from the mean is added.
            minus: Latents whose offset from the mean is subtracted.

        Returns:
            The edited latents.
        """
        for sign, other in ((1, plus), (-1, minus)):
            if other is not None:
                latents = latents + sign * (other - self.mean)
        return latents

    def state(self) -> dict[str, Any]:
        """-> all that `from_state` needs, as text and arrays in dictionaries and lists."""
        concepts = [
            {
                "name": name,
                "axes": self.axes[name].cpu().numpy(),
                "decoder": {key: part.cpu().numpy() for key, part in vars(decoder).items()},
            }
            for name, decoder in self.decoders.items()
        ]
        return {"mean": self.mean.cpu().numpy(), "concepts": concepts}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "ConceptAlgebra":
        """Rebuild the algebra whose `state` this is."""
        algebra = cls(torch.tensor(state["mean"]), {}, {})
        for concept in state["concepts"]:
            parts = {key: torch.tensor(part) for key, part in concept["decoder"].items()}
            kind = CategoricalDecoder if "centroids" in parts else NumericDecoder
            algebra.axes[concept["name"]] = torch.tensor(concept["axes"])
            algebra.decoders[concept["name"]] = kind(**parts)
        return algebra

    def _axes(self, name: str) -> Tensor:
        if name not in self.axes:
            raise ComparelearnError(f"No concept is named {name!r}: {', '.join(self.axes)}.")
        return self.axes[name]

    def _decoder(self, name: str) -> Decoder:
        self._axes(name)
        return self.decoders[name]
