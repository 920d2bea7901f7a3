"""Turn each column that lists tags or objects into a yes/no column for each tag."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables import label_studio
from comparelearn.inputs.tables.box_rows import (
    class_beside_boxes,
    extra_values,
    one_row_for_each_image,
    with_boxes,
)
from comparelearn.inputs.tables.cells import Cell, Objects, as_words
from comparelearn.inputs.tables.column_kinds import holds_remarks, is_list_of_examples
from comparelearn.inputs.tables.confidences import with_confidences
from comparelearn.inputs.tables.label_studio import ANNOTATED
from comparelearn.inputs.tables.limits import MAX_CELLS, MAX_VALUES, refuse_past
from comparelearn.inputs.tables.table import Table
from comparelearn.inputs.tables.tags import lists_tags, looks_like_identifiers, split_tags
from comparelearn.utils.arguments import argument

_TAGS_SHOWN = 5


def with_tag_columns(table: Table, asked: Sequence[str] | None) -> Table:
    """Expand the columns that were asked for, or else those that surely list tags."""
    if is_list_of_examples(table.cells):
        return table
    named = table.require(asked or [])
    table = with_confidences(with_boxes(table))
    named = [name for name in named if name in table.cells]
    if len(set(table.files)) < len(table.files):
        column = class_beside_boxes(table) if asked is None else _one_tag_a_row(table, named)
        if column is not None:
            table = one_row_for_each_image(table, column)
        elif asked is None:
            table = replace(table, notes=[*table.notes, *_hints_of_rows_of_tags(table)])
    annotated = _annotated_rows(table)
    table = replace(table, cells={n: c for n, c in table.cells.items() if n != ANNOTATED})
    for name, cells in table.cells.items():
        rows = _objects_in(name, cells, name in named if asked is not None else None)
        if rows and annotated:
            rows = [
                Objects(()) if r is None and a else r for r, a in zip(rows, annotated, strict=True)
            ]
        try:
            table = table if rows is None else _expanded(table, name, rows)
        except ComparelearnError:
            if name not in table.on_request or name in named:  # The subfolders work without it.
                raise
    return replace(table, tags_are_settled=asked is not None)


def _annotated_rows(table: Table) -> list[bool]:
    """Which rows are Label Studio's annotations. One without a result says that there is none."""
    cells = table.cells.get(ANNOTATED) or table.cells.get("annotation_id", [])
    return [*map(bool, cells)]


def _objects_in(
    heading: str, cells: Sequence[Cell], has_tags: bool | None
) -> list[Objects | None] | None:
    """What each row shows, or None for a column without tags. `has_tags` is the user's word."""
    if any(isinstance(cell, Objects) for cell in cells):
        return [cell if isinstance(cell, Objects) else None for cell in cells]
    is_detected = has_tags is None and not holds_remarks(heading) and lists_tags(heading, cells)
    if not (has_tags or is_detected):
        return None
    tags_of = {
        cell: Objects(tags, boxes=label_studio.boxes_in(str(cell)))
        for cell, tags in split_tags(cells).items()
    }
    rows = [*map(tags_of.get, cells)]
    counts = _counts(rows)
    return rows if has_tags or (counts and not looks_like_identifiers(counts)) else None


def _one_tag_a_row(table: Table, named: list[str]) -> str | None:
    """The column of tags, in a table that repeats an image to give it several."""
    for name in named:
        tags = split_tags(table.cells[name], at_spaces=False).values()
        is_one_each = all(len(own) <= 1 for own in tags)
        if extra_values(table, name) and is_one_each and not lists_tags("tags", table.cells[name]):
            return name
    return None


def _hints_of_rows_of_tags(table: Table) -> list[str]:
    """Point out a table's only column if it gives many images several values."""
    if len(table.cells) != 1:
        return []
    (name,) = table.cells
    hint = f"If an image's several rows give it several tags, add {argument('tags', name)}."
    return [hint] if 10 * extra_values(table, name) >= len(set(table.files)) else []


def _counts(rows: Sequence[Objects | None]) -> Counter[str]:
    return Counter(tag for objects in rows if objects is not None for tag in objects.shown)


def _expanded(table: Table, column: str, rows: Sequence[Objects | None]) -> Table:
    """Replace a column by one for each of its tags. None is a row without labels."""
    written, spellings = sorted(_counts(rows)), dict[str, list[str]]()
    for each, word in zip(written, as_words(written), strict=True):  # `dog.` among `dog`.
        spellings.setdefault(word or each, []).append(each)
    tags = sorted(spellings)
    refuse_past(f"The column {column!r} of {table.source}", len(tags), MAX_VALUES, "tags")
    refuse_past(table.source, len(rows) * (len(table.cells) - 1 + len(tags)), MAX_CELLS, "cells")
    cells = {name: own for name, own in table.cells.items() if name != column}
    earlier = {tag for own in table.tags.values() for tag in own}
    for tag in tags:  # Sorted, "yes" beats "no", and "no" beats "".
        answers = [
            "" if objects is None else max(map(objects.answer, spellings[tag])) for objects in rows
        ]
        if tag in earlier:  # Two columns share it.
            answers = [*map(max, answers, as_words(cells[tag]))]
        elif tag in cells:
            raise ComparelearnError(
                f"In {table.source}, {tag!r} is both a column and a tag in {column!r}. Rename the "
                f"column, or say that no column has tags, with {argument('tags', '')}."
            )
        cells[tag] = answers
    shown = ", ".join(tags[:_TAGS_SHOWN]) + (", ..." if len(tags) > _TAGS_SHOWN else "")
    note = f"Read the column {column!r} as tags, of which an image may have several: {shown}."
    reason = table.on_request.get(column, "")
    is_news = tags and not any(isinstance(cell, Objects) for cell in table.cells[column])
    return replace(
        table,
        cells=cells,
        tags={**table.tags, column: tags},
        on_request={**table.on_request, **dict.fromkeys(tags if reason else (), reason)},
        notes=[*table.notes, *([note] if is_news else [])],
    )
