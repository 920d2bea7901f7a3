"""Read the folders that YOLO, CVAT and LabelMe write, and those with a list for each split."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from comparelearn.inputs.images.suffixes import IMAGE_SUFFIXES
from comparelearn.inputs.images.walk import Rules
from comparelearn.inputs.tables import cvat, labelme
from comparelearn.inputs.tables.annotations import Annotation, parse_xml, table_of_annotations
from comparelearn.inputs.tables.file_formats import read_json
from comparelearn.inputs.tables.labels_file import LabelsReader
from comparelearn.inputs.tables.limits import MAX_BYTES, MAX_ROWS, refuse_past
from comparelearn.inputs.tables.other_formats import refuse_known_suffixes
from comparelearn.inputs.tables.split_names import split_above, split_in
from comparelearn.inputs.tables.splits import Part, joined
from comparelearn.inputs.tables.table import Table

_FILES_JUDGED = 5


class Export:
    """A folder, with the files at any depth that are no images."""

    def __init__(self, folder: Path, reader: LabelsReader) -> None:
        self._folder, self._reader = folder, reader
        self.files: dict[str, list[Path]] = defaultdict(list)
        """Suffix -> the files that have it."""
        rules = Rules()
        for parent, folders, names in os.walk(folder):
            folders[:] = sorted(n for n in folders if rules.for_folder(f"{parent}/{n}") is None)
            for name in sorted(names):
                if not (name.startswith(".") or name.lower().endswith(IMAGE_SUFFIXES)):
                    self.files[os.path.splitext(name)[1].lower()].append(Path(parent, name))

    def read(self) -> Table | None:
        """None if it is none of these exports."""
        for read in (self._yolo, self._cvat, self._labelme, self._lists_of_splits):
            if parts := [*read()]:
                return joined(str(self._folder), parts)
        return None

    def _yolo(self) -> Iterator[Part]:
        if texts := self.files[".txt"]:
            yield from self._reader.read_yolo(self._folder, texts)

    def _cvat(self) -> Iterator[Part]:
        for file in (each for each in self.files[".xml"] if each.name.lower() == cvat.FILE):
            if cvat.is_cvat(root := parse_xml(file)):
                for split, table in self._reader.read_cvat(file, root):
                    yield split or split_above(self._folder, file), table

    def _labelme(self) -> Iterator[Part]:
        files = self.files[".json"]
        if not any(map(_is_labelme, files[:: 1 + len(files) // _FILES_JUDGED])):
            return
        refuse_past(self._folder, len(files), MAX_ROWS, "rows")
        groups: dict[tuple[str | None, Path], list[Annotation]] = defaultdict(list)
        for file in files:
            refuse_past(file, file.stat().st_size, MAX_BYTES, "bytes")
            if labelme.is_labelme(document := read_json(file)):
                annotation = labelme.read_labelme(file, document, file.parent)
                groups[split_above(self._folder, file), file.parent].append(annotation)
        for (split, folder), own in groups.items():
            finder = self._reader.finder_beside(folder, split and split_in(split))
            yield split, table_of_annotations(str(self._folder), own, finder)

    def _lists_of_splits(self) -> Iterator[Part]:
        """Such as train_list.txt and val_list.txt, beside a subfolder for each class."""
        lists = {split: file for file in self._top_texts() if (split := split_in(file.stem))}
        if "train" in lists and len(lists) > 1:
            tables = {split: self._reader.read_list(file, split) for split, file in lists.items()}
            if tables["train"]:
                yield from ((split, table) for split, table in tables.items() if table)

    def _top_texts(self) -> list[Path]:
        return [each for each in self.files[".txt"] if each.parent == self._folder]

    def lone_list(self) -> Table | None:
        """The only list of images and their classes, for a folder that has no other labels."""
        tables = [table for file in self._top_texts() if (table := self._reader.read_list(file))]
        refuse_known_suffixes(own[0] for own in self.files.values() if own and not tables)
        return tables[0] if len(tables) == 1 else None


def _is_labelme(file: Path) -> bool:
    """Its keys come before any image that it holds."""
    with contextlib.suppress(OSError), file.open("rb") as stream:
        start = stream.read(4096).replace(b"\0", b"")
        return b'"shapes"' in start or b'"imagePath"' in start or b'"imageData"' in start
    return False
