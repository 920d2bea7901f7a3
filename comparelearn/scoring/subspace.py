"""An affine subspace of embeddings, and how familiar an image is by its distance from some."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from comparelearn.arrays import Floats, Ints, project_unit_rows

SUBSPACES = "regions"
"""Their key in a concept file."""
FULLY_FAMILIAR = 0.8
"""Up to this share of the threshold, familiarity is exactly 1."""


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


class Familiarity:
    """Measures it for several attributes with one product. Equal subspaces are measured once."""

    def __init__(self, subspaces: Mapping[str, list[Subspace]]) -> None:
        keyed = {name: [(s.axes.tobytes(), s) for s in own] for name, own in subspaces.items()}
        distinct = {key: each for own in keyed.values() for key, each in own}
        numbers = {key: number for number, key in enumerate(distinct)}
        self._distinct = [*distinct.values()]
        self._axes = np.hstack([each.axes for each in self._distinct] or [np.zeros(0)])
        self._ends = np.cumsum([1 + len(each.directions) for each in self._distinct])[:-1]
        self._thresholds = {
            name: [(numbers[key], each.threshold) for key, each in own]
            for name, own in keyed.items()
            if own
        }

    def __call__(self, embeddings: Floats) -> Iterator[tuple[str, Ints, Floats]]:
        """Yield each attribute, the images that are not fully familiar, and their familiarity."""
        if not self._thresholds:
            return
        parts = np.split(project_unit_rows(embeddings, self._axes), self._ends, axis=1)
        distances = [*map(Subspace.distances_from, self._distinct, parts)]
        for name, own in self._thresholds.items():
            nearest = functools.reduce(np.minimum, (distances[n] / each for n, each in own))
            rows = np.flatnonzero(nearest > FULLY_FAMILIAR)
            excess = (nearest[rows].astype(np.float64) - FULLY_FAMILIAR) / (1 - FULLY_FAMILIAR)
            # Steep at first and then linear, so that the most foreign images still rank apart.
            yield name, rows, 0.5 ** np.minimum(excess**2 * np.maximum(excess, 1), 8 + excess)


def subspaces_in(tree: dict[str, Any]) -> dict[str, list[Subspace]]:
    """Attribute -> where its familiar images lie, from a concept file."""
    return {name: [*map(Subspace.from_tree, own)] for name, own in tree[SUBSPACES]}
