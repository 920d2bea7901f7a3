"""Wrap pandas DataFrames and the objects of `datasets` as shards."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.file_column import file_heading
from comparelearn.inputs.tables.limits import MAX_CELLS, MAX_ROWS, refuse_past
from comparelearn.inputs.tables.shards import (
    Columns,
    Shard,
    choose_image_column,
    holds_image,
    is_instance,
    with_class_names,
)
from comparelearn.logic import normalise
from comparelearn.store.copies import Source
from comparelearn.utils.extras import import_extra

_IMAGES_AT_ONCE = 16


def shards_of(table: Any) -> list[Shard] | None:
    """The shards of a DataFrame, Dataset, IterableDataset or dictionary of Datasets, or None."""
    if is_instance(table, "pandas", "DataFrame"):
        return [_of_frame(table)]
    if is_instance(table, "datasets", "DatasetDict", "IterableDatasetDict"):
        return [_of_dataset(part, str(split)) for split, part in table.items()]
    if is_instance(table, "datasets", "Dataset", "IterableDataset"):
        return [_of_dataset(table, None)]
    return None


def read_saved(folder: str, split: str | None) -> Shard:
    """Read one Dataset that `save_to_disk` wrote."""
    datasets = import_extra("datasets", f"The data set in {folder}", "datasets")
    try:
        dataset = datasets.Dataset.load_from_disk(folder)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise ComparelearnError(f"Cannot read the data set in {folder}: {error}") from error
    shard = _of_dataset(dataset, split)
    return replace(shard, source=replace(shard.source, name=folder), base=folder)


def columns_if_paths(table: Any) -> Columns | None:
    """The columns of a DataFrame that names its images and holds none. None for anything else."""
    if not is_instance(table, "pandas", "DataFrame"):
        return None
    refuse_past("The DataFrame", len(table), MAX_ROWS, "rows")
    refuse_past("The DataFrame", table.size, MAX_CELLS, "cells")
    columns, firsts = _columns_and_first_cells(table)
    if not len(table) or any(holds_image(c) or isinstance(c, bytes) for c in firsts.values()):
        return None
    return [(name, own) for name, own in columns if _is_label(firsts[name])]


def _columns_and_first_cells(frame: Any) -> tuple[Columns, dict[str, Any]]:
    if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index()
    cells = frame.astype(object).where(frame.notna(), None)
    columns = [(str(name), column.tolist()) for name, column in cells.items()]
    return columns, {name: next((c for c in own if c is not None), None) for name, own in columns}


def _of_frame(frame: Any) -> Shard:
    columns, firsts = _columns_and_first_cells(frame)
    image = _image_column(firsts, "The DataFrame")
    labels = [(name, own) for name, own in columns if name != image and _is_label(firsts[name])]
    return Shard(Source("table"), lambda: dict(columns)[image], lambda: labels, len(frame))


def _of_dataset(dataset: Any, split: str | None) -> Shard:
    name = os.path.basename(dataset.info.dataset_name or "dataset")
    if is_instance(dataset, "datasets", "IterableDataset"):
        return _of_stream(dataset, Source(name, split))
    from comparelearn.inputs.tables.parquet import is_label

    features, stored = dataset.features, dataset.with_format("arrow")
    first = dict.fromkeys(features) | next(iter(stored[:1].to_pylist()), {})
    image = _image_column(first, "The data set", features)

    def images() -> Iterator[Any]:
        for batch in stored.select_columns(image).iter(_IMAGES_AT_ONCE):
            yield from map(_fetched, batch[image].to_pylist())

    def columns() -> Columns:
        declared = features.to_dict()
        names = [f.name for f in features.arrow_schema if f.name != image and is_label(f, declared)]
        table = stored.select_columns(names)[:] if names else None
        return _with_classes(table.to_pydict() if table else {}, features)

    # The fingerprint changes whenever the data does: the cache of `datasets` relies on that.
    return Shard(Source(name, split, dataset._fingerprint), images, columns, len(dataset))


def _of_stream(stream: Any, source: Source) -> Shard:
    """Read images and labels in one pass, since a second may be slow or in another order."""
    features = stream.features or {}
    classes = _class_names(features)
    labels: list[dict[str, Any]] = []

    def images() -> Iterator[Any]:
        image = None
        for row in (stream.decode(False) if features else stream).with_format(None):
            image = image or _image_column(row, "The data set", features)
            if len(labels) <= MAX_ROWS:
                kept = (k for k, v in row.items() if k != image and (k in classes or _is_label(v)))
                labels.append({name: row[name] for name in kept})
            yield _fetched(row.get(image))

    def columns() -> Columns:
        names = dict.fromkeys(name for row in labels for name in row)
        return _with_classes({n: [row.get(n) for row in labels] for n in names}, features)

    return Shard(source, images, columns)


def _image_column(row: Mapping[str, Any], table: str, features: Any = None) -> str:
    declared = [n for n, f in (features or {}).items() if is_instance(f, "datasets", "Image")]
    name = choose_image_column(declared or [n for n, cell in row.items() if holds_image(cell)])
    if name is None and (place := file_heading([*map(normalise, row)])) is not None:
        name = list(row)[place]
    if name is None:
        raise ComparelearnError(
            f"{table} has no column of images, and none named 'file'. It has: {', '.join(row)}."
        )
    return str(name)


def _is_label(cell: Any) -> bool:
    if isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) > 0:
        return all(isinstance(item, str) for item in cell)  # Tags, and not a box or a vector.
    return not (isinstance(cell, bytes | Mapping) or holds_image(cell))


def _class_names(features: Any) -> dict[str, list[str]]:
    """The names of each column that holds a ClassLabel, or a list of them."""
    items = {name: getattr(feature, "feature", feature) for name, feature in features.items()}
    return {n: f.names for n, f in items.items() if is_instance(f, "datasets", "ClassLabel")}


def _with_classes(columns: dict[str, list[Any]], features: Any) -> Columns:
    classes = _class_names(features)
    return [(n, with_class_names(c, classes[n]) if n in classes else c) for n, c in columns.items()]


def _fetched(image: Any) -> Any:
    """Fetch an image whose path leads into an archive or to the Hub. Only `datasets` can."""
    if isinstance(image, Mapping) and not image.get("bytes") and "://" in (image.get("path") or ""):
        from datasets.utils.file_utils import xopen

        with xopen(image["path"], "rb") as file:
            return file.read()
    return image
