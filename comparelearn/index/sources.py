"""Turn any source of images into file paths, copying the images that have no file."""

import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from comparelearn.errors import ComparelearnError
from comparelearn.images import folders
from comparelearn.paths import PathLike, absolute
from comparelearn.progress import Progress
from comparelearn.results.searching import Hit, Origin
from comparelearn.store import Example, Listing, Store, is_workspace
from comparelearn.store.copies import Copies, Source, row_of, source_of
from comparelearn.tables.hub_layout import shards_at
from comparelearn.tables.shards import Shard, choose_image_column, holds_image, is_instance

if TYPE_CHECKING:
    from PIL import Image

    from comparelearn.tables.table import Table

OneImage: TypeAlias = "PathLike | Image.Image"
Images: TypeAlias = "OneImage | Iterable[Any]"
"""A file, a folder, a PIL image, a Dataset or a DataFrame, or any iterable of those."""
_Copied: TypeAlias = Mapping[Path, Source]


class Sources:
    """Resolves folders, data sets and in-memory images for one workspace."""

    def __init__(self, store: Store, progress: Progress) -> None:
        self._store = store
        self._progress = progress
        self._copies = Copies(store.folder)

    def files(self, images: Images) -> list[str]:
        """Every image's file, in the order given."""
        files = []
        for item in self._resolved(images):
            if isinstance(item, list):
                files += item
            elif shards := shards_at(path := absolute(item)):
                files += folders.find_images(path, lambda _: None)
                files += [file for shard in shards for file in self._files_of(shard)]
            else:
                files += folders.expand(item)
        return files

    def file(self, image: OneImage) -> str:
        found = self._resolved(image)
        files = [f for each in found for f in ([each] if isinstance(each, str) else each)]
        if len(files) != 1:
            raise ComparelearnError(f"Give one image, not {len(files):,}.")
        return absolute(files[0])

    def table(self, labels: Any) -> "Table":
        from comparelearn.tables.read import read_table

        return read_table(labels, self._copies, self._progress)

    def to_scan(self, images: Images) -> list[str]:
        """The folders and files that `index` must scan for these sources."""
        return self._places(images, self._scanned_for)

    def to_drop(self, images: Images) -> list[str]:
        """The folders and files that `drop` must remove for these sources."""
        return self._places(images, self._dropped_for)

    def reclaim(self) -> int:
        """Remove the copies that are neither indexed nor examples. Returns the bytes freed."""
        if not self._copies.folder.is_dir():
            return 0
        with self._store.write() as snapshot:  # So that no writer starts to use one meanwhile.
            images = snapshot.images
            uses = itertools.chain[Listing | Example](
                images.listings(),  # After a move, these name the workspace's old place.
                images.listings_under(str(self._copies.folder)),  # Includes broken files.
                *map(snapshot.examples.of, snapshot.concepts.attributes()),
            )
            return self._copies.remove_unused(each.path for each in uses)

    def with_origins(self, hits: list[Hit]) -> list[Hit]:
        """Fill in `origin` for the hits that are copies of a data set's rows."""
        source = functools.cache(source_of)

        def traced(hit: Hit) -> Hit:
            folder, row = hit.path.parent, row_of(hit.path.name)
            if row is None or folder.parent != self._copies.folder or not (found := source(folder)):
                return hit
            return replace(hit, origin=Origin(found.name, found.split, row))

        return [*map(traced, hits)] if self._copies.folder.is_dir() else hits

    def _places(self, images: Images, for_path: Callable[[str, _Copied], list[str]]) -> list[str]:
        """Where the index lists these images."""
        places: list[str] = []
        copied = self._copies.sources()
        for item in self._resolved(images):
            places += for_path(item, copied) if isinstance(item, str) else self._scan_roots(item)
        return list(dict.fromkeys(places))

    def _scanned_for(self, given: str, copied: _Copied) -> list[str]:
        path = absolute(given)
        shards, indexed = shards_at(path), self._indexed_copies_of(path, copied)
        for folder in indexed:
            if not os.path.exists(copied[folder].name):
                self._copies.remove(folder)
        own = [path] if os.path.isdir(path) or not (shards or indexed) else []
        # A scan skips workspace folders, so it would report their copies as missing.
        if self._copies.folder.is_relative_to(path):
            indexed += filter(self._is_indexed, self._copies.folders())
        files = [file for shard in shards for file in self._files_of(shard)]
        return [*own, *self._scan_roots(files), *map(str, indexed)]

    def _dropped_for(self, given: str, copied: _Copied) -> list[str]:
        path = absolute(given)
        indexed = self._indexed_copies_of(path, copied)
        own = [given] if not indexed or self._is_indexed(Path(path)) else []
        return [*own, *map(str, indexed)]

    def _resolved(self, images: Images) -> list[str | list[str]]:
        """Each path as it was given, and a list of files for every other item, in order.

        Single in-memory images are copied as they arrive, as the rows of one source.
        """
        found: list[str | Shard | None] = []  # None stands for the next in-memory image.

        def in_memory() -> Iterator[Any]:
            for item in _flattened(images):
                found.append(item if isinstance(item, str | Shard) else None)
                if found[-1] is None:
                    yield item

        copies = iter(self._files_of(Shard(Source("images"), in_memory)))
        placed = ([next(copies)] if each is None else each for each in found)
        return [self._files_of(each) if isinstance(each, Shard) else each for each in placed]

    def _files_of(self, shard: Shard) -> list[str]:
        files = shard.files(self._copies, self._progress)
        if self._copies.folder.is_dir() and not is_workspace(self._store.folder):
            with self._store.write():  # A scan recognises a workspace by its catalogue.
                pass
        return files

    def _scan_roots(self, files: list[str]) -> list[str]:
        """Replace each copy with its folder, which stands for its whole source."""
        prefix = os.path.join(self._copies.folder, "")
        return [os.path.dirname(file) if file.startswith(prefix) else file for file in files]

    def _indexed_copies_of(self, path: str, copied: _Copied) -> list[Path]:
        return [
            folder
            for folder, source in copied.items()
            if Path(source.name).is_relative_to(path) and self._is_indexed(folder)
        ]

    def _is_indexed(self, folder: Path) -> bool:
        return self._store.read(lambda now: any(now.images.listings_under(str(folder))))


def _flattened(images: Any) -> Iterator[Any]:
    """Yield paths as strings, tables as shards, and single images as they are."""
    if isinstance(images, str | os.PathLike):
        yield os.fspath(images)
    elif (shards := _shards_of(images)) is not None:
        yield from shards
    elif isinstance(images, bytes) or holds_image(images) or getattr(images, "ndim", 1) != 1:
        yield images
    elif isinstance(images, Mapping) and (column := _image_key(images)) is not None:
        yield from _flattened(images[column])
    elif images is None:
        raise ComparelearnError("None is not an image. Leave it out.")
    elif isinstance(images, Iterable):
        for item in images:
            yield from _flattened(item)
    else:
        yield images


def _image_key(rows: Mapping[Any, Any]) -> Any:
    """The image column of a Dataset's row or slice, which is a plain dictionary."""
    firsts = {key: own[0] if isinstance(own, list) and own else own for key, own in rows.items()}
    return choose_image_column(key for key, cell in firsts.items() if holds_image(cell))


def _shards_of(table: object) -> Sequence[Shard] | None:
    if is_instance(table, "PIL", "Image") or isinstance(table, list | tuple):
        return None
    from comparelearn.tables.dataframes import shards_of

    return shards_of(table)
