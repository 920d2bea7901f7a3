"""Fit a few of an attribute's many values again, and keep what was learned of the others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from comparelearn.arrays import Floats
from comparelearn.data.labels import Examples
from comparelearn.logic import Concept, Vocabulary
from comparelearn.scoring.discriminant.attribute import Fitted
from comparelearn.scoring.discriminant.detectors import Detectors, fit_detectors
from comparelearn.scoring.discriminant.linear import LinearMap
from comparelearn.scoring.discriminant.values import refit_values


def revise(
    before: Fitted,
    old_words: Vocabulary,
    examples: Examples,
    changed: Sequence[Concept],
    shrinkage: float,
) -> Fitted:
    """`changed` are those of the examples' words that are new, or that have other examples."""
    assert before.values is not None
    assert before.detectors is not None
    words, layers = examples.labels.vocabulary, before.values.layers
    fresh = np.array([*map(words.column, changed)], np.intp)
    kept = np.setdiff1d(np.arange(len(words)), fresh)
    origins = [old_words.column(words.concepts[column]) for column in kept]
    order = np.argsort(np.concatenate([kept, fresh]))

    def merged(old: Floats, new: Floats) -> Floats:
        return np.concatenate([old[..., origins], new], axis=-1, dtype=old.dtype)[..., order]

    def merged_map(old: LinearMap, new: LinearMap) -> LinearMap:
        return LinearMap(layers, merged(old.weights, new.weights), merged(old.biases, new.biases))

    (name,) = words.attributes
    values = examples.labels.values(name)
    known = {layer: examples.features[layer][values >= 0] for layer in layers}
    joint = refit_values(before.values.only(origins), known, values[values >= 0], kept, shrinkage)
    old, new = before.detectors, fit_detectors(examples, layers, fresh).detectors
    regions = (
        None if old.regions is None or new.regions is None else merged(old.regions, new.regions)
    )
    return replace(
        before,
        values=merged_map(before.values, joint.only(fresh.tolist())),
        detectors=Detectors(merged_map(old.image, new.image), regions),
    )
