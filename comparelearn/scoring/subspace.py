"""An affine subspace of embeddings, and images' distances from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from comparelearn.arrays import Floats


@dataclass(frozen=True)
class Subspace:
    """An affine subspace of unit-length final embeddings. Distances from it are squared."""

    centre: Floats
    directions: Floats
    """(directions, width), orthonormal."""
    threshold: float
    """The distance at which an image is as likely to belong to it as not."""

    @property
    def axes(self) -> Floats:
        """(width, 1 + directions): what an embedding is projected on, to find its distance."""
        return np.vstack([self.centre, self.directions], dtype=np.float32).T

    def distances(self, embeddings: Floats, lengths: Floats) -> Floats:
        """-> (images,)"""
        projected = self.axes.T @ np.asarray(embeddings, np.float32).T
        projected /= lengths
        return self.distances_from(projected.T)

    def distances_from(self, projected: Floats) -> Floats:
        """(images, 1 + directions) on `axes` -> (images,). The square is multiplied out."""
        from_centre = 1 - 2 * projected[:, 0] + self.centre @ self.centre
        along = projected[:, 1:] - self.directions @ self.centre
        return np.asarray(from_centre - np.einsum("id,id->i", along, along))

    def to_tree(self) -> dict[str, Any]:
        return {"centre": self.centre, "directions": self.directions, "reach": self.threshold}

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "Subspace":
        return cls(tree["centre"], tree["directions"], tree["reach"])
