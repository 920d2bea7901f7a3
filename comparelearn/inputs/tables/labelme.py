"""Read LabelMe's JSON, one file for each image. `voc` reads the older XML."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.annotations import Annotation, Shape, image_names, objects_of
from comparelearn.inputs.tables.boxes import as_numbers, box_around, read_box

_NO_CLASSES = "__ignore__", "_background_"


def is_labelme(document: Any) -> bool:
    return isinstance(document, dict) and {"shapes", "imagePath"} <= document.keys()


def read_labelme(file: Path, document: dict[str, Any], below: Path) -> Annotation:
    """A flag that is set on the whole image is a class that it shows."""
    flags = document["flags"] if isinstance(document.get("flags"), dict) else {}
    shapes = [*_shapes(file, document), *((name, []) for name, on in flags.items() if on is True)]
    objects = objects_of(each for each in shapes if each[0].strip() not in _NO_CLASSES)
    return Annotation(image_names(file, below, str(document["imagePath"] or "").strip()), objects)


def _shapes(file: Path, document: dict[str, Any]) -> Iterator[Shape]:
    shapes, size = document["shapes"], (document.get("imageWidth"), document.get("imageHeight"))
    for shape in shapes if isinstance(shapes, list) else [None]:
        if not isinstance(shape, dict) or shape.get("label") in (None, ""):
            raise ComparelearnError(f"{file} has a shape without a label.")
        points = shape["points"] if isinstance(shape.get("points"), list) else []
        numbers = as_numbers(each for point in points if isinstance(point, list) for each in point)
        if shape.get("shape_type") == "circle" and len(numbers) == 4:  # Its centre, and its edge.
            radius = math.dist(numbers[:2], numbers[2:])
            box = read_box([*numbers[:2], radius, radius], "centre and radii", size)
        else:
            box = box_around(numbers, size)
        yield str(shape["label"]), box
