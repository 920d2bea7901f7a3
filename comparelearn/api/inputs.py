"""Turn what a model is given into features of the kind that it was trained on."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from io import IOBase
from typing import Any

from comparelearn.api.embedder import Embedder, ImageLike, same_features
from comparelearn.api.examples import ImageExamples, as_features
from comparelearn.arrays import STATES, Features
from comparelearn.data.labels import Examples
from comparelearn.errors import ComparelearnError

Shapes = dict[str, tuple[int, ...]]
"""Layer name -> the shape of one image's features."""


def shapes_of(features: Features) -> Shapes:
    return {layer: values.shape[1:] for layer, values in features.items()}


def with_states(examples: Examples, blocks: int) -> Examples:
    """Add the layer that a LoRA in this many blocks reads, if the examples have their files."""
    if STATES in examples.features or not (
        blocks and isinstance(examples, ImageExamples) and examples.embedder
    ):
        return examples
    states = examples.embedder.frozen_states(examples.paths, blocks, cached=True)
    return replace(examples, features={**examples.features, STATES: states})


def features_of(inputs: Any, embedder: Embedder | None, needed: Shapes, blocks: int) -> Features:
    """Embed images, or check that examples or features have the `needed` layers."""
    if isinstance(inputs, Examples):
        if isinstance(inputs, ImageExamples) and inputs.embedder and embedder:
            _check_embedder(inputs.embedder, embedder)
        return _checked(with_states(inputs, blocks).features, needed)
    if isinstance(inputs, ImageLike | IOBase):
        inputs = [inputs]
    elif isinstance(inputs, Mapping) or getattr(inputs, "ndim", 1) == 2:
        return _checked(as_features(inputs), needed)
    elif isinstance(inputs, Iterable) and getattr(inputs, "ndim", 1) == 1:
        inputs = list(inputs)  # Such as a glob, or a column of paths.
    else:
        raise ComparelearnError(
            "A model takes files, PIL images, or features of the shape (images, width). "
            "For an array of pixels, use `PIL.Image.fromarray`."
        )
    if not inputs:
        raise ComparelearnError("There are no images to answer for.")
    if not isinstance(inputs[0], ImageLike | IOBase):
        return _checked(as_features(inputs), needed)
    if embedder is None:
        raise ComparelearnError(
            "The model was trained on arrays, so it has no backbone to embed images with. "
            "Give it features."
        )
    features = dict(embedder.features(inputs))
    if blocks:
        features[STATES] = embedder.frozen_states(inputs, blocks, cached=False)
    return features


def _check_embedder(used: Embedder, trained_on: Embedder) -> None:
    if not same_features(own := trained_on.record(), used.record()):
        raise ComparelearnError(
            f"The model was trained on the {own.view} view of {own.name} in {own.precision}, and "
            "these examples were embedded otherwise. Load them with `embedder=model.embedder`."
        )


def _checked(features: Features, needed: Shapes) -> Features:
    for layer, shape in needed.items():
        if layer not in features:
            raise ComparelearnError(
                f"The model also reads the backbone's {layer} layer. Give it images, or a "
                "dictionary of features by layer, such as `model.embedder.features` returns."
            )
        if (width := features[layer].shape[-1]) != shape[-1]:
            raise ComparelearnError(
                f"The model was trained on features of width {shape[-1]}, and these have width "
                f"{width}."
            )
    return features
