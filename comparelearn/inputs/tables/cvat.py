"""Read "CVAT for images", one XML file for all the images of a task or a project."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.annotations import Annotation, Shape, objects_of
from comparelearn.inputs.tables.boxes import Layout, box_around, read_box
from comparelearn.inputs.tables.other_formats import not_read

FILE = "annotations.xml"

_BOXES: dict[str, tuple[tuple[str, ...], Layout]] = {
    "box": (("xtl", "ytl", "xbr", "ybr"), "corners"),
    "mask": (("left", "top", "width", "height"), "corner and size"),
    "ellipse": (("cx", "cy", "rx", "ry"), "centre and radii"),
}


def is_cvat(root: Element) -> bool:
    return root.tag == "annotations"


def read_cvat(file: Path, root: Element) -> dict[str, list[Annotation]]:
    """Subset -> the annotations of its images."""
    if root.find("track") is not None:
        raise not_read(file, "CVAT for video")
    subsets: dict[str, list[Annotation]] = {}
    for number, image in enumerate(root.iterfind("image"), 1):
        if not (name := image.get("name", "").strip()):
            raise ComparelearnError(f"In {file}, <image> number {number} has no name.")
        annotation = Annotation([name], objects_of(_shapes(file, image)))
        subsets.setdefault(image.get("subset", "").strip(), []).append(annotation)
    if not subsets:
        raise ComparelearnError(f"{file} lists no image.")
    return subsets


def _shapes(file: Path, image: Element) -> Iterator[Shape]:
    size = image.get("width"), image.get("height")
    for shape in image:
        if not (label := shape.get("label", "").strip()):
            raise ComparelearnError(f"{file} has a <{shape.tag}> without a label.")
        if shape.tag in _BOXES:
            keys, layout = _BOXES[shape.tag]
            yield label, read_box([*map(shape.get, keys)], layout, size)
        else:
            yield label, box_around(re.findall(r"[^\s,;]+", shape.get("points", "")), size)
