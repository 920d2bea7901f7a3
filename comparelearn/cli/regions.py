"""Pair the images of `--like` with the boxes of `--box`."""

from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter

from comparelearn.engine.results.searching import Region
from comparelearn.errors import ComparelearnError
from comparelearn.utils.boxes import as_box

Boxes = Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True, show_default=False)]


def with_boxes(likes: Sequence[str], boxes: Sequence[str]) -> Sequence[str | Region]:
    """One box holds for every like, and one like may have several boxes."""
    if not boxes:
        return likes
    if not likes:
        raise ComparelearnError("--box points at a part of an image: give one with --like.")
    if 1 in (len(likes), len(boxes)):
        return [Region(like, as_box(box)) for like in likes for box in boxes]
    if len(likes) != len(boxes):
        raise ComparelearnError(
            f"There are {len(boxes)} boxes for {len(likes)} likes. Give one --box for each like, "
            "in their order, or one for all."
        )
    return [Region(like, as_box(box)) for like, box in zip(likes, boxes, strict=True)]
