"""Turn images' patches into a few regions, each with an embedding and a box."""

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
    unit_rows,
)
from comparelearn.backbones.base import RegionHead
from comparelearn.backbones.clusters import Array, cluster

_BYTES_AN_IMAGE, _BYTES_WITH_A_HEAD = 10_000, 16_000
"""Stored workspaces need the same count for every image, so neither may change."""
_FEWEST, _MOST = 4, 11


def region_count(widths: Mapping[str, int], has_head: bool = False) -> int:
    """Return how many regions fit an image's bytes, beside these layers in float16."""
    room = (_BYTES_WITH_A_HEAD if has_head else _BYTES_AN_IMAGE) - 2 * sum(widths.values())
    return min(max(room // (widths[FINAL] + 4), _FEWEST), _MOST)


def find_regions(
    patches: Array, finals: Floats, tiles: Floats, count: int, head: RegionHead | None = None
) -> Features:
    """Return the REGIONS and BOXES of some images with the same tiles.

    Args:
        patches: (images, tiles, rows, columns, width), at unit length unless there is a `head`.
        finals: (images, tiles, width), each tile's final layer.
        tiles: (tiles, 4), each tile's left, top, right and bottom, as shares of the image.
        count: the number of regions. If there are fewer clusters, some are repeated.
        head: the backbone's `region_head`.
    """
    images, _, rows, columns, width = patches.shape
    patch_boxes = _patch_boxes(tiles, rows, columns)
    places = patch_boxes[:, :2] / (tiles[0, 2:] - tiles[0, :2])
    members, shares, means = cluster(patches.reshape(images, -1, width), places, count, not head)
    if head:
        means = head(means.astype(np.float32).reshape(-1, width)).reshape(images, count, -1)
    vectors = unit_rows(means)
    if len(tiles) > 1:
        # With this, the whole image plus a region scores much as its tile alone would.
        offsets = unit_rows(finals) - unit_rows(finals.mean(axis=1, keepdims=True))
        vectors += shares.reshape(images, count, len(tiles), -1).sum(axis=3) @ offsets
    vectors = np.clip(np.rint(vectors * REGION_SCALE), -REGION_SCALE, REGION_SCALE)
    boxes = _bounds(_largest_parts(members, patch_boxes) if head else members, patch_boxes)
    is_used, each_image = members.any(axis=2), np.arange(images)[:, np.newaxis]
    repeated = np.arange(count) % is_used.sum(axis=1, keepdims=True)
    chosen = each_image, np.argsort(~is_used, kind="stable")[each_image, repeated]
    return {REGIONS: vectors[chosen].astype(np.int8), BOXES: boxes[chosen].astype(np.uint8)}


def _patch_boxes(tiles: Floats, rows: int, columns: int) -> Floats:
    """-> (patches of all tiles, 4), as shares of the image."""
    row, column = np.divmod(np.arange(rows * columns), columns)
    in_tile = np.array([column, row, column + 1, row + 1]).T / (columns, rows, columns, rows)
    starts, ends = tiles[:, np.newaxis, [0, 1, 0, 1]], tiles[:, np.newaxis, [2, 3, 2, 3]]
    return np.asarray(starts + in_tile * (ends - starts)).reshape(-1, 4)


def _largest_parts(members: Bools, boxes: Floats) -> Bools:
    """Keep each cluster's largest connected part. Clusters of tokens have strays all over."""
    starts, ends, labels = boxes[:, :2].T, boxes[:, 2:].T + 1e-6, members.argmax(axis=1)
    reaches = (starts[..., np.newaxis] <= ends[:, np.newaxis]).all(axis=0)
    first, second = np.nonzero(reaches & reaches.T)
    images, pairs = np.nonzero(labels[:, first] == labels[:, second])
    first, second = (each[pairs] + images * len(boxes) for each in (first, second))
    firsts = np.searchsorted(first, np.arange(labels.size))
    # Each patch takes the lowest number among its neighbours, until a whole part has one.
    parts, before = np.arange(labels.size), np.arange(0)
    while not np.array_equal(parts, before):
        parts, before = np.minimum.reduceat(parts[parts[second]], firsts), parts
    by_image = parts.reshape(len(labels), 1, -1)
    largest = np.argmax(members * np.bincount(parts)[by_image], axis=2, keepdims=True)
    return np.asarray(by_image == np.take_along_axis(by_image, largest, axis=2))


def _bounds(members: Bools, boxes: Floats) -> Floats:
    """-> (images, clusters, 4): the box around a cluster's patches, in 255ths, rounded outwards."""
    starts = np.where(members[:, :, np.newaxis], boxes.T[:2], 1).min(axis=3)
    ends = np.where(members[:, :, np.newaxis], boxes.T[2:], 0).max(axis=3)
    return np.concat([np.floor(starts * 255), np.ceil(ends * 255)], axis=2).clip(0, 255)
