"""Name the formats of labels that are recognised, but not read."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.boxes import as_numbers

_BY_SUFFIX = {
    ".tfrecord": "TFRecord",
    ".tfrecords": "TFRecord",
    ".record": "TFRecord",
    ".mat": "MATLAB",
    ".arff": "ARFF",
}
_BY_KEYS = {
    "the VGG Image Annotator's JSON": [{"_via_img_metadata"}, {"filename", "regions", "size"}],
    "Supervisely": [{"objects", "size", "tags"}],
    "Datumaro": [{"items", "categories"}],
    "FiftyOne": [{"classes", "labels"}, {"samples"}],
    "Create ML": [{"image", "annotations"}],
    "Labelbox": [{"data_row", "projects"}],
    "VoTT": [{"asset", "regions"}],
    "V7 Darwin": [{"item", "annotations"}],
}


def not_read(path: Path, name: str) -> ComparelearnError:
    return ComparelearnError(
        f"{path} is in the format of {name}, which comparelearn does not read. Export the labels "
        "as COCO's JSON, or as a table."
    )


def refuse_known_suffixes(files: Iterable[Path]) -> None:
    for file in files:
        if name := _BY_SUFFIX.get(file.suffix.lower()):
            raise not_read(file, name)


def refuse_known_json(path: Path, document: Any) -> None:
    """Judge by the keys of the document, or by those of its first record."""
    members = document.values() if isinstance(document, dict) else document
    first = next(iter(members), None) if isinstance(document, dict | list) else None
    for record in (each for each in (document, first) if isinstance(each, dict)):
        # A row of a table may have such keys too, but no list of records under them.
        if any(map(_is_nested, record.values())):
            for name, choices in _BY_KEYS.items():
                if any(keys <= record.keys() for keys in choices):
                    raise not_read(path, name)


def refuse_known_lines(lines: Iterable[tuple[Path, Sequence[str]]]) -> None:
    """Judge the cells of some text files that are named like images."""
    for file, cells in lines:
        if len(cells) in (15, 16) and as_numbers(cells[1:]) and not as_numbers(cells[:1]):
            raise not_read(file, "KITTI")
        if len(cells) == 10 and as_numbers(cells[:8]) and not as_numbers(cells[8:9]):
            raise not_read(file, "DOTA")


def _is_nested(value: Any) -> bool:
    is_list = isinstance(value, list) and all(isinstance(each, dict) for each in value[:1])
    return is_list or isinstance(value, dict)
