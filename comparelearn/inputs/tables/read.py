"""Read labelled images from any supported source into a `Table`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables import label_files_in_folder as in_folder
from comparelearn.inputs.tables import sola
from comparelearn.inputs.tables.dataframes import columns_if_paths, shards_of
from comparelearn.inputs.tables.file_column import choose_file_column
from comparelearn.inputs.tables.header import Sheet
from comparelearn.inputs.tables.hub_layout import shards_at
from comparelearn.inputs.tables.labelled_folders import read_labelled_splits, read_value_folders
from comparelearn.inputs.tables.labels_file import LabelsReader, as_table
from comparelearn.inputs.tables.options import NO_OPTIONS, TableOptions
from comparelearn.inputs.tables.pair_splits import has_pair_splits, read_pair_splits
from comparelearn.inputs.tables.shard_labels import cells_of, read_shards
from comparelearn.inputs.tables.shards import Columns
from comparelearn.inputs.tables.table import Table
from comparelearn.inputs.tables.tag_columns import with_tag_columns
from comparelearn.inputs.tables.tool_exports import Export
from comparelearn.store.copies import Copies
from comparelearn.utils.arguments import argument
from comparelearn.utils.cache import cache_folder
from comparelearn.utils.paths import absolute
from comparelearn.utils.progress import Progress, silent


def read_table(
    source: Any,
    copies: Copies | None = None,
    progress: Progress = silent,
    options: TableOptions = NO_OPTIONS,
) -> Table:
    """Read labels from a file, a folder, a DataFrame or a Dataset, as docs/labels.md describes.

    Images with no file of their own are saved in `copies`, by default in the user's cache folder.
    """
    table = _read(source, copies or Copies(cache_folder()), progress, options)
    return with_tag_columns(table, options.tags)


def _read(source: Any, copies: Copies, progress: Progress, options: TableOptions) -> Table:
    reader, name = LabelsReader(options), f"The {type(source).__name__}"
    if (columns := columns_if_paths(source)) is not None:
        return _read_paths(name, columns, reader, options.file_column)
    if (shards := shards_of(source)) is None:
        if not isinstance(source, str | os.PathLike):
            raise ComparelearnError(
                f"Labels are a path, a DataFrame or a Dataset, not a {type(source).__name__}."
            )
        path = Path(name := absolute(source))
        if not path.exists():
            raise ComparelearnError(f"The labels {path} do not exist.")
        if path.is_dir() and sola.is_sola(path):
            return sola.read_sola(path)
        if has_pair_splits(path):
            return read_pair_splits(path)
        if path.is_dir() and (table := in_folder.read_split_lists(path, reader)):
            return table
        if not (shards := shards_at(name)):
            return _read_folder(path, reader, options) if path.is_dir() else reader.read(path)
    if _is_about_files(options):
        raise ComparelearnError(
            f"{name} has its images inside. Leave {argument('images')} and "
            f"{argument('file_column')} out."
        )
    return read_shards(name, shards, copies, progress)


def _is_about_files(options: TableOptions) -> bool:
    return options.images is not None or options.file_column is not None


def _read_paths(source: str, columns: Columns, reader: LabelsReader, asked: str | None) -> Table:
    """Read a DataFrame that names its images, as a labels file in the working directory."""
    cells, finder = cells_of(source, columns), reader.finder(Path(absolute(".")))
    files = [*map(str, cells.pop(choose_file_column(source, cells, finder, asked)))]
    if "" in files:
        raise ComparelearnError(f"Row {files.index('')} of {source} names no file.")
    return as_table(source, Sheet(files, cells), finder)


def _read_folder(folder: Path, reader: LabelsReader, options: TableOptions) -> Table:
    """Read a tool's export, or else several subfolders as values, or else the labels files."""

    def from_files() -> Table | None:
        table = in_folder.read_layout(folder, reader) or in_folder.read_lone_table(folder, reader)
        return table or export.lone_list()

    if table := (export := Export(folder, reader)).read():
        return table
    if _is_about_files(options) or in_folder.has_annotation_folder(folder):
        if table := from_files():
            return table
        if _is_about_files(options):
            raise ComparelearnError(f"{folder} has no labels file. Name the file itself.")
    try:
        table = read_value_folders(folder)
    except ComparelearnError:
        if table := from_files() or read_labelled_splits(folder):
            return table
        raise
    if len(set(*table.columns.values())) == 1:
        if layout := in_folder.read_layout(folder, reader):
            return layout
        try:
            return in_folder.read_lone_table(folder, reader) or export.lone_list() or table
        except ComparelearnError as error:  # One subfolder may still add a value to an attribute.
            return replace(table, notes=[str(error)])
    try:
        return _with_columns_on_request(table, in_folder.read_layout(folder, reader))
    except ComparelearnError:  # Some other kind of metadata. The subfolders work without it.
        return table


def _with_columns_on_request(table: Table, metadata: Table | None) -> Table:
    """Add a folder's metadata to the table of its subfolders, as columns taught only if named."""
    if metadata is None:
        return table
    row_of = {path: row for row, path in enumerate(metadata.paths)}
    more = {
        name: [cells[row_of[path]] if path in row_of else "" for path in table.paths]
        for name, cells in metadata.cells.items()
        if name not in table.cells
    }
    reason = "the subfolders are taught by default (name it in {} to teach it instead)"
    return replace(table, cells={**table.cells, **more}, on_request=dict.fromkeys(more, reason))
