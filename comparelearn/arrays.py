"""Names for the arrays that pass between the parts, and the little that all of them do to them."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

Features: TypeAlias = Mapping[str, Floats]
"""Layer name -> (images, width). Every backbone has FINAL; vision transformers add MIDDLE."""

FINAL = "final"
MIDDLE = "middle"


def unit_rows(vectors: Floats) -> Floats:
    """Scale each row to length 1. A row of zeros stays as it is."""
    vectors = np.asarray(vectors, dtype=np.float32)
    return np.asarray(vectors / _lengths(vectors))


def cosines(many: Floats, few: Floats) -> Floats:
    """(n, width), (m, width) -> (n, m), without a copy of `many`."""
    return np.asarray(many @ unit_rows(few).T / _lengths(many))


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-12))[..., np.newaxis]


def take(features: Features, rows: Ints | Bools | slice) -> Features:
    return {layer: values[rows] for layer, values in features.items()}


def sigmoid(log_odds: Floats) -> Floats:
    """As scipy's expit, whose import alone would take longer than a search."""
    return np.asarray(np.exp(-np.logaddexp(0.0, -log_odds)))
