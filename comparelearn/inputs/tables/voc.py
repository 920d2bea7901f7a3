"""Read the XML of PASCAL VOC or of LabelMe, one file for each image, as the classes it shows."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.annotations import (
    Annotation,
    Shape,
    image_names,
    objects_of,
    parse_xml,
    table_of_annotations,
)
from comparelearn.inputs.tables.boxes import box_around, read_box
from comparelearn.inputs.tables.file_finder import FileFinder
from comparelearn.inputs.tables.table import Table
from comparelearn.utils.text_files import read_text

_SIDES = ("width", "ncols"), ("height", "nrows")
_LISTS = ("train", "val", "test")


def read_voc(source: str, files: Sequence[Path], finder: FileFinder, below: Path) -> Table | None:
    """Read XML files, or return None if none is VOC's.

    The subfolders of `below` in which they lie may be those of their images too.
    """
    annotations = [*filter(None, (_read(file, below) for file in files))]
    return table_of_annotations(source, annotations, finder) if annotations else None


def listed_splits(folder: Path) -> dict[str, str]:
    """An XML file's stem -> its split, as ImageSets/Main/train.txt and its like have it."""
    lists = {name: folder / "ImageSets" / "Main" / f"{name}.txt" for name in _LISTS}
    if not lists["train"].is_file():
        lists["train"] = lists["train"].with_stem("trainval")
    present = {name: file for name, file in lists.items() if file.is_file()}
    return {stem: name for name, file in present.items() for stem in read_text(file).split()}


def _read(file: Path, below: Path) -> Annotation | None:
    root = parse_xml(file)
    if root.tag != "annotation":
        return None
    shapes, difficult = list[Shape](), list[str]()
    size = [root.findtext(f"size/{a}") or root.findtext(f"imagesize/{b}") for a, b in _SIDES]
    # Not the parts inside an object, such as a hand.
    for each in (own for own in root.iterfind("object") if not _is_set(own, "deleted")):
        if not (name := each.findtext("name", "").strip()):
            raise ComparelearnError(f"{file} has an <object> without a <name>.")
        corners = [each.findtext(f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax")]
        outline = [point.findtext(axis) for point in each.iterfind("polygon/pt") for axis in "xy"]
        if _is_set(each, "difficult"):
            difficult.append(name)
        else:
            shapes.append((name, box_around(outline, size) or read_box(corners, "corners", size)))
    names = image_names(file, below, root.findtext("filename", "").strip())
    return Annotation(names, objects_of(shapes, difficult))


def _is_set(element: ElementTree.Element, flag: str) -> bool:
    return element.findtext(flag, "").strip().lower() in ("1", "true")
