"""Read Parquet files with their images inside, as the Hugging Face Hub stores data sets."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow
import pyarrow.parquet

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.images import folders
from comparelearn.inputs.tables.shards import Columns, Shard, choose_image_column, with_class_names
from comparelearn.store.copies import Source

_IMAGES_AT_ONCE = 16
_BUFFER_BYTES = 1 << 20
_BINARY_COLUMNS = ("image", "img", "image_bytes", "jpg", "jpeg", "png", "webp")


def read_shard(path: str, split: str | None = None) -> Shard | None:
    """Open a Parquet file as a shard. Returns None if it holds no images, like a labels file."""
    with _opened(path) as file:
        schema, rows = file.schema_arrow, file.metadata.num_rows
    features = _features(schema)
    column = choose_image_column(f.name for f in schema if _holds_images(f, features.get(f.name)))
    if column is None:
        return None

    def images() -> Iterator[Any]:
        with _opened(path) as file:
            for batch in file.iter_batches(_IMAGES_AT_ONCE, columns=[column], use_threads=False):
                yield from batch.column(0).to_pylist()

    def columns() -> Columns:
        with _opened(path) as file:
            table = file.read([field.name for field in schema if is_label(field, features)])
        found = []
        for name, cells in zip(table.column_names, table.columns, strict=True):
            feature = features.get(name, {})
            inner = feature.get("feature")
            names = (inner if isinstance(inner, dict) else feature).get("names", [])
            is_class = names and pyarrow.types.is_integer(_item_type(cells.type))
            values = cells.to_pylist()
            found.append((name, with_class_names(values, names) if is_class else values))
        return found

    source = Source(path, split, folders.stamp(path))
    return Shard(source, images, columns, rows, os.path.dirname(path))


def is_label(field: Any, features: Mapping[str, Any]) -> bool:
    """Whether a column can hold labels or lists of them. Boxes, masks and vectors cannot."""
    kind = _item_type(field.type)
    if pyarrow.types.is_nested(kind) or _is_binary(kind) or hasattr(kind, "storage_type"):
        return False
    is_text = kind in (pyarrow.string(), pyarrow.large_string())
    return (
        kind == field.type or is_text or "names" in features.get(field.name, {}).get("feature", ())
    )


def _item_type(kind: Any) -> Any:
    is_list = pyarrow.types.is_list(kind) or pyarrow.types.is_large_list(kind)
    return kind.value_type if is_list else kind


@contextlib.contextmanager
def _opened(path: str) -> Iterator[Any]:
    """Open a Parquet file with a buffer, so that row groups are not read into memory whole."""
    with open(path, "rb") as stream:
        try:
            yield pyarrow.parquet.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise ComparelearnError(f"{path} is not a readable Parquet file: {error}") from error


def _features(schema: Any) -> dict[str, dict[str, Any]]:
    """Each column's type, as `datasets` records it in the file's metadata."""
    with contextlib.suppress(LookupError, ValueError, TypeError, AttributeError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {name: each for name, each in features.items() if isinstance(each, dict)}
    return {}


def _holds_images(field: Any, feature: dict[str, Any] | None) -> bool:
    if not pyarrow.types.is_struct(field.type):
        return _is_binary(field.type) and field.name.lower() in _BINARY_COLUMNS
    # Sound and video use the same struct of bytes and path.
    is_image = (feature or {}).get("_type", "Image") == "Image"
    return bool(is_image and field.type.get_field_index("bytes") >= 0)


def _is_binary(kind: Any) -> bool:
    return kind in (pyarrow.binary(), pyarrow.large_binary(), pyarrow.binary_view())
