"""Read labelled images from any supported source into a `Table`."""

import os
from pathlib import Path
from typing import Any

from comparelearn.cache import cache_folder
from comparelearn.errors import ComparelearnError
from comparelearn.paths import absolute
from comparelearn.progress import Progress, silent
from comparelearn.store.copies import Copies
from comparelearn.tables import imagefolder, sola
from comparelearn.tables.dataframes import shards_of
from comparelearn.tables.hub_layout import shards_at
from comparelearn.tables.shard_labels import read_shards
from comparelearn.tables.splits import joined
from comparelearn.tables.table import Table, read_file, read_subfolders

_SPLITS = ("train", "validation", "val", "test")


def read_table(source: Any, copies: Copies | None = None, progress: Progress = silent) -> Table:
    """Read labels from a file, a folder, a DataFrame or a Dataset, as docs/inputs.md describes.

    Images with no file of their own are saved in `copies`, by default in the user's cache folder.
    """
    copies = copies or Copies(cache_folder())
    if (shards := shards_of(source)) is not None:
        return read_shards(f"The {type(source).__name__}", shards, copies, progress)
    if not isinstance(source, str | os.PathLike):
        raise ComparelearnError(
            f"Labels are a path, a DataFrame or a Dataset, not a {type(source).__name__}."
        )
    path = Path(absolute(source))
    if not path.exists():
        raise ComparelearnError(f"The labels {path} do not exist.")
    if path.is_dir() and (table := _read_split_lists(path)):
        return table
    if shards := shards_at(str(path)):
        return read_shards(str(path), shards, copies, progress)
    return _read_imagefolder(path) if path.is_dir() else read_file(path)


def _read_split_lists(folder: Path) -> Table | None:
    """Read a folder that lists each split in a file: SOLA, or train.csv and test.csv."""
    if sola.is_sola(folder):
        return sola.read_sola(folder)
    files = {name: file for name in _SPLITS if (file := folder / f"{name}.csv").is_file()}
    if not {"train", "test"} <= files.keys():
        return None
    parts = [(name, read_file(file)) for name, file in files.items()]
    return joined(str(folder), parts, columns=parts[0][1].cells)


def _read_imagefolder(folder: Path) -> Table:
    """Read the subfolders as values if there are several, and otherwise the metadata files."""
    try:
        table = _read_value_folders(folder)
    except ComparelearnError:
        if metadata := imagefolder.read_metadata(folder):
            return metadata
        raise
    if len(set(*table.columns.values())) == 1:
        return imagefolder.read_metadata(folder) or table
    return imagefolder.with_metadata_on_request(table, folder)


def _read_value_folders(folder: Path) -> Table:
    splits = [folder / name for name in _SPLITS if (folder / name).is_dir()]
    if not {folder / "train", folder / "test"} <= set(splits):
        splits = imagefolder.split_folders(folder)
    if splits:
        return imagefolder.read_split_folders(folder, splits)
    return read_subfolders(folder, folder.name)
