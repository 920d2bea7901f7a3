"""Read a table that has a row for each box."""

from dataclasses import replace

from comparelearn.inputs.tables.boxes import Boxed, GivenBox, Layout, boxes_of, read_box
from comparelearn.inputs.tables.cells import Cell, Objects
from comparelearn.inputs.tables.column_kinds import heading_key
from comparelearn.inputs.tables.table import Table

CLASS_HEADINGS = ("class", "classname", "label", "labelname", "category", "name", "classid")
_LAYOUTS: dict[tuple[str, ...], Layout] = {
    ("xmin", "ymin", "xmax", "ymax"): "corners",
    ("x1", "y1", "x2", "y2"): "corners",
    ("xcenter", "ycenter", "width", "height"): "centre and size",
    ("xcenter", "ycenter", "w", "h"): "centre and size",
    ("xmin", "ymin", "width", "height"): "corner and size",
    ("bboxx", "bboxy", "bboxwidth", "bboxheight"): "corner and size",
    ("x", "y", "w", "h"): "corner and size",
    ("x", "y", "width", "height"): "corner and size",
}
_UNREAD = {"xmin", "ymin"}, {"xcenter", "ycenter"}, {"bbox"}, {"bboxx", "bboxy"}
"""These show that a row is a box, but not where it is."""
_VARIES = "it varies within an image (name it in {} to teach each image's largest box)"


def with_boxes(table: Table) -> Table:
    """Give each row's box to its other cells."""
    headings = {heading_key(name): name for name in table.cells}
    if not (keys := next((each for each in _LAYOUTS if headings.keys() >= {*each}), None)):
        return table
    columns = {headings[key]: table.cells[headings[key]] for key in keys}
    boxes = [read_box(row, _LAYOUTS[keys]) for row in zip(*columns.values(), strict=True)]
    cells = {
        name: [Boxed(c, own) if type(c) is str else c for c, own in zip(each, boxes, strict=True)]
        for name, each in table.cells.items()
        if name not in columns
    }
    return replace(table, cells={**table.cells, **cells})


def class_beside_boxes(table: Table) -> str | None:
    """The column of classes, if the table has a row for each box."""
    headings = {heading_key(name): name for name in table.cells}
    if not any(headings.keys() >= {*each} for each in (*_LAYOUTS, *_UNREAD)):
        return None
    return next((headings[key] for key in CLASS_HEADINGS if key in headings), None)


def one_row_for_each_image(table: Table, column: str) -> Table:
    """Gather an image's classes from its rows. Other columns that vary among them are taught only
    if they are named, and those without boxes are dropped."""
    rows_of: dict[str, list[int]] = {}
    for row, file in enumerate(table.files):
        rows_of.setdefault(file, []).append(row)
    words, classes = table.columns[column], table.cells[column]
    flags = table.columns.get("difficult", [""] * len(words))
    objects: list[Cell] = []
    for own in rows_of.values():
        shown = [row for row in own if flags[row] not in ("1", "true")]
        boxes = [(words[row], box) for row in shown for box in boxes_of(classes[row])]
        objects.append(Objects((words[r] for r in shown), (words[r] for r in own), boxes))
    others = [name for name in table.cells if name not in (column, "difficult")]
    varying = [name for name in others if extra_values(table, name)]
    dropped = [name for name in varying if not any(map(boxes_of, table.cells[name]))]
    cells = {
        name: [_of_largest([table.cells[name][row] for row in own]) for own in rows_of.values()]
        for name in others
        if name not in dropped
    }
    notes = [f"Skipped the columns that vary within an image: {', '.join(dropped)}."] * bool(
        dropped
    )
    return replace(
        table.take([own[0] for own in rows_of.values()], keep_splits=True),
        cells=cells | {column: objects},
        on_request={**table.on_request, **{name: _VARIES for name in varying if name in cells}},
        notes=[*table.notes, *notes],
    )


def extra_values(table: Table, column: str) -> int:
    """How many more values the images have in a column than one each."""
    return len({*zip(table.files, table.cells[column], strict=True)}) - len(set(table.files))


def _of_largest(cells: list[Cell]) -> Cell:
    """The value of the largest box that has one, with all the boxes of that value."""
    best = max(cells, key=lambda each: (each != "", sum(map(GivenBox.area, boxes_of(each)))))
    boxes = [box for each in cells if each == best for box in boxes_of(each)]
    return Boxed(str(best), boxes) if boxes else best
