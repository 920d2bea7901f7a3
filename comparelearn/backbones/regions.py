"""Cluster one image's patches into a few regions, each with an embedding and a box.

Products use `vecdot` and `einsum`. `@` would wake BLAS's threads, which then spin on the cores that
are embedding other images.
"""

from collections.abc import Mapping

import numpy as np

from comparelearn.arrays import (
    BOXES,
    FINAL,
    REGION_SCALE,
    REGIONS,
    Bools,
    Features,
    Floats,
    Ints,
    unit_rows,
)
from comparelearn.backbones.base import RegionHead

_BYTES_AN_IMAGE, _BYTES_WITH_A_HEAD = 10_000, 16_000
"""Stored workspaces need the same count for every image, so neither may change."""
_FEWEST, _MOST = 4, 11
_ITERATIONS = 4


def region_count(widths: Mapping[str, int], has_head: bool = False) -> int:
    """Return how many regions fit an image's bytes, beside these layers in float16."""
    room = (_BYTES_WITH_A_HEAD if has_head else _BYTES_AN_IMAGE) - 2 * sum(widths.values())
    return min(max(room // (widths[FINAL] + 4), _FEWEST), _MOST)


def find_regions(
    patches: Floats, finals: Floats, tiles: Floats, count: int, head: RegionHead | None = None
) -> Features:
    """Return the REGIONS and BOXES of one image.

    Args:
        patches: (tiles, rows, columns, width), at unit length unless there is a `head`.
        finals: (tiles, width), each tile's final layer.
        tiles: (tiles, 4), each tile's left, top, right and bottom, as shares of the image.
        count: the number of regions. If there are fewer clusters, some are repeated.
        head: the backbone's `region_head`.
    """
    points = patches.reshape(-1, patches.shape[-1])
    patch_boxes = _patch_boxes(tiles, *patches.shape[1:3])
    # With its place as two more coordinates, in tile sizes, a cluster tends to be one object.
    places = (patch_boxes[:, :2] / (tiles[0, 2:] - tiles[0, :2])).astype(np.float32)
    deviations = points - points.mean(axis=0)
    members = _k_means(np.hstack([unit_rows(deviations), places]), count) > 0
    # In float64, so that fewer int8 values round differently on another machine.
    exact = points.astype(np.float64)
    # Without a head, patches that stand out count most, so that a small object is not lost.
    weights = 1.0 if head else np.square(exact - exact.mean(axis=0)).sum(axis=1) ** 3 + 1e-12
    shares = members * weights
    shares /= shares.sum(axis=1, keepdims=True)
    means = _mix(shares, exact)
    vectors = unit_rows(head(means.astype(np.float32)) if head else means)
    if len(tiles) > 1:
        # With this, the whole image plus a region scores much as its tile alone would.
        offsets = unit_rows(finals) - unit_rows(finals.mean(axis=0))
        vectors += _mix(shares.reshape(len(shares), len(tiles), -1).sum(axis=2), offsets)
    vectors = np.clip(np.rint(vectors * REGION_SCALE), -REGION_SCALE, REGION_SCALE)
    boxes = _bounds(_largest_parts(members, patch_boxes) if head else members, patch_boxes)
    repeated = np.arange(count) % len(shares)
    return {REGIONS: vectors.astype(np.int8)[repeated], BOXES: boxes.astype(np.uint8)[repeated]}


def _k_means(points: Floats, count: int) -> Floats:
    """Cluster the points. Return (clusters, points), each point's share of its cluster's mean."""
    labels = _nearest_seeds(points, count)
    shares = _shares(labels)
    for _ in range(_ITERATIONS - 1):
        centres = _mix(shares, points)
        closeness = np.vecdot(points[:, np.newaxis], centres) - np.vecdot(centres, centres) / 2
        labels, before = closeness.argmax(axis=1), labels
        if (labels == before).all():
            break
        shares = _shares(labels)
    return shares


def _nearest_seeds(points: Floats, count: int) -> Ints:
    """Return each point's nearest seed.

    The first seed is the most central point, and each next one is the farthest from those chosen.
    """
    distances, squares = np.empty((count, len(points)), np.float32), np.vecdot(points, points)
    nearest = np.full(len(points), np.inf, np.float32)
    seed = (squares - 2 * np.vecdot(points, points.mean(axis=0))).argmin()
    for row in distances:
        row[:] = squares + squares[seed] - 2 * np.vecdot(points, points[seed])
        seed = np.minimum(nearest, row, out=nearest).argmax()
    return np.asarray(distances.argmin(axis=0))


def _shares(labels: Ints) -> Floats:
    """-> (clusters, points), without the clusters that are empty."""
    sizes = np.bincount(labels)
    used = sizes.nonzero()[0][:, np.newaxis]
    return np.asarray((labels == used) / sizes[used], np.float32)


def _mix(shares: Floats, vectors: Floats) -> Floats:
    return np.asarray(np.einsum("cp,pw->cw", shares, vectors))


def _patch_boxes(tiles: Floats, rows: int, columns: int) -> Floats:
    """-> (patches of all tiles, 4), as shares of the image."""
    row, column = np.divmod(np.arange(rows * columns), columns)
    in_tile = np.array([column, row, column + 1, row + 1]).T / (columns, rows, columns, rows)
    starts, ends = tiles[:, np.newaxis, [0, 1, 0, 1]], tiles[:, np.newaxis, [2, 3, 2, 3]]
    return np.asarray(starts + in_tile * (ends - starts)).reshape(-1, 4)


def _largest_parts(members: Bools, boxes: Floats) -> Bools:
    """Keep each cluster's largest connected part. Clusters of tokens have strays all over."""
    starts, ends, labels = boxes[:, :2], boxes[:, 2:] + 1e-6, members.argmax(axis=0)
    reaches = (starts[:, np.newaxis] <= ends).all(axis=2)
    first, second = np.nonzero(reaches & reaches.T & (labels[:, np.newaxis] == labels))
    firsts = np.searchsorted(first, np.arange(len(boxes)))
    # Each patch takes the lowest number among its neighbours, until a whole part has one.
    parts, before = np.arange(len(boxes)), np.arange(0)
    while not np.array_equal(parts, before):
        parts, before = np.minimum.reduceat(parts[parts[second]], firsts), parts
    largest = np.argmax(members * np.bincount(parts)[parts], axis=1)
    return np.asarray(parts == parts[largest, np.newaxis])


def _bounds(members: Bools, boxes: Floats) -> Floats:
    """-> (clusters, 4): the box around each cluster's patches, in 255ths, rounded outwards."""
    starts = np.where(members[:, np.newaxis], boxes.T[:2], 1).min(axis=2)
    ends = np.where(members[:, np.newaxis], boxes.T[2:], 0).max(axis=2)
    return np.hstack([np.floor(starts * 255), np.ceil(ends * 255)]).clip(0, 255)
