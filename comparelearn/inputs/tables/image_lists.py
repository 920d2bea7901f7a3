"""Read a list without a header, in which each line has an image's path, a space and its class."""

import re
from pathlib import Path

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.images.suffixes import IMAGE_SUFFIXES
from comparelearn.inputs.tables.cells import CLASSES, Cell, as_words
from comparelearn.inputs.tables.class_names import listed_names, names_file_near
from comparelearn.inputs.tables.header import Sheet
from comparelearn.inputs.tables.limits import MAX_ROWS, refuse_past
from comparelearn.logic import normalise
from comparelearn.utils.text_files import read_text

_SUFFIXES = "|".join(map(re.escape, IMAGE_SUFFIXES))
_LINE = re.compile(rf"(?i)([^,;|\t]{{1,4096}}?(?:{_SUFFIXES}))[ \t]+([^,;|\t]+)")


def read_image_list(path: Path) -> Sheet | None:
    """None unless the first line has that form. The folder names the attribute."""
    with path.open("rb") as file:  # Other text may be in any encoding.
        if not re.search(_SUFFIXES.encode(), file.read(8192).replace(b"\0", b"").lower()):
            return None
    lines = (line.replace('"', "").strip(" \t\0\x1a") for line in read_text(path).splitlines())
    filled = [(number, line) for number, line in enumerate(lines, 1) if line]
    if not (filled and _LINE.fullmatch(filled[0][1])):
        return None
    refuse_past(path, len(filled), MAX_ROWS, "rows")
    files, labels = [], []
    for number, line in filled:
        if not (found := _LINE.fullmatch(line)) or re.fullmatch(r"[-\d.]+( +[-\d.]+)+", found[2]):
            raise ComparelearnError(f"Row {number} of {path} is not an image and its one class.")
        files.append(found[1])
        labels.append(found[2])
    return Sheet(
        files, {normalise(path.parent.name) or CLASSES: _named(path, files, as_words(labels))}
    )


def _named(path: Path, files: list[str], labels: list[str]) -> list[Cell]:
    """Numbers get their names from a list of classes, or from folders that they go with."""
    if not all(each.isascii() and each.isdecimal() and len(each) < 10 for each in labels):
        return [*labels]
    if file := names_file_near(path.parent):
        names = listed_names(file)
        if unknown := {*map(int, labels)} - names.keys():
            raise ComparelearnError(f"{path} has the class {min(unknown)}, which {file} lacks.")
        return [names[int(each)] for each in labels]
    folders = [Path(each.replace("\\", "/")).parent.name for each in files]
    pairs = {*zip(folders, labels, strict=True)}
    go_together = len(pairs) == len({*folders}) == len({*labels}) > 1 and all(folders)
    return [*(folders if go_together else labels)]
