"""List the examples, write them as a labels file, and read such a file back.

The file has a row for each label, and not a column for each attribute. Only that form can hold
unlikes of one value and any name, and be read without guessing what a column means.
"""

import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from comparelearn.engine.concepts.learner_choice import LearnerChoice
from comparelearn.engine.concepts.listing import chosen_concepts
from comparelearn.engine.index.embed_files import known_row
from comparelearn.engine.index.file_features import identify, shows_picture
from comparelearn.engine.results.spreadsheets import (
    as_text,
    cell_path,
    csv_record,
    from_text,
    path_cell,
)
from comparelearn.engine.results.teaching import ExampleInfo
from comparelearn.engine.teach.edit_examples import attributes_to_edit
from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.limits import MAX_ROWS
from comparelearn.logic import Concept, normalise
from comparelearn.store import Example, Snapshot
from comparelearn.utils import boxes
from comparelearn.utils.boxes import Box
from comparelearn.utils.printable import list_problems

if TYPE_CHECKING:
    from comparelearn.inputs.tables.table import Table

_LOG = logging.getLogger(__name__)
_COLUMNS = "attribute", "concept", "holds"
_LEARNER, _OPTIONS, _BOXES = "learner", "options", "boxes"
_HOLDS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}


class LabelledFile(NamedTuple):
    path: str
    concept: Concept
    holds: bool
    boxes: tuple[Box, ...] = ()


def list_examples(snapshot: Snapshot, names: Sequence[str]) -> list[ExampleInfo]:
    name_of = snapshot.labelled_concepts().name
    examples = _chosen_examples(snapshot, names)
    return [ExampleInfo(Path(e.path), name_of(e.concept), e.holds, e.boxes) for e in examples]


def example_records(snapshot: Snapshot, names: Sequence[str]) -> Iterator[str]:
    """The header and a CSV record for each example, without line endings."""
    examples = _chosen_examples(snapshot, names)
    used = attributes_to_edit(snapshot, {each.concept.attribute for each in examples})
    attributes = {each.name: each for each in used}
    _warn_of_what_will_not_come_back(snapshot, examples)
    has_boxes = any(each.boxes for each in examples)
    has_options = any(attributes[each.concept.attribute].options for each in examples)
    yield csv_record(
        ["file", *_COLUMNS, _LEARNER, *[_OPTIONS] * has_options, *[_BOXES] * has_boxes]
    )
    for concept, _, holds, path, own in examples:
        attribute = attributes[concept.attribute]
        cells = concept.attribute, concept.word, "yes" if holds else "no", attribute.learner
        more = [attribute.options] * has_options + [boxes.to_text(own)] * has_boxes
        yield csv_record([path_cell(path), *map(as_text, cells), *more])


def is_examples_file(table: "Table") -> bool:
    """The column `attribute` may have been deleted, and one of remarks added."""
    return {"concept", "holds"} <= table.cells.keys()


def read_examples(
    table: "Table", attributes: Sequence[str] | None
) -> tuple[list[LabelledFile], dict[str, LearnerChoice]]:
    """The labels of these attributes, or of all, and attribute -> the learner that it names."""
    paths = table.locate([*map(cell_path, table.files)])
    names = *_COLUMNS, _LEARNER, _OPTIONS, _BOXES
    columns = [table.cells.get(name, [""] * len(paths)) for name in names]
    wanted = None if attributes is None else [*map(normalise, attributes)]
    labels, learners = [], dict[str, tuple[str, str]]()
    for path, *cells, options, parts in zip(paths, *columns, strict=True):
        attribute, word, holds, learner = map(_name, cells)
        if not word or holds not in _HOLDS:
            raise ComparelearnError(
                f"The row of {path} in {table.source} needs a concept, and yes or no under holds."
            )
        concept = Concept(attribute or word, word)
        if wanted is None or concept.attribute in wanted:
            own = boxes.from_text(str(parts)) if _HOLDS[holds] else ()
            labels.append(LabelledFile(path, concept, _HOLDS[holds], own))
            learners |= {concept.attribute: (learner, str(options).strip())} if learner else {}
    if absent := set(wanted or ()).difference(each.concept.attribute for each in labels):
        raise ComparelearnError(f"{table.source} has no example of the attribute {min(absent)!r}.")
    return labels, {name: LearnerChoice.parsed(*each) for name, each in learners.items()}


def as_columns(table: "Table") -> "Table":
    """The same labels with a column for each attribute, which cannot hold a value's unlikes."""
    from comparelearn.inputs.tables.table import Table

    labels, _ = read_examples(table, None)
    paths = [*dict.fromkeys(each.path for each in labels)]
    columns: dict[str, dict[str, str]] = {}
    for path, concept, holds, _ in labels:
        cells = columns.setdefault(concept.attribute, {})
        if holds or concept.word == concept.attribute:
            cells[path] = concept.word if holds else "no"
    cells_of = {name: [own.get(path, "") for path in paths] for name, own in columns.items()}
    return Table(table.source, paths, cells_of)


def _name(cell: object) -> str:
    return normalise(from_text(str(cell).strip("\0\u200b\ufeff")))


def present_paths(snapshot: Snapshot, examples: Sequence[Example]) -> list[str]:
    """Each example's file: the one it was taught from, unless the index has seen it move."""
    indexed = snapshot.images.paths_with([*{each.row for each in examples}])
    listings = snapshot.images.listings_at([*{each.path for each in examples}])

    def present(example: Example) -> str:
        others = indexed.get(example.row, [])
        if not others or example.path in others:
            return example.path
        is_there = example.path not in listings and os.path.exists(example.path)
        return example.path if is_there else others[0]

    return [*map(present, examples)]


def _chosen_examples(snapshot: Snapshot, names: Sequence[str]) -> list[Example]:
    """With their present paths: by concept, the likes first, and by path. It reads no data file."""
    taught = snapshot.labelled_concepts()
    chosen = chosen_concepts(taught, names)
    stored = (
        each for name in chosen.attributes for each in snapshot.examples.of(name, waiting=True)
    )
    examples = [each for each in stored if each.concept in chosen]
    paths = present_paths(snapshot, examples)
    files = (each._replace(path=path) for path, each in zip(paths, examples, strict=True))
    return sorted(files, key=lambda each: (taught.column(each.concept), not each.holds, each.path))


def _warn_of_what_will_not_come_back(snapshot: Snapshot, examples: Sequence[Example]) -> None:
    if len(examples) > MAX_ROWS:
        _LOG.warning(
            "A labels file may have %s rows, and this one has %s. To teach from it, export a few "
            "attributes at a time.",
            f"{MAX_ROWS:,}",
            f"{len(examples):,}",
        )
    files = dict.fromkeys((each.path, each.row) for each in examples)
    if problems := {path: why for path, row in files if (why := _why_not_at(snapshot, path, row))}:
        heading = "To teach from this file, first restore these images, or delete their rows:"
        _LOG.warning("%s", list_problems(heading, problems))


def _why_not_at(snapshot: Snapshot, path: str, row: int) -> str | None:
    """Why a path no longer leads to a stored image. An imported embedding needs no file."""
    if not os.path.exists(path):
        return None if path in snapshot.images.paths_of(row) else "the file is gone"
    if known_row(snapshot, path) == row:
        return None
    picture = snapshot.images.pictures_of([row]).get(row)
    return None if shows_picture(identify(path), picture) else "the file has changed"
