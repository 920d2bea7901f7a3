"""Read PASCAL VOC's XML files, one for each image, as the classes that each image shows."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.boxes import GivenBox, read_box
from comparelearn.inputs.tables.cells import CLASSES, Objects
from comparelearn.inputs.tables.file_finder import FileFinder
from comparelearn.inputs.tables.limits import MAX_BYTES, refuse_past
from comparelearn.inputs.tables.table import Table
from comparelearn.utils.text_files import read_text

_LISTS = ("train", "val", "test")


class _Annotation(NamedTuple):
    names: list[str]
    """What the image may be called, the likeliest first."""
    objects: Objects


def read_voc(source: str, files: Sequence[Path], finder: FileFinder, below: Path) -> Table | None:
    """Read XML files, or return None if none is VOC's.

    The subfolders of `below` in which they lie may be those of their images too.
    """
    annotations = [*filter(None, (_read(file, below) for file in files))]
    if not annotations:
        return None
    names = [each.names[0] for each in annotations]
    for choice in (1, 2):
        fits = finder.fits(names)
        others = finder.fits(a.names[choice] for a in annotations if a.names[0] not in fits)
        names = [
            each.names[choice] if name not in fits and each.names[choice] in others else name
            for name, each in zip(names, annotations, strict=True)
        ]
    cells = {CLASSES: [each.objects for each in annotations]}
    return Table(source, names, cells, locate=finder.for_cells(names))


def listed_splits(folder: Path) -> dict[str, str]:
    """An XML file's stem -> its split, as ImageSets/Main/train.txt and its like have it."""
    lists = {name: folder / "ImageSets" / "Main" / f"{name}.txt" for name in _LISTS}
    if not lists["train"].is_file():
        lists["train"] = lists["train"].with_stem("trainval")
    present = {name: file for name, file in lists.items() if file.is_file()}
    return {stem: name for name, file in present.items() for stem in read_text(file).split()}


def _read(file: Path, below: Path) -> _Annotation | None:
    root = _parse(file)
    if root.tag != "annotation":
        return None
    shown, difficult, boxes = list[str](), list[str](), list[tuple[str, GivenBox]]()
    size = root.findtext("size/width"), root.findtext("size/height")
    for each in root.iterfind("object"):  # Not the parts inside an object, such as a hand.
        if not (name := each.findtext("name", "").strip()):
            raise ComparelearnError(f"{file} has an <object> without a <name>.")
        is_difficult = each.findtext("difficult", "").strip().lower() in ("1", "true")
        (difficult if is_difficult else shown).append(name)
        corners = [each.findtext(f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax")]
        boxes += [(name, box) for box in read_box(corners, "corners", size) if not is_difficult]
    # An image is named like its XML file. <filename> is often stale, as renaming leaves it.
    own = os.path.splitext(file.relative_to(below))[0]
    stated = root.findtext("filename", "").strip()
    names = [own + os.path.splitext(stated)[1], own, stated or own]
    return _Annotation(names, Objects(shown, difficult, boxes))


def _parse(file: Path) -> ElementTree.Element:
    refuse_past(file, file.stat().st_size, MAX_BYTES, "bytes")
    content: str | bytes
    try:
        content = read_text(file).lstrip()  # Editors change the encoding, not its declaration.
    except ComparelearnError:
        content = file.read_bytes()
    try:
        return ElementTree.fromstring(content)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise ComparelearnError(f"{file} is not well-formed XML: {error}.") from error
