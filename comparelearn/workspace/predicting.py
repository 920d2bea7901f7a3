"""Apply the taught concepts to given images."""

from collections.abc import Sequence
from typing import Any

from comparelearn.arguments import method
from comparelearn.concepts import listing
from comparelearn.errors import ComparelearnError
from comparelearn.index.sources import Images
from comparelearn.results.predictions import Description, Evaluation
from comparelearn.workspace.base import WorkspaceBase
from comparelearn.workspace.checks import chosen_columns


class Predicting(WorkspaceBase):
    def describe(self, *images: Images) -> list[Description]:
        """Give some images' probability of every taught concept.

        Args:
            images: Files, folders, data sets or in-memory images. They need not be indexed.

        Returns:
            A description for each image, in order.

        Example:
            >>> probability = ws.describe("new.jpg")[0].concepts["rusty"]
        """
        from comparelearn.index.embed_files import rows_of

        paths = self._sources.files(images)
        if not paths:
            raise ComparelearnError("Give at least one image to describe.")
        if not self._store.read(lambda snapshot: snapshot.concepts.attributes()):
            raise ComparelearnError(
                f"Nothing is taught in {self.folder}. Run `{method('teach')}` first."
            )
        with self._store.same_rows():
            rows = rows_of(self._context, paths)
            return self._store.read(lambda snapshot: listing.describe(snapshot, paths, rows))

    def evaluate(
        self, labels: Any, *, attributes: Sequence[str] | None = None, split: str | None = None
    ) -> Evaluation:
        """Measure the taught concepts on labelled images.

        Args:
            labels: A labels file or folder, Parquet shards, a Dataset or a DataFrame.
            attributes: The columns to evaluate. By default, all that are taught.
            split: The rows to use. By default, all of a file, and a folder's test split.

        Returns:
            Recognition, retrieval and calibration figures.

        Example:
            >>> accuracy = ws.evaluate("test.csv").mar["all"]
        """
        from comparelearn.teach import evaluation

        table = self._sources.table(labels)
        table = table.split(split or table.usual_splits[1])
        with self._store.same_rows():
            return evaluation.evaluate(self._context, table, chosen_columns(attributes))
