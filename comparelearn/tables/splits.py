"""Make one table of a data set's parts."""

from collections.abc import Iterable, Sequence

import numpy as np

from comparelearn.logic import normalise
from comparelearn.tables.hub_layout import split_named
from comparelearn.tables.table import Locate, Table, rows_of_each


def joined(
    source: str,
    parts: Sequence[tuple[str | None, Table]],
    locate: Locate | None = None,
    columns: Iterable[str] | None = None,
) -> Table:
    """One table of several, each with the name of its split. Unless they differ in that, their own
    `split` columns count. `locate` is the one that all of them share, if there is one."""
    tables, split_of = [table for _, table in parts], []
    are_splits = len({name for name, _ in parts}) > 1
    for name, table in parts:
        own = np.full(len(table.files), normalise(name or ""), object)
        for split, rows in () if are_splits and name else table.splits.items():
            own[rows] = split
        split_of += own.tolist()
    splits = rows_of_each(split_of)
    kinds = {split_named(name): name for name in splits}
    # A lone split serves every purpose, and rows outside any split must not be lost.
    train = kinds.get("train") if are_splits and "" not in split_of else None
    test = (
        kinds.get("test") or kinds.get("validation") or min(splits.keys() - {train}, default=None)
    )
    return Table(
        source=source,
        files=[file for table in tables for file in (table.files if locate else table.paths)],
        columns={
            name: [cell for t in tables for cell in t.columns.get(name, [""] * len(t.files))]
            for name in columns or dict.fromkeys(name for t in tables for name in t.columns)
        },
        splits=splits,
        groups=[group for t in tables for group in t.groups or [""] * len(t.files)],
        usual_splits=(train, test) if train and test else (None, None),
        locate=locate or list,
    )
