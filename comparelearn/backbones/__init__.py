"""Frozen encoders, each bound to its own preprocessing. Importing this imports no torch."""

from comparelearn.backbones.base import Backbone
from comparelearn.backbones.names import DEFAULT_BACKBONE, embedding_width, is_folder, resolve

__all__ = ["DEFAULT_BACKBONE", "Backbone", "embedding_width", "is_folder", "load", "resolve"]


def load(name: str, device: str | None = None) -> Backbone:
    """Load a backbone on `device`, or on the best one available."""
    from comparelearn.backbones.clip import OpenClipBackbone

    return OpenClipBackbone(resolve(name), device)
