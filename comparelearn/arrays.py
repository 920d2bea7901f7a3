"""The types of the arrays that pass between the packages, and a few operations on them."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numkong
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
STATES = "states"
"""(images, tokens * width): what the frozen blocks pass to a LoRA. No workspace stores it."""

REGION_SCALE = 127

View: TypeAlias = Literal["frame", "crop"]
"""What the backbone sees of a picture: all of it, or what its standard preprocessing keeps."""

_REGIONS_AT_ONCE = 512
"""Few enough that their floats stay in a core's cache."""
_SCORES_AT_ONCE = 1 << 18
_FEW_DIRECTIONS = 8
"""Up to this many, integer products are quicker than turning the regions into floats."""
_DIGITS, _BASE = 3, 254
"""Three int8 digits of a direction are as precise as a float32."""


def row_lengths(vectors: Floats) -> Floats:
    """(rows,), and never quite 0."""
    vectors = np.asarray(vectors, np.float32)
    return np.asarray(np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-12))


def unit_rows(vectors: Floats) -> Floats:
    """Scale each row to length 1. A row of zeros stays as it is."""
    return np.asarray(vectors, np.float32) / row_lengths(vectors)[..., np.newaxis]


def project_unit_rows(vectors: Floats, matrix: Floats) -> Floats:
    """`unit_rows(vectors) @ matrix`, without a copy of `vectors`."""
    # Transposed, so that each column of the result is contiguous.
    projected = matrix.astype(np.float32, copy=False).T @ np.asarray(vectors, np.float32).T
    projected /= row_lengths(vectors)
    return np.asarray(projected.T)


def cosines(many: Floats, few: Floats) -> Floats:
    """(n, width), (m, width) -> (n, m), without a copy of `many`."""
    return project_unit_rows(many, unit_rows(few).T)


def region_scores(regions: Ints, directions: Floats) -> Floats:
    """(images, regions, width), (width, directions) -> (images, regions, directions)"""
    directions = np.asarray(directions, np.float32)
    rows = regions.reshape(-1, regions.shape[2])
    if 0 < directions.shape[1] <= _FEW_DIRECTIONS and rows.dtype == np.int8 and rows.size:
        scores = _integer_products(np.ascontiguousarray(rows), directions)
    else:
        scores = np.empty((len(rows), directions.shape[1]), np.float32)
        for start in range(0, len(rows), _REGIONS_AT_ONCE):
            part = slice(start, start + _REGIONS_AT_ONCE)
            np.matmul(rows[part].astype(np.float32), directions, out=scores[part])
    scores /= REGION_SCALE
    return scores.reshape(*regions.shape[:2], directions.shape[1])


def _integer_products(rows: Ints, directions: Floats) -> Floats:
    """`rows @ directions` by the CPU's int8 instructions, for each digit of the directions."""
    units = np.abs(directions).max(axis=0).astype(np.float64) / (_BASE // 2) + 1e-300
    rest, digits, worths = directions / units, [], []
    for place in range(_DIGITS):
        digits.append(np.rint(rest))
        worths.append(np.diag(units / _BASE**place))
        rest = (rest - digits[-1]) * _BASE
    packed = numkong.dots_pack(np.ascontiguousarray(np.hstack(digits).T, np.int8), dtype="int8")
    sums = np.asarray(numkong.dots_packed(rows, packed))
    return np.asarray(sums @ np.vstack(worths), np.float32)


def best_region_scores(regions: Ints, directions: Floats) -> Floats:
    """-> (images, directions): the highest of each image's `region_scores`."""
    best = np.empty((len(regions), directions.shape[1]), np.float32)
    step = max(1, _SCORES_AT_ONCE // (regions.shape[1] * directions.shape[1]))
    for start in range(0, len(regions), step):
        part = slice(start, start + step)
        best[part] = best_of_regions(region_scores(regions[part], directions))
    return best


def best_of_regions(scores: Floats) -> Floats:
    """`scores.max(axis=1)`, which numpy computes ten times as slowly along so short an axis."""
    return np.asarray(functools.reduce(np.maximum, scores.swapaxes(0, 1)))


def narrowed(table: Floats, columns: Sequence[int]) -> Floats:
    """Keep these columns of the last axis, and add one with the sum of all the others."""
    count = table.shape[-1]
    if [*columns] == [*range(count - 1)]:
        return table
    members = np.zeros((len(columns) + 1, count), table.dtype)
    members[range(len(columns)), columns] = 1
    members[-1] = 1 - members.sum(axis=0)
    # Transposed, so that each column of the result is contiguous.
    return np.asarray(members @ table.T.reshape(count, -1)).reshape(-1, *table.shape[-2::-1]).T


def take(features: Features, rows: Ints | Bools | slice | int) -> Features:
    """The features of some of the images."""
    return {layer: values[rows] for layer, values in features.items()}


def sigmoid(log_odds: Floats) -> Floats:
    """The logistic function. Importing scipy's `expit` would take longer than a search."""
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-log_odds)))


def yes_or_no(log_odds: Floats) -> Floats:
    """(...) -> (..., 2): the probabilities of yes and of no, each precise near 0."""
    return sigmoid(np.array([log_odds.T, -log_odds.T])).T


def log_sum_exp(logits: Floats) -> Floats:
    """(rows, n) finite -> (rows, 1), in a third of the time that scipy's general function takes."""
    highest = logits.max(axis=1, keepdims=True)
    odds = logits - highest
    return np.asarray(highest + np.log(np.exp(odds, out=odds).sum(axis=1, keepdims=True)))


def arrays_in(tree: object) -> Iterator[NDArray[Any]]:
    """The arrays among the leaves of a tree of dictionaries and lists."""
    if isinstance(tree, np.ndarray):
        yield tree
    elif isinstance(tree, dict | list | tuple):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from arrays_in(branch)
