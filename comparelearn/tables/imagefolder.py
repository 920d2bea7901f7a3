"""The imagefolder layout of `datasets`: metadata files beside the images, and split folders."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from comparelearn.errors import ComparelearnError
from comparelearn.tables.file_formats import MAX_ROWS, refuse_past
from comparelearn.tables.hub_layout import split_named
from comparelearn.tables.splits import joined
from comparelearn.tables.table import Table, read_file, read_subfolders

_METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")


def split_folders(folder: Path) -> list[Path]:
    """The subfolders if all have a split's name, and otherwise none."""
    subfolders = sorted(p for p in folder.iterdir() if p.is_dir() and not p.name.startswith("."))
    return subfolders if all(split_named(each.name) for each in subfolders) else []


def read_split_folders(folder: Path, splits: Sequence[Path]) -> Table:
    return joined(str(folder), [(s.name, read_subfolders(s, folder.name)) for s in splits])


def read_metadata(folder: Path) -> Table | None:
    """Read a folder's metadata files, or return None if it has none.

    An image's split is the topmost folder above it with a split's name, such as `train`.
    """
    parts: list[tuple[str | None, Table]] = []
    rows = 0
    for table in map(read_file, _metadata_files(folder)):
        refuse_past(folder, rows := rows + len(table.files), MAX_ROWS, "rows")
        split_of = [_split_of(os.path.relpath(path, folder)) for path in table.paths]
        if table.splits:
            parts.append((None, table))
            continue
        for split in dict.fromkeys(split_of):
            parts.append((split, table.take([n for n, s in enumerate(split_of) if s == split])))
    return joined(str(folder), parts) if parts else None


def with_metadata_on_request(table: Table, folder: Path) -> Table:
    """Add the folder's metadata to a table of its subfolders, as columns taught only if named."""
    try:
        metadata = read_metadata(folder)
    except ComparelearnError:  # Some other kind of metadata. The subfolders work without it.
        return table
    if metadata is None:
        return table
    row_of = {path: row for row, path in enumerate(metadata.paths)}
    more = {
        name: [cells[row_of[path]] if path in row_of else "" for path in table.paths]
        for name, cells in metadata.cells.items()
        if name not in table.cells
    }
    return replace(table, cells={**table.cells, **more}, on_request=list(more))


def _metadata_files(folder: Path) -> list[Path]:
    """Find metadata files up to two levels down, as in data/train/metadata.csv."""
    found: list[Path] = []
    for pattern in ("", "*/", "*/*/"):
        beside: dict[Path, Path] = {}
        for file in (f for name in _METADATA for f in sorted(folder.glob(pattern + name))):
            if beside.setdefault(file.parent, file) != file:
                raise ComparelearnError(
                    f"{file.parent} has both {beside[file.parent].name} and {file.name}. "
                    "Name the one to read, or remove the other."
                )
        found += beside.values()
    return [f for f in found if not any(p.startswith(".") for p in f.relative_to(folder).parts)]


def _split_of(relative: str) -> str | None:
    return next(filter(split_named, Path(relative).parts[:-1]), None)
