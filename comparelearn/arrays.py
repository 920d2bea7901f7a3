"""The types of the arrays that pass between the packages, and a few operations on them."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

Features: TypeAlias = Mapping[str, NDArray[Any]]
"""Layer name -> an array with a row for each image. Only FINAL is always present."""

FINAL = "final"
"""(images, width): the embedding of the whole image, not normalised."""
MIDDLE = "middle"
"""(images, another width): the middle block of a vision transformer."""
REGIONS = "regions"
"""(images, regions, width of FINAL) int8: embeddings of parts of the image, times REGION_SCALE."""
BOXES = "boxes"
"""(images, regions, 4) uint8: each region's left, top, right and bottom, in 255ths of the image."""

REGION_SCALE = 127

View: TypeAlias = Literal["frame", "crop"]
"""What the backbone sees of a picture: all of it, or what its standard preprocessing keeps."""

_REGIONS_AT_ONCE = 512
"""Few enough that their floats stay in a core's cache."""


def row_lengths(vectors: Floats) -> Floats:
    """(rows,), and never quite 0."""
    vectors = np.asarray(vectors, np.float32)
    return np.asarray(np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-12))


def unit_rows(vectors: Floats) -> Floats:
    """Scale each row to length 1. A row of zeros stays as it is."""
    return np.asarray(vectors, np.float32) / row_lengths(vectors)[..., np.newaxis]


def project_unit_rows(vectors: Floats, matrix: Floats) -> Floats:
    """`unit_rows(vectors) @ matrix`, without a copy of `vectors`."""
    projected = np.asarray(vectors, np.float32) @ matrix.astype(np.float32, copy=False)
    projected /= row_lengths(vectors)[:, np.newaxis]
    return np.asarray(projected)


def cosines(many: Floats, few: Floats) -> Floats:
    """(n, width), (m, width) -> (n, m), without a copy of `many`."""
    return project_unit_rows(many, unit_rows(few).T)


def region_scores(regions: Ints, directions: Floats) -> Floats:
    """(images, regions, width), (width, directions) -> (images, regions, directions)"""
    directions = np.asarray(directions, np.float32)
    rows = regions.reshape(-1, regions.shape[2])
    scores = np.empty((len(rows), directions.shape[1]), np.float32)
    for start in range(0, len(rows), _REGIONS_AT_ONCE):
        part = slice(start, start + _REGIONS_AT_ONCE)
        scores[part] = rows[part].astype(np.float32) @ directions
    scores /= REGION_SCALE
    return scores.reshape(*regions.shape[:2], directions.shape[1])


def best_region_scores(regions: Ints, directions: Floats) -> Floats:
    """-> (images, directions): the highest of each image's `region_scores`."""
    best = np.empty((len(regions), directions.shape[1]), np.float32)
    step = max(1, _REGIONS_AT_ONCE // regions.shape[1])
    for start in range(0, len(regions), step):
        part = slice(start, start + step)
        best[part] = region_scores(regions[part], directions).max(axis=1)
    return best


def take(features: Features, rows: Ints | Bools | slice) -> Features:
    """The features of some of the images."""
    return {layer: values[rows] for layer, values in features.items()}


def sigmoid(log_odds: Floats) -> Floats:
    """The logistic function. Importing scipy's `expit` would take longer than a search."""
    return np.asarray(np.exp(-np.logaddexp(0.0, -log_odds)))
