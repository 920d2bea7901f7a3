"""Latent spaces in which each concept has axes of its own."""

from comparelearn.latent.pooling import OrthogonalPooling

__all__ = ["OrthogonalPooling"]
