"""Read one labels file, of any format, into a `Table`."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.images.folders import find_images
from comparelearn.inputs.tables import coco, cvat, file_formats, labelme, voc, yolo
from comparelearn.inputs.tables.annotations import parse_xml, table_of_annotations
from comparelearn.inputs.tables.column_kinds import is_list_of_examples
from comparelearn.inputs.tables.file_finder import FileFinder
from comparelearn.inputs.tables.header import Sheet, read_sheet
from comparelearn.inputs.tables.image_lists import read_image_list
from comparelearn.inputs.tables.limits import MAX_BYTES, MAX_ROWS, refuse_past
from comparelearn.inputs.tables.options import TableOptions
from comparelearn.inputs.tables.other_formats import refuse_known_suffixes
from comparelearn.inputs.tables.split_names import split_in, split_of_folder
from comparelearn.inputs.tables.splits import Part, joined
from comparelearn.inputs.tables.table import Table, table_of
from comparelearn.utils.paths import absolute

ANNOTATION_FOLDERS = ("annotations", "annotation")

_LIST_SUFFIXES = ".txt", ".lst", ".list"


class LabelsReader:
    """Reads the labels files of one source. Those that share a folder list its images once."""

    def __init__(self, options: TableOptions) -> None:
        self._file_column = options.file_column
        self._images = None if options.images is None else Path(absolute(options.images))
        if self._images and not self._images.is_dir():
            raise ComparelearnError(f"There is no folder of images at {self._images}.")
        self._finders = functools.cache(FileFinder)

    def read(self, path: Path, split: str | None = None) -> Table:
        """Read a file. With `split`, that split's folder settles which of two images is meant."""
        refuse_past(path, path.stat().st_size, MAX_BYTES, "bytes")
        refuse_known_suffixes([path])
        suffix, finder = path.suffix.lower(), self.finder(path.parent, split)
        if suffix == ".xml":
            return self._read_one_xml(path)
        if suffix in yolo.SETTINGS_SUFFIXES:
            texts = sorted(path.parent.rglob("*.[tT][xX][tT]"))
            if parts := self.read_yolo(path.parent, texts, path):
                return joined(str(path), parts)
            raise ComparelearnError(
                f"{path.parent} has no images with YOLO's labels for {path.name}."
            )
        if suffix in _LIST_SUFFIXES and (table := self.read_list(path, split)):
            return table
        if suffix != ".json":
            candidates = file_formats.candidates(path)
        elif coco.is_coco(document := file_formats.read_json(path)):
            finder = self.finder_beside(path.parent, split or split_in(path.stem))
            return as_table(str(path), coco.read_coco(path, document), finder)
        elif labelme.is_labelme(document):
            annotation = labelme.read_labelme(path, document, path.parent)
            return table_of_annotations(str(path), [annotation], self.finder_beside(path.parent))
        else:
            candidates = file_formats.json_records(path, document)
        return as_table(str(path), read_sheet(path, candidates, finder, self._file_column), finder)

    def read_list(self, path: Path, split: str | None = None) -> Table | None:
        """Read lines of an image and its class, or return None if the file has others."""
        refuse_past(path, path.stat().st_size, MAX_BYTES, "bytes")
        sheet = read_image_list(path)
        return as_table(str(path), sheet, self.finder(path.parent, split)) if sheet else None

    def read_yolo(
        self, folder: Path, texts: Sequence[Path], settings: Path | None = None
    ) -> list[Part]:
        """Empty unless these text files in a folder are YOLO's."""
        images = self._images or yolo.images_for(folder)
        splits = yolo.read_yolo(folder, texts, images, settings) or {}
        finder = self.finder(images)
        return [(s, table_of_annotations(str(folder), own, finder)) for s, own in splits.items()]

    def read_cvat(self, path: Path, root: Element) -> list[Part]:
        parts: list[Part] = []
        for subset, own in cvat.read_cvat(path, root).items():
            finder = self.finder_beside(path.parent, split_in(subset))
            parts.append((split_of_folder(subset), table_of_annotations(str(path), own, finder)))
        return parts

    def _read_one_xml(self, path: Path) -> Table:
        if cvat.is_cvat(root := parse_xml(path)):
            return joined(str(path), self.read_cvat(path, root))
        if table := self.read_xml(str(path), [path]):
            return table
        raise ComparelearnError(
            f"{path} is not the XML of PASCAL VOC, LabelMe or CVAT, which has an <annotation> or "
            "<annotations>."
        )

    def read_xml(self, source: str, files: Sequence[Path]) -> Table | None:
        """Read VOC's files from one folder, or return None if these are other XML."""
        refuse_past(source, len(files), MAX_ROWS, "rows")
        folder = files[0].parent
        below = folder.parent if folder.parent.name.lower() in ANNOTATION_FOLDERS else folder
        return voc.read_voc(source, files, self.finder_beside(below), below)

    def finder(self, folder: Path, split: str | None = None) -> FileFinder:
        return self._finders(self._images or folder, split)

    def finder_beside(self, folder: Path, split: str | None = None) -> FileFinder:
        return self.finder(_images_beside(folder), split)


def as_table(source: str, sheet: Sheet, finder: FileFinder) -> Table:
    sought = sheet.files
    if is_list_of_examples(sheet.columns):  # The workspace may still know a file that is gone.
        sought = [cell for cell in sought if not os.path.isabs(cell)]
    return table_of(source, sheet.files, sheet.columns, finder.for_cells(sought))


def _images_beside(folder: Path) -> Path:
    """COCO and VOC keep annotations in a folder of their own, beside that of the images."""
    if folder.name.lower() in ANNOTATION_FOLDERS:  # Any images in it are masks.
        return folder.parent
    return folder if any(find_images(str(folder), lambda _: None)) else folder.parent
