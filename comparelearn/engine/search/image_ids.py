"""Look up stored images by id: the SHA-256 of their content, in hexadecimal.

Unlike a row, an id stays valid after `reclaim`. An indexed file's path may stand in for it.
"""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from comparelearn.engine.results.searching import ImageInfo
from comparelearn.engine.search.filters import dated
from comparelearn.engine.search.indexed_files import indexed_files, open_indexed
from comparelearn.errors import UnknownImageError
from comparelearn.store import Listing, Snapshot, Store
from comparelearn.utils.paths import PathLike, absolute

_ID = re.compile("[0-9a-f]{64}")


def digest_of(snapshot: Snapshot, image: PathLike) -> bytes:
    """The digest that an id spells, or that of the indexed file at a path."""
    if isinstance(image, str) and _ID.fullmatch(image):
        return bytes.fromhex(image)
    found = snapshot.images.listing(absolute(image))
    if found is None or found.row is None:
        raise UnknownImageError(f"{absolute(image)} is not in the index.")
    return snapshot.images.digest_of(found.row)


def digests_of(snapshot: Snapshot, images: Iterable[PathLike]) -> list[bytes]:
    return [digest_of(snapshot, image) for image in images]


def row_of(snapshot: Snapshot, image: PathLike) -> int:
    row = snapshot.images.row_of(digest_of(snapshot, image))
    if row is None:
        raise UnknownImageError("That image is not in the workspace.")
    return row


def image_info(snapshot: Snapshot, image: PathLike) -> ImageInfo:
    from comparelearn.engine.concepts import listing  # A search starts sooner without it.

    row = row_of(snapshot, image)
    (described,) = listing.describe(snapshot, [""], np.array([row]))
    paths = [*map(Path, snapshot.images.paths_of(row))]
    taught_from = [Path(path) for _, path in snapshot.examples.paths_of({row})]
    files = snapshot.images.listings_of([row])
    taken = next(filter(None, (date for _, date in dated(snapshot, [*files]))), None)
    digest = snapshot.images.digest_of(row)
    return ImageInfo(digest.hex(), paths, described.concepts, taught_from, taken)


def thumbnail(store: Store, image: PathLike, side: int) -> bytes:
    from comparelearn.inputs.images.thumbnails import jpeg_thumbnail  # Pillow is slow to import.

    digest = store.read(lambda snapshot: digest_of(snapshot, image))
    files = store.read(lambda now: indexed_files(now, digest) + _example_files(now, digest))
    with open_indexed(files, digest) as file:
        return jpeg_thumbnail(file, side)


def _example_files(snapshot: Snapshot, digest: bytes) -> list[Listing]:
    """The files that an example was taught from. With no stamp, their content is checked."""
    row = snapshot.images.row_of(digest)
    taught = [] if row is None else snapshot.examples.paths_of({row})
    return [Listing(path, None, row) for _, path in taught]
