"""One consistent view of a workspace."""

from dataclasses import dataclass

from comparelearn.store.concepts import Concepts
from comparelearn.store.examples import ExampleTable
from comparelearn.store.images import Images


@dataclass(frozen=True)
class Snapshot:
    """The store's contents. Valid only inside the `Store.read` or `Store.write` that made it."""

    images: Images
    concepts: Concepts
    examples: ExampleTable

    def file_names(self) -> set[str]:
        return {*self.images.file_names(), *self.concepts.file_names()}
