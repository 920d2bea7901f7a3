"""Turn any source of images into file paths, copying the images that have no file."""

import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias

from comparelearn.engine.index.given_images import SINGLE_IMAGES, flattened, with_regions
from comparelearn.engine.index.scope import Scope
from comparelearn.engine.results.searching import Region
from comparelearn.errors import ComparelearnError
from comparelearn.inputs.images import folders
from comparelearn.inputs.tables.hub_layout import shards_at
from comparelearn.inputs.tables.options import NO_OPTIONS, TableOptions
from comparelearn.inputs.tables.shards import Shard
from comparelearn.store import Example, Listing, Store, is_workspace
from comparelearn.store.copies import Copies, Source, source_of
from comparelearn.utils.boxes import Box
from comparelearn.utils.paths import PathLike, absolute
from comparelearn.utils.progress import Progress

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL import Image

    from comparelearn.inputs.tables.table import Table

OneImage: TypeAlias = "PathLike | Image.Image | bytes | BinaryIO | NDArray[Any]"
Images: TypeAlias = "OneImage | Iterable[Any]"
"""A file, a folder, an image in memory, a Dataset or a DataFrame, or any iterable of those."""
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

    def files_with_boxes(self, images: Images) -> dict[str, tuple[Box, ...]]:
        """Every image's file, with the boxes of those that are given as a `Region`."""
        found: dict[str, tuple[Box, ...]] = {}
        for is_region, items in itertools.groupby(
            with_regions(images), lambda e: type(e) is Region
        ):
            if not is_region:
                found |= {file: found.get(file, ()) for file in self.files(items)}
                continue
            for region in items:
                for file in self.files(region.image):
                    found[file] = tuple(sorted({*found.get(file, ()), region.box}))
        return found

    def file(self, image: OneImage) -> str:
        found = self._resolved(image)
        files = [f for each in found for f in ([each] if isinstance(each, str) else each)]
        if len(files) != 1:
            raise ComparelearnError(f"Give one image, not {len(files):,}.")
        return absolute(files[0])

    def table(self, labels: Any, options: TableOptions = NO_OPTIONS) -> "Table":
        from comparelearn.inputs.tables.read import read_table

        return read_table(labels, self._copies, self._progress, options)

    def to_scan(self, images: Images, scope_of: Callable[[str], Scope]) -> list[str]:
        """The folders and files that `index` must scan for these sources.

        A data set is not copied if the scope of the folder that it was found in leaves it out.
        """
        return self._places(images, functools.partial(self._scanned_for, scope_of))

    def to_drop(self, images: Images) -> list[str]:
        """The folders and files that `drop` must remove for these sources."""
        return self._places(images, self._dropped_for)

    def reclaim(self) -> int:
        """Remove the copies that are neither indexed nor examples. Returns the bytes freed."""
        if not self._copies.folder.is_dir():
            return 0
        with self._store.write() as snapshot:  # So that no writer starts to use one meanwhile.
            listings = snapshot.images.listings_under(str(self._copies.folder))
            uses: list[Listing | Example] = [*listings, *snapshot.examples.all()]
            return self._copies.remove_unused(each.path for each in uses)

    def _places(self, images: Images, for_path: Callable[[str, _Copied], list[str]]) -> list[str]:
        """Where the index lists these images."""
        places: list[str] = []
        copied = self._copies.sources()
        for item in self._resolved(images):
            places += for_path(item, copied) if isinstance(item, str) else self._scan_roots(item)
        self._take_over_earlier_copies({*map(Path, places)}, copied)
        return list(dict.fromkeys(places))

    def _take_over_earlier_copies(self, places: set[Path], earlier: _Copied) -> None:
        """Move listings and examples from superseded sources' copies to those in these places."""
        present = {p: s for p in places if p.parent == self._copies.folder and (s := source_of(p))}
        for (old, before), (new, now) in itertools.product(earlier.items(), present.items()):
            if old in places or not (now.supersedes(before) and old.is_dir()):
                continue
            if (moves := self._copies.counterparts(old, new)) and self._is_indexed(old):
                with self._store.write() as snapshot:
                    snapshot.relocation.move(moves)
                    if not any(snapshot.images.listings_under(str(old))):
                        snapshot.sources.forget([str(old), before.name])
                self._copies.remove_files(old, moves)

    def _scanned_for(
        self, scope_of: Callable[[str], Scope], given: str, copied: _Copied
    ) -> list[str]:
        path = absolute(given)
        shards, indexed = shards_at(path), self._indexed_copies_of(path, copied)
        for folder in indexed:
            if not os.path.exists(copied[folder].name):
                self._copies.remove(folder)
        own = [path] if os.path.isdir(path) or not (shards or indexed) else []
        # A scan skips workspace folders, so it would report their copies as missing.
        if self._copies.folder.is_relative_to(path):
            indexed += filter(self._is_indexed, self._copies.folders())
        if shards and own:
            scope = scope_of(path)
            shards = [shard for shard in shards if not scope.leaves_out(shard.source.name)]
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
            for item in flattened(images):
                found.append(item if isinstance(item, str | Shard) else None)
                if found[-1] is None:
                    yield item

        copies = iter(self._files_of(Shard(SINGLE_IMAGES, in_memory)))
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
