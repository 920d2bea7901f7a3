"""The contents of a workspace at one commit."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from comparelearn.arrays import View
from comparelearn.store.concepts import Concepts
from comparelearn.store.examples import ExampleTable
from comparelearn.store.images import Images
from comparelearn.store.sources import SourceTable

_ALL = sys.maxsize


@dataclass(frozen=True)
class Snapshot:
    """The store's contents. Valid only inside the `Store.read` or `Store.write` that made it."""

    images: Images
    concepts: Concepts
    examples: ExampleTable
    sources: SourceTable

    def views(self) -> list[View]:
        """The views that every image has: the workspace's own, then any that a pack needs."""
        loaded = [each.view for each in self.concepts.attributes().values() if each.view]
        return list(dict.fromkeys([self.images.view(), *loaded]))

    def remove_unused_views(self, among: Iterable[View]) -> None:
        for view in set(among).difference(self.views()):
            self.images.layers.remove(view)

    def known_paths(self, rows: Sequence[int]) -> dict[int, list[str]]:
        """Row -> the paths that it was indexed or taught under, for the rows that have any."""
        listed = [(each.row, each.path) for each in self.images.listings_of(rows)]
        paths: dict[int, list[str]] = {}
        for row, path in dict.fromkeys([*listed, *self.examples.paths_of(set(rows))]):
            assert row is not None
            paths.setdefault(row, []).append(path)
        return paths

    def file_names(self) -> set[str]:
        return set(self.file_sizes())

    def file_sizes(self) -> dict[str, int]:
        """Each data file in use -> how many of its first bytes count, at most."""
        count, taught = len(self.images), self.concepts.attributes().values()
        scores = {each.scores.path.name: each.scores.row_bytes * count for each in taught}
        return self.images.file_sizes() | scores | dict.fromkeys(self.concepts.model_files(), _ALL)
