"""Sort out what a caller gives as images: paths, tables, and images in memory of any kind."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from comparelearn.engine.results.searching import Origin, Region
from comparelearn.errors import ComparelearnError
from comparelearn.inputs.images import folders
from comparelearn.inputs.tables.hub_layout import shards_at
from comparelearn.inputs.tables.shards import Shard, choose_image_column, holds_image
from comparelearn.store.copies import Source
from comparelearn.utils.arguments import argument
from comparelearn.utils.paths import absolute
from comparelearn.utils.progress import Progress, silent

if TYPE_CHECKING:
    from PIL import Image

SINGLE_IMAGES = Source("images")
"""The source whose rows are a call's single images in memory."""

_CHANNELS = (1, 3, 4)


class InMemory(NamedTuple):
    """An image that has no file."""

    content: bytes
    origin: Origin


def flattened(images: Any) -> Iterator[Any]:
    """Yield paths as strings, tables as shards, and single images as bytes or PIL images."""
    for item in with_regions(images):
        if isinstance(item, Region):
            raise ComparelearnError(
                f"Only the {argument('like')} of `teach` and `search` takes a Region."
            )
        yield item


def with_regions(images: Any) -> Iterator[Any]:
    """As `flattened`, but a `Region` is yielded as it is."""
    if isinstance(images, Region):
        yield images
    elif isinstance(images, str | os.PathLike):
        yield os.fspath(images)
    elif isinstance(images, bytes | bytearray | memoryview):
        yield bytes(images)
    elif holds_image(images):
        yield images
    elif (shards := _shards_of(images)) is not None:
        yield from shards
    elif hasattr(images, "read"):
        yield _content_of(images)
    elif hasattr(images, "__array__") and _has_pixels(images):
        yield from _images_in(np.asarray(images))
    elif isinstance(images, Mapping) and (column := _image_key(images)) is not None:
        yield from with_regions(images[column])
    elif images is None:
        raise ComparelearnError("None is not an image. Leave it out.")
    elif isinstance(images, Iterable):
        for item in images:
            yield from with_regions(item)
    else:
        yield images


def without_copying(images: Any, progress: Progress) -> Iterator[str | InMemory]:
    """Yield each image's path, or its content if it has no file. Nothing is written."""
    singles = 0
    for item in flattened(images):
        if isinstance(item, Shard):
            yield from _rows_of(item, progress)
        elif not isinstance(item, str):
            yield from _rows_of(Shard(SINGLE_IMAGES, [item].copy), silent, first=singles)
            singles += 1
        elif shards := shards_at(path := absolute(item)):
            yield from folders.find_images(path, lambda _: None)
            yield from (row for shard in shards for row in _rows_of(shard, progress))
        else:
            yield from folders.expand(item)


def _rows_of(shard: Shard, progress: Progress, first: int = 0) -> Iterator[str | InMemory]:
    for row, found in enumerate(shard.contents(progress), first):
        origin = Origin(shard.source.name, shard.source.split, row)
        yield found if isinstance(found, str) else InMemory(found.content, origin)


def _content_of(file: Any) -> bytes:
    """Read an open file from its start, as Pillow does, and leave its position as it was."""
    if isinstance(file, io.TextIOBase):
        raise ComparelearnError('An image\'s file is open as text. Open it with the mode "rb".')
    try:
        position = file.tell() if getattr(file, "seekable", bool)() else None
        if position is not None:
            file.seek(0)
        content = file.read()
        if position is not None:
            file.seek(position)
    except ValueError as error:
        raise ComparelearnError(f"An image's open file cannot be read: {error}") from error
    if not isinstance(content, bytes):
        raise ComparelearnError(f"Reading a {type(file).__name__} gave no bytes. Give its bytes.")
    return content


def _has_pixels(array: Any) -> bool:
    """An array with one axis is a list of images, unless it holds the bytes of a file."""
    return getattr(array, "ndim", 0) > 1 or getattr(array, "dtype", None) == "uint8"


def _images_in(array: Any) -> Iterator["bytes | Image.Image"]:
    """Read (height, width), with RGB or RGBA on a last or a first axis, or a batch of those."""
    from PIL import Image

    if array.ndim == 1:
        yield array.tobytes()
    elif array.ndim == 4:
        yield from (image for each in array for image in _images_in(each))
    else:
        is_channels_first = array.ndim == 3 and array.shape[2] not in _CHANNELS
        pixels = np.moveaxis(array, 0, 2) if is_channels_first else np.atleast_3d(array)
        if pixels.ndim != 3 or pixels.shape[2] not in _CHANNELS or not pixels.size:
            raise ComparelearnError(
                f"An array of shape {array.shape} is not an image. Give (height, width), or "
                "(height, width, 3) in RGB."
            )
        pixels = _eight_bits(pixels)
        yield Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _eight_bits(pixels: Any) -> Any:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind in "biuf":
        white = 65535 if pixels.dtype == np.uint16 else 255 if pixels.dtype.kind in "iu" else 1
        if pixels.min() >= 0 and pixels.max() <= white:
            return np.rint(pixels * (255 / white)).astype(np.uint8)
    raise ComparelearnError(
        f"An array of {pixels.dtype} is not an image, unless its numbers are whole ones from 0 to "
        "255, or fractions from 0 to 1. Give the pixels as they are before any normalisation."
    )


def _image_key(rows: Mapping[Any, Any]) -> Any:
    """The image column of a Dataset's row or slice, which is a plain dictionary."""
    firsts = {key: own[0] if isinstance(own, list) and own else own for key, own in rows.items()}
    return choose_image_column(key for key, cell in firsts.items() if holds_image(cell))


def _shards_of(table: object) -> Sequence[Shard] | None:
    if isinstance(table, list | tuple):
        return None
    from comparelearn.inputs.tables.dataframes import shards_of

    return shards_of(table)
