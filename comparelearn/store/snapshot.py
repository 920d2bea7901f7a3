"""The contents of a workspace at one commit."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from comparelearn.arrays import View
from comparelearn.errors import DamagedFileError
from comparelearn.logic import Vocabulary
from comparelearn.store.checksums import ChecksumTable, size_on_disk
from comparelearn.store.codes import CodeTable
from comparelearn.store.concepts import Concepts
from comparelearn.store.data_files import DataFiles
from comparelearn.store.examples import ExampleTable
from comparelearn.store.history import History
from comparelearn.store.images import Images
from comparelearn.store.relocation import Relocation
from comparelearn.store.sources import SourceTable

_ALL = sys.maxsize


@dataclass(frozen=True)
class Snapshot:
    """The store's contents. Valid only inside the `Store.read` or `Store.write` that made it."""

    images: Images
    codes: CodeTable
    concepts: Concepts
    examples: ExampleTable
    sources: SourceTable
    history: History
    checksums: ChecksumTable
    relocation: Relocation
    files: DataFiles
    commits: Callable[[], int]
    """Counts the transactions that have been committed."""

    def views(self) -> list[View]:
        """The views that every image has: the workspace's own, then any that a pack needs."""
        loaded = [each.view for each in self.concepts.attributes().values() if each.view]
        return list(dict.fromkeys([self.images.view(), *loaded]))

    def remove_unused_views(self, among: Iterable[View]) -> None:
        for view in set(among).difference(self.views()):
            self.images.layers.remove(view)

    def labelled_concepts(self) -> Vocabulary:
        """The taught concepts, and those whose unlikes wait for a first like."""
        return Vocabulary([*self.concepts.vocabulary(), *self.examples.waiting_concepts()])

    def known_paths(self, rows: Sequence[int]) -> dict[int, list[str]]:
        """Row -> the paths that it was indexed or taught under, for the rows that have any."""
        listed = [(each.row, each.path) for each in self.images.listings_of(rows)]
        paths: dict[int, list[str]] = {}
        for row, path in dict.fromkeys([*listed, *self.examples.paths_of(set(rows))]):
            assert row is not None
            paths.setdefault(row, []).append(path)
        return paths

    def verify(self, name: str) -> None:
        """Check the whole of a data file, if it is in use. Raises `DamagedFileError`."""
        if name in self.concepts.model_files():
            self.concepts.load_model(name)
        elif size := self.needed_size(name):
            self.files.checksums(name).verify_all()
            if size_on_disk(self.files[name]) < size:  # It was so before it had checksums.
                raise DamagedFileError(self.files[name], "is cut short")
        elif name in self.file_names() and not self.files[name].exists():
            raise DamagedFileError(self.files[name], "is missing")

    def needed_size(self, name: str) -> int:
        """The least size of a matrix's file. It may end before the images that lack its layer."""
        size = self.file_sizes().get(name, 0)
        if layer := self.images.layers.layer_in(name):
            rows = self.images.have_layer(layer[1]).nonzero()[0]
            row_bytes = self.images.matrices(layer[0])[layer[1]].row_bytes
            return min(size, (int(rows.max(initial=-1)) + 1) * row_bytes)
        return size

    def file_names(self) -> set[str]:
        return set(self.file_sizes())

    def file_sizes(self) -> dict[str, int]:
        """Each data file in use -> how many of its first bytes count, at most."""
        count, taught = len(self.images), self.concepts.attributes().values()
        scores = {t.scores.matrix.path.name: t.scores.matrix.row_bytes * count for t in taught}
        models = dict.fromkeys(self.concepts.model_files(), _ALL)
        return self.images.file_sizes() | self.codes.file_sizes() | scores | models
