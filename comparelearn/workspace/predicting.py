"""Apply the taught concepts to given images, measure them, and check their examples."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from comparelearn.engine.index.given_images import without_copying
from comparelearn.engine.index.sources import Images
from comparelearn.engine.results.predictions import Descriptions, Evaluation, Suspect
from comparelearn.inputs.tables.options import TableOptions
from comparelearn.utils.paths import PathLike, absolute
from comparelearn.workspace.arguments import (
    Names,
    check_at_least,
    check_precision_target,
    chosen_columns,
    column_names,
    flat_names,
)
from comparelearn.workspace.base import WorkspaceBase


class Predicting(WorkspaceBase):
    def describe(self, *images: Images, imagefolder: PathLike | None = None) -> Descriptions:
        """Give some images' best value of each attribute, and their probability of every concept.

        It stores nothing of them, so it suits a service, and works on a read-only workspace.

        Args:
            images: Files, folders or data sets; or PIL images, a file's bytes, open files, or
                arrays of RGB pixels. They need not be indexed.
            imagefolder: Also write the images and their answers to this new folder, in the layout
                that `datasets.load_dataset("imagefolder", data_dir=...)` reads.

        Returns:
            A list with a description for each image, in order. It has `to_pandas` and `to_csv`.

        Example:
            >>> probability = ws.describe("new.jpg")[0].concepts["rusty"]
            >>> table = ws.describe("inbox").to_pandas()
        """
        from comparelearn.engine.teach.describe import describe
        from comparelearn.engine.teach.imagefolder import new_imagefolder

        self._open()
        given = without_copying(images, self._context.progress)
        with self._store.same_rows():
            if imagefolder is None:
                return describe(self._context, given)
            with new_imagefolder(Path(absolute(imagefolder))) as folder:
                folder.finish(described := describe(self._context, folder.copying(given)))
            return described

    def evaluate(
        self,
        labels: Any,
        *,
        attributes: Sequence[str] | None = None,
        split: str | None = None,
        images: PathLike | None = None,
        file_column: str | None = None,
        tags: Sequence[str] | None = None,
        precision_target: float | None = None,
        report: PathLike | None = None,
    ) -> Evaluation:
        """Measure the taught concepts on labelled images.

        Args:
            labels: A labels file or folder, Parquet shards, a Dataset or a DataFrame.
            attributes: The columns to evaluate. By default, all that are taught.
            split: The rows to use. By default, all of a file, and a folder's test split.
            images: The folder of the images that the labels name. By default, that of the file.
            file_column: The column that names the images, if it is not found by itself.
            tags: The columns whose cells list several tags. Each tag becomes a yes/no concept.
            precision_target: Also find each concept's threshold that reaches this precision.
            report: Also write an HTML page, with the worst mistakes as pictures. It may replace
                an earlier report, but no other file.

        Returns:
            Each concept's figures, the confusions, and overall recognition and retrieval figures.

        Example:
            >>> rusty = ws.evaluate("test.csv", precision_target=0.9).concepts["rusty"]
            >>> hits = ws.search("rusty", threshold=rusty.threshold)
        """
        from comparelearn.engine.teach import evaluation
        from comparelearn.engine.teach.label_pages import EvaluationReport

        check_precision_target(precision_target)
        columns = chosen_columns(attributes)
        page = None if report is None else EvaluationReport(Path(absolute(report)))
        table = self._sources.table(labels, TableOptions(images, file_column, column_names(tags)))
        table = table.split(split or table.usual_splits[1])
        with self._store.same_rows():
            found = self._run(evaluation.evaluate, self._context, table, columns, precision_target)
        if page:
            page.write(found, table.source, precision_target, self._context.progress)
        return found

    def audit(
        self, *names: Names, top: int | None = None, sheet: PathLike | None = None
    ) -> list[Suspect]:
        """List the examples whose labels are most likely wrong, worst first.

        Each example is predicted from the others, and is listed if that contradicts its label.

        Args:
            names: Concepts or attributes. By default, all.
            top: The most suspects to return. By default, or with 0, all.
            sheet: Also write an HTML page of their pictures. It may replace an earlier sheet, but
                no other file.

        Returns:
            Each suspect's file, its label, the suggested one, and the probability of that.

        Example:
            >>> worst = ws.audit("color", top=20, sheet="suspects.html")
        """
        from comparelearn.engine.teach.audit import audit
        from comparelearn.engine.teach.label_pages import AuditSheet

        check_at_least(0, top=top or 0)
        chosen = flat_names(names)
        page = None if sheet is None else AuditSheet(Path(absolute(sheet)))
        suspects = self._read(lambda now: audit(self._context, now, chosen))[: top or None]
        if page:
            page.write(suspects, self._context.progress)
        return suspects
