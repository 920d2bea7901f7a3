"""Join the parts of a data set into one table."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from comparelearn.inputs.tables.file_finder import Locate
from comparelearn.inputs.tables.split_names import split_named, standard_splits
from comparelearn.inputs.tables.table import Table, rows_of_each
from comparelearn.logic import normalise

Part: TypeAlias = tuple[str | None, Table]
"""A table, and the name of the split that it is."""


def joined(
    source: str,
    parts: Sequence[Part],
    locate: Locate | None = None,
    columns: Iterable[str] | None = None,
) -> Table:
    """Join tables, each given with the name of its split.

    If all have the same name, their own `split` columns decide. Give `locate` if all of them share
    one, so that no path is looked up yet. `columns` limits the attributes that are kept.
    """
    tables, split_of = [table for _, table in parts], []
    are_splits = len({name for name, _ in parts}) > 1
    first_name: dict[str, str] = {}  # Folders called `training` and `train_extra` are one split.
    for name, table in parts:
        word = normalise(name or "")
        own = np.full(
            len(table.files), first_name.setdefault(split_named(word) or word, word), object
        )
        for split, rows in () if are_splits and name else table.splits.items():
            own[rows] = split
        split_of += own.tolist()
    splits = rows_of_each(split_of)
    kinds = standard_splits(splits)
    # With only one split, teaching and evaluating use every row.
    train = kinds.get("train") if are_splits else None
    test = (
        kinds.get("test") or kinds.get("validation") or min(splits.keys() - {train}, default=None)
    )
    notes = [*dict.fromkeys(note for table in tables for note in table.notes)]
    if train and test and (stray := split_of.count("")):
        notes.append(f"Left out {stray:,} rows that are in no split.")
    return Table(
        source=source,
        files=[file for table in tables for file in (table.files if locate else table.paths)],
        cells={
            name: [cell for t in tables for cell in t.cells.get(name, [""] * len(t.files))]
            for name in columns or dict.fromkeys(name for t in tables for name in t.cells)
        },
        splits=splits,
        groups=[group for t in tables for group in t.groups or [""] * len(t.files)],
        usual_splits=(train, test) if train and test else (None, None),
        locate=locate or list,
        notes=notes,
    )
