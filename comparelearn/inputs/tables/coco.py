"""Read COCO's JSON as the classes that each image shows, with their boxes."""

from pathlib import Path
from typing import Any

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.annotations import Shape, objects_of
from comparelearn.inputs.tables.boxes import read_box
from comparelearn.inputs.tables.cells import CLASSES, Cell
from comparelearn.inputs.tables.header import Sheet
from comparelearn.inputs.tables.limits import MAX_ROWS, refuse_past


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and "images" in document


def read_coco(path: Path, document: dict[str, Any]) -> Sheet:
    """Read the objects of a file for detection, keypoints or panoptic segmentation."""
    images, categories = (_records(path, document, key) for key in ("images", "categories"))
    refuse_past(path, len(images), MAX_ROWS, "rows")
    if not images:
        raise ComparelearnError(f"{path} lists no image.")
    files = _by_id(path, images, "file_name", "image")
    names = _by_id(path, categories, "name", "category")
    sizes = {_id(each["id"]): (each.get("width"), each.get("height")) for each in images}
    shown: dict[str, list[Shape]] = {image: [] for image in files}
    for annotation in _records(path, document, "annotations"):
        objects, size = (_look_up(path, each, annotation, "image_id") for each in (shown, sizes))
        is_panoptic = "segments_info" in annotation
        for each in _records(path, annotation, "segments_info") if is_panoptic else [annotation]:
            box = read_box(each.get("bbox"), "corner and size", size)
            objects.append((_look_up(path, names, each, "category_id"), box))
    cells: list[Cell] = [*map(objects_of, shown.values())]
    return Sheet([*files.values()], {CLASSES: cells})


def _records(path: Path, parent: dict[str, Any], key: str) -> list[dict[str, Any]]:
    records = parent.get(key)
    if not isinstance(records, list) or not all(isinstance(each, dict) for each in records):
        raise ComparelearnError(
            f"{path} has no list of {key!r}. COCO's files of objects have one, as "
            "instances_val2017.json does."
        )
    return records


def _by_id(path: Path, records: list[dict[str, Any]], key: str, kind: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for number, record in enumerate(records, 1):
        if "id" not in record or record.get(key) in (None, ""):
            raise ComparelearnError(f"In {path}, {kind} number {number} lacks its 'id' or {key!r}.")
        value = str(record[key]).strip()
        if found.setdefault(_id(record["id"]), value) != value:
            raise ComparelearnError(f"In {path}, more than one {kind} has the id {record['id']!r}.")
    return found


def _look_up(path: Path, known: dict[str, Any], annotation: dict[str, Any], key: str) -> Any:
    if (wanted := _id(annotation.get(key))) not in known:
        raise ComparelearnError(
            f"In {path}, an annotation has the {key} {annotation.get(key)!r}, which is not listed."
        )
    return known[wanted]


def _id(value: object) -> str:
    """Scripts write one id as 7, 7.0 and "7"."""
    return str(value).strip().removesuffix(".0")
