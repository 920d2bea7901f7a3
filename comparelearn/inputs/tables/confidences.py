"""Read a table whose rows say whether an image shows a class, as Open Images' do."""

from dataclasses import replace
from pathlib import Path

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.box_rows import CLASS_HEADINGS, extra_values
from comparelearn.inputs.tables.boxes import as_numbers, boxes_of
from comparelearn.inputs.tables.cells import CLASSES, Cell, Objects
from comparelearn.inputs.tables.class_names import OPEN_IMAGES_ID, open_images_names
from comparelearn.inputs.tables.column_kinds import ANSWERS, heading_key
from comparelearn.inputs.tables.table import Table
from comparelearn.logic import YES

_CONFIDENCE, _OPEN_IMAGES_CLASS = "confidence", "labelname"
_SURE = 0.5


def with_confidences(table: Table) -> Table:
    """Confidence 0 says that the image does not show the row's class.

    A class that an image has no row for is unknown, unless every row is a box.
    """
    headings = {heading_key(name): name for name in table.cells}
    column = next((headings[key] for key in CLASS_HEADINGS if key in headings), None)
    if column is None or _CONFIDENCE not in headings:
        return table
    answers = [*map(_answer, table.columns[headings[_CONFIDENCE]])]
    if heading_key(column) != _OPEN_IMAGES_CLASS and False not in answers:
        return table
    names, cells = _names(table, column), table.cells[column]
    is_complete = all(answers) and all(map(boxes_of, cells))
    rows_of: dict[str, list[int]] = {}
    for row, file in enumerate(table.files):
        rows_of.setdefault(file, []).append(row)

    def objects(rows: list[int]) -> Objects:
        shown, absent = ({names[r] for r in rows if answers[r] is side} for side in (True, False))
        sure = shown - absent  # Rows may contradict each other.
        boxes = [(names[r], box) for r in rows if names[r] in sure for box in boxes_of(cells[r])]
        return Objects(sure, boxes=boxes, absent=None if is_complete else absent - shown)

    images = table.take([rows[0] for rows in rows_of.values()], keep_splits=True)
    own: dict[str, list[Cell]] = {CLASSES: [*map(objects, rows_of.values())]}
    if heading_key(column) != _OPEN_IMAGES_CLASS:  # Its other columns may be labels too.
        used = column, CLASSES, headings[_CONFIDENCE]
        others = (name for name in table.cells if not (name in used or extra_values(table, name)))
        own |= {name: [*images.cells[name]] for name in others}
    return replace(images, cells=own)


def _answer(word: str) -> bool | None:
    """A model's low confidence is no answer."""
    if word in ANSWERS:
        return ANSWERS[word] == YES
    if not (numbers := as_numbers([word.removesuffix("%")])):
        return None
    confidence = numbers[0] / (100 if word.endswith("%") else 1)
    return False if confidence == 0 else True if confidence >= _SURE else None


def _names(table: Table, column: str) -> list[str]:
    words = table.columns[column]
    if not any(map(OPEN_IMAGES_ID.fullmatch, {*words})):
        return words
    names = open_images_names(Path(table.source))
    if unknown := {*words} - {""} - names.keys():
        raise ComparelearnError(
            f"{table.source} has the class {min(unknown)}, which the descriptions do not name."
        )
    return [names.get(word, "") for word in words]
