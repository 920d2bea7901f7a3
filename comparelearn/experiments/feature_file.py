"""Read features of any width, with their labels, from an .npz file."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from comparelearn.api.examples import as_features
from comparelearn.arrays import FINAL, MIDDLE, Features
from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.cells import as_cell
from comparelearn.inputs.tables.table import Table, table_of
from comparelearn.logic import normalise

_NOT_LABELS = ("features", "embeddings", "middle", "paths")


def is_feature_file(source: str | None) -> bool:
    return source is not None and source.lower().endswith(".npz") and not Path(source).is_dir()


def read_feature_file(path: Path) -> tuple[Table, Features]:
    """Every other array with one entry for each row of `features` is a column of the table."""
    arrays = _read_arrays(path)
    name = next((name for name in ("features", "embeddings") if name in arrays), None)
    if name is None:
        raise ComparelearnError(
            f"{path} needs an array `features` of shape (images, width). "
            f"It has: {', '.join(arrays) or 'none'}."
        )
    layers = {FINAL: arrays[name]} | ({MIDDLE: arrays["middle"]} if "middle" in arrays else {})
    try:
        features = as_features(layers)
    except ComparelearnError as error:
        raise ComparelearnError(f"Cannot use {path}. {error}") from error
    rows = len(features[FINAL])
    others = {name: each for name, each in arrays.items() if name not in _NOT_LABELS}
    cells = {
        normalise(name): [*map(as_cell, _decoded(column))]
        for name, column in others.items()
        if column.shape == (rows,)
    }
    if not cells.keys() - {"split", "group"}:
        found = ", ".join(f"`{name}` {each.shape}" for name, each in others.items())
        raise ComparelearnError(
            f"{path} needs an array of labels of shape ({rows},), such as `labels`. "
            f"It has: {found or 'none'}."
        )
    return table_of(str(path), [""] * rows, cells, list), features


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    if not zipfile.is_zipfile(path):
        problem = "is not an .npz file" if path.exists() else "does not exist"
        raise ComparelearnError(f"{path} {problem}.")
    try:
        with np.load(path, allow_pickle=False) as file:
            return {name: np.asarray(array) for name, array in file.items()}
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ComparelearnError(
            f"Cannot read {path}: {error}. It must hold plain arrays of strings and numbers; save "
            "labels with np.array(labels, dtype=str)."
        ) from error


def _decoded(column: np.ndarray) -> list[object]:
    text = np.strings.decode(column, "utf-8", "replace") if column.dtype.kind == "S" else column
    return list(text.tolist())
