"""What the formats for object detection share: one image's annotation, and a table of many."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.boxes import GivenBox
from comparelearn.inputs.tables.cells import CLASSES, Objects
from comparelearn.inputs.tables.file_finder import FileFinder
from comparelearn.inputs.tables.limits import MAX_BYTES, MAX_ROWS, refuse_past
from comparelearn.inputs.tables.table import Table
from comparelearn.utils.text_files import read_text

Shape = tuple[str, list[GivenBox]]
"""An object's class, and its box if it has one."""


class Annotation(NamedTuple):
    names: Sequence[str]
    """What the image may be called, the likeliest first."""
    objects: Objects


def objects_of(shapes: Iterable[Shape], unsure: Iterable[str] = ()) -> Objects:
    listed = list(shapes)
    boxes = [(name, box) for name, own in listed for box in own]
    return Objects((name for name, _ in listed), unsure, boxes)


def image_names(file: Path, below: Path, stated: str) -> list[str]:
    """An image is named like its annotation's file. The name inside is often stale."""
    own = os.path.splitext(file.relative_to(below))[0]
    return [own + os.path.splitext(stated)[1], own, stated or own]


def table_of_annotations(
    source: str, annotations: Sequence[Annotation], finder: FileFinder
) -> Table:
    """Each image gets the first of its names that fits a file."""
    refuse_past(source, len(annotations), MAX_ROWS, "rows")
    names = [each.names[0] for each in annotations]
    for choice in range(1, min((len(each.names) for each in annotations), default=0)):
        fits = finder.fits(names)
        unfound = (a for a, name in zip(annotations, names, strict=True) if name not in fits)
        others = finder.fits(each.names[choice] for each in unfound)
        names = [
            each.names[choice] if name not in fits and each.names[choice] in others else name
            for name, each in zip(names, annotations, strict=True)
        ]
    cells = {CLASSES: [each.objects for each in annotations]}
    return Table(source, names, cells, locate=finder.for_cells(names))


def parse_xml(file: Path) -> ElementTree.Element:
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
