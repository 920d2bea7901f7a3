"""A direct test of editing: does an adjusted latent retrieve the right real image?"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from comparelearn.arrays import Bools, Floats, Ints
from comparelearn.experiments.multitask.targets import Target
from comparelearn.latent import ConceptAlgebra

_MAX_EDITS = 500
_MAX_TRIES = 5_000


@dataclass(frozen=True)
class Edit:
    """Give the image `source` the value that the image `donor` has for one concept."""

    concept: str
    source: int
    donor: int


class EditTest:
    """The test of edits on the images of one split. Every method is given the same edits.

    An image is right if it has the new value and the source's other values. Numbers count as the
    same within `tolerance` of their range. No row that shows the source's own file or digit is
    ever retrieved, and only edits that some image satisfies are tested.
    """

    def __init__(self, targets: Mapping[str, Target], originals: Ints, tolerance: float) -> None:
        self.targets = targets
        self._originals = originals
        self._tolerances = {
            name: 0 if each.is_class else tolerance * np.ptp(each.values, axis=0)
            for name, each in targets.items()
        }
        self.edits = {name: self._draw(name) for name in targets}

    def right(self, edit: Edit) -> Bools:
        """(images,): whether each image is a right answer to the edit."""
        return self._keeps_the_rest(edit.concept, edit.source) & self._same(
            edit.concept, edit.donor
        )

    def retrieve(self, algebra: ConceptAlgebra, latents: Floats, edit: Edit) -> int:
        """The image nearest to the adjusted latent, over the whole vector."""
        values = self.targets[edit.concept].values
        source = torch.tensor(latents[edit.source])
        moved = algebra.adjust(
            source, edit.concept, minus=values[edit.source], plus=values[edit.donor]
        )
        offsets = latents - moved.numpy().astype(latents.dtype)
        distances = np.einsum("ij,ij->i", offsets, offsets)
        return int(np.where(self._is_other(edit.source), distances, np.inf).argmin())

    def scores(self, algebra: ConceptAlgebra, latents: Floats) -> dict[str, float]:
        """The share of each concept's edits whose nearest image is right."""
        return {
            name: float(np.mean([self.right(e)[self.retrieve(algebra, latents, e)] for e in edits]))
            for name, edits in self.edits.items()
            if edits
        }

    def chance(self) -> dict[str, float]:
        """The score of retrieving a random image."""
        return {
            name: float(np.mean([self.right(e)[self._is_other(e.source)].mean() for e in edits]))
            for name, edits in self.edits.items()
            if edits
        }

    def donors(self, concept: str, source: int) -> Ints:
        """Images that differ in this concept alone, and by so much that doing nothing is wrong."""
        differs = ~self._same(concept, source, tolerance_factor=2)
        return np.flatnonzero(self._keeps_the_rest(concept, source) & differs)

    def _draw(self, concept: str) -> list[Edit]:
        rng, edits = np.random.default_rng(0), []
        for source in rng.permutation(len(self._originals))[:_MAX_TRIES].tolist():
            if len(donors := self.donors(concept, source)):
                edits.append(Edit(concept, source, int(rng.choice(donors))))
            if len(edits) == _MAX_EDITS:
                break
        return edits

    def _keeps_the_rest(self, concept: str, source: int) -> Bools:
        kept = [self._same(name, source) for name in self.targets if name != concept]
        return np.asarray(np.all([self._is_other(source), *kept], axis=0))

    def _is_other(self, source: int) -> Bools:
        return np.asarray(self._originals != self._originals[source])

    def _same(self, name: str, row: int, tolerance_factor: float = 1) -> Bools:
        values: Any = self.targets[name].values
        near = np.abs(values - values[row]) <= tolerance_factor * self._tolerances[name]
        return np.asarray(near.reshape(len(values), -1).all(axis=1))
