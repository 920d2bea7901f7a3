"""Tell what kind of labelled images a path holds, and read them."""

from pathlib import Path

import numpy as np

from comparelearn.data import sola
from comparelearn.data.folders import PathLike, absolute
from comparelearn.data.tables import Table, read_file, read_subfolders
from comparelearn.errors import ComparelearnError

_SPLITS = ("train", "validation", "val", "test")


def read_table(source: PathLike) -> Table:
    """From a labels file; SOLA; a folder with train.csv and test.csv, or with train/ and test/;
    or a folder with a subfolder for each value."""
    path = Path(absolute(source))
    if not path.exists():
        raise ComparelearnError(f"The labels {path} do not exist.")
    if not path.is_dir():
        return read_file(path)
    if sola.is_sola(path):
        return sola.read_sola(path)
    parts = {name: read_file(file) for name in _SPLITS if (file := path / f"{name}.csv").is_file()}
    if not parts and (path / "train").is_dir() and (path / "test").is_dir():
        parts = {n: read_subfolders(path / n, path.name) for n in _SPLITS if (path / n).is_dir()}
    if {"train", "test"} <= parts.keys():
        return _joined(path, parts)
    return read_subfolders(path, path.name)


def _joined(folder: Path, parts: dict[str, Table]) -> Table:
    tables = list(parts.values())
    columns = {
        name: [cell for t in tables for cell in t.columns.get(name, [""] * len(t.paths))]
        for name in parts["train"].columns
    }
    part_of = np.repeat(list(parts), [len(table.paths) for table in tables])
    return Table(
        source=str(folder),
        files=[path for table in tables for path in table.paths],
        columns=columns,
        splits={name: np.flatnonzero(part_of == name) for name in parts},
        groups=[group for t in tables for group in t.groups or [""] * len(t.paths)],
        usual_splits=("train", "test"),
    )
