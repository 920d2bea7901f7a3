"""Latent spaces in which each concept has axes of its own."""

from comparelearn.latent.algebra import ConceptAlgebra
from comparelearn.latent.decoders import CategoricalDecoder, NumericDecoder
from comparelearn.latent.losses import rank_n_contrast, supervised_contrast
from comparelearn.latent.pooling import OrthogonalPooling

__all__ = [
    "CategoricalDecoder",
    "ConceptAlgebra",
    "NumericDecoder",
    "OrthogonalPooling",
    "rank_n_contrast",
    "supervised_contrast",
]
