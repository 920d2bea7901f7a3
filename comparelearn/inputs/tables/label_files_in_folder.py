"""Read the labels files in a folder, as `datasets`, Roboflow, COCO and VOC lay them out."""

import functools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.images.folders import subfolders
from comparelearn.inputs.tables import voc
from comparelearn.inputs.tables.class_names import DESCRIPTIONS
from comparelearn.inputs.tables.file_formats import read_json
from comparelearn.inputs.tables.labels_file import ANNOTATION_FOLDERS, LabelsReader
from comparelearn.inputs.tables.limits import MAX_ROWS, refuse_past
from comparelearn.inputs.tables.other_formats import refuse_known_json
from comparelearn.inputs.tables.split_names import split_above, split_in
from comparelearn.inputs.tables.splits import Part, joined
from comparelearn.inputs.tables.table import Table

_LEVELS = 3
"""How deep labels files are sought, as in data/train/metadata.csv."""
_BESIDE_IMAGES = re.compile(
    r"metadata\.(csv|jsonl|parquet)"  # The imagefolder layout of `datasets`.
    r"|_classes\.csv|_annotations\.(csv|coco\.json)"  # Roboflow.
)
_COCO = re.compile(r"instances(_.*)?\.json")
_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xlsm")
_SPLIT_LISTS = ("train", "validation", "valid", "val", "test")


def read_split_lists(folder: Path, reader: LabelsReader) -> Table | None:
    """Read a folder that has train.csv and test.csv, or return None."""
    files = {name: file for name in _SPLIT_LISTS if (file := folder / f"{name}.csv").is_file()}
    if not {"train", "test"} <= files.keys():
        return None
    parts = [(name, reader.read(file, split_in(name))) for name, file in files.items()]
    return joined(str(folder), parts, columns=parts[0][1].cells)


def has_annotation_folder(folder: Path) -> bool:
    return any(each.name.lower() in ANNOTATION_FOLDERS for each in subfolders(folder))


def read_layout(folder: Path, reader: LabelsReader) -> Table | None:
    """Read the files that a known layout has, or return None if the folder has none."""
    files = [*_files_within(folder, _LEVELS)]
    for read in (_beside_images, _coco, _voc):
        parts: list[Part] = []
        rows = 0
        for part in read(folder, files, reader):
            parts.append(part)
            refuse_past(folder, rows := rows + len(part[1].files), MAX_ROWS, "rows")
        if parts:
            return joined(str(folder), parts)
    return None


def read_lone_table(folder: Path, reader: LabelsReader) -> Table | None:
    """Read the folder's only table, or its only table for each split. None if it has no table."""
    places = [folder, *(f for f in subfolders(folder) if f.name.lower() in ANNOTATION_FOLDERS)]
    found = (file for place in places for file in _files_within(place, 1))
    files = [file for file in found if file.suffix.lower() in _TABLE_SUFFIXES]
    files = [file for file in files if not DESCRIPTIONS.fullmatch(file.name)]
    if len(files) <= 1:
        return reader.read(files[0]) if files else None
    splits = [(split, file) for file in files if (split := split_in(file.stem))]
    if "train" in dict(splits) and len(dict(splits)) == len(splits):
        return joined(str(folder), [(split, reader.read(file, split)) for split, file in splits])
    if files[0].suffix.lower() == ".json":  # There may be one for each image.
        refuse_known_json(files[0], read_json(files[0]))
    names = ", ".join(str(file.relative_to(folder)) for file in files[:5])
    raise ComparelearnError(f"{folder} has several tables: {names}. Name the one with the labels.")


def _files_within(folder: Path, levels: int) -> Iterator[Path]:
    """The visible files that may hold labels. ~$ starts the lock file of an open workbook."""
    names = sorted(name for name in os.listdir(folder) if not name.startswith((".", "~$")))
    yield from (folder / n for n in names if n.lower().endswith((*_TABLE_SUFFIXES, ".xml")))
    for each in subfolders(folder) if levels > 1 else []:
        yield from _files_within(each, levels - 1)


def _beside_images(folder: Path, files: list[Path], reader: LabelsReader) -> Iterator[Part]:
    beside: dict[Path, Path] = {}
    for file in sorted(files, key=lambda file: len(file.parts)):
        if _BESIDE_IMAGES.fullmatch(file.name) and beside.setdefault(file.parent, file) != file:
            raise ComparelearnError(
                f"{file.parent} has both {beside[file.parent].name} and {file.name}. "
                "Name the one to read, or remove the other."
            )
    for file in beside.values():
        table = reader.read(file, split_in(file.parent.name))
        yield from [(None, table)] if table.splits else _by_folder(folder, table)


def _coco(folder: Path, files: list[Path], reader: LabelsReader) -> Iterator[Part]:
    for file in files:
        if _COCO.fullmatch(file.name):
            yield split_in(file.stem) or split_above(folder, file), reader.read(file)


def _voc(folder: Path, files: list[Path], reader: LabelsReader) -> Iterator[Part]:
    files = [file for file in files if file.suffix.lower() == ".xml"]
    refuse_past(folder, len(files), MAX_ROWS, "rows")
    lists_beside = functools.cache(voc.listed_splits)
    groups: dict[tuple[str | None, Path], list[Path]] = {}
    for file in files:
        listed = lists_beside(file.parent.parent) if file.parent != folder else {}
        split = listed.get(file.stem, "other") if listed else split_above(folder, file)
        groups.setdefault((split, file.parent), []).append(file)
    for (split, _), own in groups.items():
        if table := reader.read_xml(str(folder), own):
            yield split, table


def _by_folder(folder: Path, table: Table) -> Iterable[Part]:
    """Divide a table by the split folders in which its images lie."""
    rows: dict[str | None, list[int]] = {}
    for row, path in enumerate(table.paths):
        rows.setdefault(split_above(folder, path), []).append(row)
    return [(split, table.take(own)) for split, own in rows.items()]
