"""Read the labels of shards. A shard's images are copied only when one of its rows is needed."""

import functools
import itertools
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.cells import Cell, as_cell
from comparelearn.inputs.tables.limits import MAX_CELLS, MAX_ROWS, refuse_past
from comparelearn.inputs.tables.shards import Columns, Shard
from comparelearn.inputs.tables.splits import Part, joined
from comparelearn.inputs.tables.table import Table, table_of
from comparelearn.logic import normalise
from comparelearn.store.copies import Copies
from comparelearn.utils.progress import Progress


def read_shards(source: str, shards: Sequence[Shard], copies: Copies, progress: Progress) -> Table:
    _refuse_several_configurations(source, shards)
    refuse_past(source, sum(shard.rows or 0 for shard in shards), MAX_ROWS, "rows")

    @functools.cache
    def files(number: int) -> list[str]:
        shard = shards[number]
        limited = replace(shard, images=lambda: itertools.islice(shard.images(), MAX_ROWS + 1))
        return limited.files(copies, progress)

    def locate(places: Sequence[str]) -> list[str]:
        return [files(int(shard))[int(row)] for shard, row in map(str.split, places)]

    parts: list[Part] = []
    rows = cells = 0
    for number, shard in enumerate(shards):
        count = len(files(number)) if shard.rows is None else shard.rows
        refuse_past(source, rows := rows + count, MAX_ROWS, "rows")
        columns = cells_of(source, shard.columns())
        refuse_past(source, cells := cells + count * len(columns), MAX_CELLS, "cells")
        places = [f"{number} {row}" for row in range(count)]
        parts.append((shard.source.split, table_of(source, places, columns, locate)))
    if not rows:
        raise ComparelearnError(f"{source} has no rows.")
    return joined(source, parts, locate)


def cells_of(source: str, raw: Columns) -> dict[str, list[Cell]]:
    columns: dict[str, list[Cell]] = {}
    for heading, cells in raw:
        if (name := normalise(heading)) in columns:
            raise ComparelearnError(f"{source} has two columns named {name!r}. Rename one.")
        if name and not name.startswith("__index_level_"):  # Left by pandas.
            columns[name] = [*map(as_cell, cells)]
    return columns


def _refuse_several_configurations(source: str, shards: Sequence[Shard]) -> None:
    """Refuse a split that is in two folders: configurations often repeat the same images."""
    folder_of: dict[str, Path] = {}
    for shard in shards:
        if shard.source.is_on_disk and (split := shard.source.split):
            folder = Path(os.path.dirname(shard.source.name))
            if folder_of.setdefault(split, folder) != folder:
                raise ComparelearnError(
                    f"{source} has a split {split!r} in both {folder_of[split]} and {folder}. "
                    "Name the folder of one configuration."
                )
