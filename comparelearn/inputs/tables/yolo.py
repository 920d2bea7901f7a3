"""Read YOLO's labels: a text file for each image, with a line for each object."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.images.folders import find_images
from comparelearn.inputs.tables.annotations import Annotation, Shape, objects_of
from comparelearn.inputs.tables.boxes import as_numbers, box_around, read_box
from comparelearn.inputs.tables.class_names import listed_names, names_file_near
from comparelearn.inputs.tables.limits import MAX_BYTES, MAX_ROWS, refuse_past
from comparelearn.inputs.tables.other_formats import refuse_known_lines
from comparelearn.inputs.tables.split_names import split_above
from comparelearn.utils.text_files import read_text

SETTINGS_SUFFIXES = ".yaml", ".yml"

_WHOLE_IMAGE = 1, 1
_WRONG_SHAPE = ValueError, LookupError, TypeError, AttributeError, RecursionError
_FILES_JUDGED = 50
_MOST_SETTINGS_BYTES = 1_000_000


@dataclass(frozen=True)
class _Settings:
    source: Path
    names: dict[int, str]
    has_keypoints: bool = False
    splits: dict[str, str] = field(default_factory=dict)
    """An image's stem -> its split, where text files list those."""


def read_yolo(
    folder: Path, texts: Sequence[Path], images: Path, settings_file: Path | None = None
) -> dict[str | None, list[Annotation]] | None:
    """Split -> the annotations of its images. None unless the text files are YOLO's.

    Args:
        images: The folder of the images.
    """
    # Labels that were given apart from their images lie below their folder as those do.
    home = images if images in (*folder.parents, folder) else folder
    labels = {_place(each, home): each for each in texts}
    paths = map(Path, find_images(str(images), lambda _: None))
    found = {each: labels.get(_place(each, images)) for each in paths}
    files = [*filter(None, found.values())]
    if not _are_yolo(files[:: 1 + len(files) // _FILES_JUDGED]):
        return None
    refuse_past(folder, len(files), MAX_ROWS, "rows")
    settings = _settings_in(settings_file) if settings_file else _settings_near(folder, files[0])
    # Ultralytics takes an image without a file for background. An editor has not got to it yet.
    has_backgrounds = settings.source.suffix.lower() in SETTINGS_SUFFIXES
    labelled = {image.parent for image, file in found.items() if file and has_backgrounds}
    splits: dict[str | None, list[Annotation]] = {}
    for image, file in found.items():
        if file or image.parent in labelled:
            split = settings.splits.get(image.stem) or split_above(images, image)
            objects = objects_of(_shapes(file, settings) if file else ())
            splits.setdefault(split, []).append(Annotation([str(image)], objects))
    return splits


def images_for(folder: Path) -> Path:
    """The folder that has the images of a folder such as labels/train. Any other has its own."""
    above = (each for each in (folder, folder.parent) if each.name.lower() == "labels")
    return next((each.parent for each in above if (each.parent / "images").is_dir()), folder)


def _place(path: Path, below: Path) -> tuple[str, ...]:
    """What an image and its labels share: images/train/a.jpg has labels/train/a.txt."""
    *folders, name = os.path.splitext(path)[0][len(str(below)) :].lower().split(os.sep)
    return *(each for each in folders if each not in ("", "labels", "images", "jpegimages")), name


def _rows(file: Path) -> Iterator[tuple[int, list[str]]]:
    """The numbers and cells of the lines that are not empty. A spreadsheet may have saved them."""
    refuse_past(file, file.stat().st_size, MAX_BYTES, "bytes")
    for number, line in enumerate(read_text(file).replace('"', "").splitlines(), 1):
        cells = line.replace(";", " ").strip(" ,\0\x1a").split()
        if len(cells) == 1 or any(each.endswith(",") for each in cells):
            cells = line.replace(",", " ").split()
        if cells:
            yield number, cells


def _are_yolo(files: Sequence[Path]) -> bool:
    """Text files beside images may also hold captions."""
    lines = []
    for file in files:
        try:
            lines += [(file, cells) for _, cells in _rows(file)][:1]
        except ComparelearnError:
            continue
    refuse_known_lines(lines)
    return 2 * sum(len(as_numbers(cells)) >= 5 for _, cells in lines) > len(lines)


def _shapes(file: Path, settings: _Settings) -> Iterator[Shape]:
    for number, cells in _rows(file):
        if len(values := as_numbers(cells)) < 5 or not values[0].is_integer():
            raise ComparelearnError(
                f"Row {number} of {file} is not a class's number followed by a box or an outline."
            )
        if (name := settings.names.get(int(values[0]))) is None:
            raise ComparelearnError(
                f"Row {number} of {file} has the class {cells[0]}, which {settings.source} does "
                "not name. Classes count from 0."
            )
        if len(values) >= 7 and not settings.has_keypoints:  # Without a confidence at its end.
            yield name, box_around(values[1 : len(values) - 1 + len(values) % 2], _WHOLE_IMAGE)
        else:
            yield name, read_box(values[1:5], "centre and size", _WHOLE_IMAGE)


def _settings_near(folder: Path, labels: Path) -> _Settings:
    """Look from a file of labels upwards, to two folders above the one that was named."""
    places = [each for each in labels.parents if each.is_relative_to(folder.parent.parent)]
    for place in places:
        yamls = sorted(each for each in place.glob("*.y*ml") if _has_names(each))
        if len(found := [*map(_settings_in, yamls)]) > 1 and any(
            each.names != found[0].names for each in found
        ):
            raise ComparelearnError(f"Both {yamls[0]} and {yamls[1]} name classes. Name one.")
        if found:
            return found[0]
        if file := names_file_near(place):
            return _Settings(file, listed_names(file))
    raise ComparelearnError(
        f"{folder} has YOLO's labels, but no data.yaml or classes.txt that names their classes."
    )


def _has_names(file: Path) -> bool:
    is_small = file.is_file() and file.stat().st_size <= _MOST_SETTINGS_BYTES
    return is_small and re.search(rb"n\0?a\0?m\0?e\0?s[\0\"' ]*:", file.read_bytes()) is not None


def _settings_in(file: Path) -> _Settings:
    import yaml

    refuse_past(file, file.stat().st_size, _MOST_SETTINGS_BYTES, "bytes")
    try:
        # Every value stays text, so that a class may be called `no` or `010`.
        document: Any = yaml.load(read_text(file), yaml.BaseLoader)
        listed = document["names"]
        pairs = enumerate(listed) if isinstance(listed, list) else listed.items()
        names = {int(number): name.strip() for number, name in pairs}
    except (yaml.YAMLError, *_WRONG_SHAPE) as error:
        raise ComparelearnError(
            f"{file} is not YOLO's YAML with a list of `names`: {' '.join(str(error).split())}"
        ) from error
    lists = {split: document.get(split) for split in ("train", "val", "test")}
    splits = {
        Path(line.strip().replace("\\", "/")).stem: split
        for split, name in lists.items()
        if isinstance(name, str) and os.path.isfile(file.parent / name)
        for line in read_text(file.parent / name).splitlines()
    }
    return _Settings(file, names, "kpt_shape" in document, splits)
