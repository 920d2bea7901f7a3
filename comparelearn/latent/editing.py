"""An orthogonal latent for taught concepts, in which one attribute can be changed alone.

Each attribute has one axis for each of its outcomes, and an image's coordinates there are its
probabilities. The other axes hold the residual: the embedding, minus what the taught concepts
explain of it. An edit leaves the residual alone, so what was never labelled is kept.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch

from comparelearn.arrays import Floats, Ints, unit_rows
from comparelearn.latent.algebra import ConceptAlgebra
from comparelearn.latent.decoders import CategoricalDecoder
from comparelearn.latent.pooling import OrthogonalPooling

_RIDGE = 1e-3


@dataclass(frozen=True)
class EditableLatent:
    attributes: list[str]
    effects: Floats
    """(outcomes, width): what each outcome adds to a unit-length embedding."""
    algebra: ConceptAlgebra

    @classmethod
    def fit(cls, embeddings: Floats, outcomes: Mapping[str, Floats]) -> "EditableLatent":
        """From the examples' (images, width) embeddings and (images, values + 1) probabilities."""
        points, chances = unit_rows(embeddings), np.hstack(list(outcomes.values()), dtype=float)
        centred = chances - chances.mean(axis=0)
        gram = centred.T @ centred + _RIDGE * len(centred) * np.eye(centred.shape[1])
        effects = np.linalg.solve(gram, centred.T @ points).astype(np.float32)
        sizes = {name: table.shape[1] for name, table in outcomes.items()}
        pooling = OrthogonalPooling(sum(effects.shape), sizes)
        axes = {name: pooling.axes(name) for name in sizes}
        decoders = {
            name: CategoricalDecoder(torch.eye(size), torch.zeros(size), torch.eye(size))
            for name, size in sizes.items()
        }
        return cls(list(outcomes), effects, ConceptAlgebra(pooling.mean, axes, decoders))

    def encode(self, embeddings: Floats, outcomes: Mapping[str, Floats]) -> Floats:
        """-> (images, outcomes + width) latents.

        A different value of one attribute adds as much distance as an orthogonal embedding does.
        """
        chances = np.hstack([outcomes[name] for name in self.attributes], dtype=np.float32)
        return np.hstack([chances, unit_rows(embeddings) - chances @ self.effects])

    def assign(self, latents: Floats, attribute: str, outcome: int | Ints) -> Floats:
        """Give the attribute the value of this index; one past the last is "none of these"."""
        return self.algebra.assign(torch.tensor(latents), attribute, outcome).numpy()
