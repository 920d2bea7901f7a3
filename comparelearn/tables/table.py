"""Labelled images by path, from a labels file or from a folder with a subfolder for each value."""

import functools
import statistics
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np

from comparelearn.arguments import argument
from comparelearn.arrays import Ints
from comparelearn.data.labels import Labels
from comparelearn.errors import ComparelearnError
from comparelearn.images.folders import images_under
from comparelearn.logic import NO, UNKNOWN, YES, Concept, Vocabulary, normalise
from comparelearn.logic.vocabulary import MAX_CONCEPTS
from comparelearn.tables.cells import Cell, FolderName, as_words
from comparelearn.tables.file_column import Locator
from comparelearn.tables.header import read_sheet

MAX_VALUES = 1000
"""The most values that one attribute can have."""

Locate: TypeAlias = Callable[[Sequence[str]], list[str]]

_ANSWERS = {
    **dict.fromkeys(["yes", "y", "true", "t", "1"], YES),
    **dict.fromkeys(["no", "n", "false", "f", "0"], NO),
}


@dataclass(frozen=True)
class Table:
    """One row for each image, and one column for each attribute."""

    source: str
    """What messages call the table: its path, or a phrase such as "The DataFrame"."""
    files: list[str]
    cells: Mapping[str, Sequence[Cell]]
    """Attribute -> each image's raw cell. Read numbers from these, and labels from `columns`."""
    splits: Mapping[str, Ints] = field(default_factory=dict)
    """Name -> rows, if the source defines splits."""
    groups: list[str] | None = None
    """Each image's group, such as a photo session. Random splits keep a group together."""
    circumstances: Sequence[Sequence[str]] = ()
    """Columns that are not taught, but in which the two images of a pair should agree."""
    usual_splits: tuple[str, str] | tuple[None, None] = (None, None)
    """What `teach` and `evaluate` take when no split is named. None means every row."""
    locate: Locate = list
    """Turns `files` into paths. They may be cells of a labels file, or row numbers in shards."""
    on_request: Sequence[str] = ()
    """Columns that are taught only if they are named."""

    @functools.cached_property
    def columns(self) -> dict[str, list[str]]:
        """Attribute -> each image's normalised word, or "" where it is unknown."""
        return {name: as_words(cells) for name, cells in self.cells.items()}

    @functools.cached_property
    def paths(self) -> list[str]:
        """Each image's path. The lookup is slow, so it waits until the limits are checked."""
        return self.locate(self.files)

    def split(self, name: str | None) -> "Table":
        """The rows of one split, or with None all rows."""
        if name is None:
            return self
        if normalise(name) not in self.splits:
            known = f"It has: {', '.join(self.splits)}." if self.splits else "It has none."
            raise ComparelearnError(f"{self.source} has no split named {name!r}. {known}")
        return self.take(self.splits[normalise(name)].tolist())

    def take(self, rows: Sequence[int]) -> "Table":
        """A table of these rows, with no splits."""
        return Table(
            self.source,
            [self.files[row] for row in rows],
            {key: [cells[row] for row in rows] for key, cells in self.cells.items()},
            groups=self.groups and [self.groups[row] for row in rows],
            locate=self.locate,
            on_request=self.on_request,
        )

    def require(self, attributes: Sequence[str]) -> list[str]:
        """Normalise the attributes' names, and refuse one that has no column."""
        names = list(dict.fromkeys(map(normalise, attributes)))
        if absent := [name for name in names if name not in self.columns]:
            raise ComparelearnError(
                f"{self.source} has no attribute column {absent[0]!r}. "
                f"It has: {', '.join(self.columns)}."
            )
        return names

    def vocabulary(
        self, attributes: Sequence[str] | None = None, taught: Vocabulary | None = None
    ) -> tuple[Vocabulary, list[str]]:
        """The concepts that the columns teach, and a note on each column that is skipped."""
        concepts: list[Concept] = []
        notes = []
        for name in self.require(attributes) if attributes else self.columns:
            counts = Counter(filter(None, self.columns[name]))
            known = (taught or Vocabulary()).attributes.get(name)
            is_yes_or_no = counts.keys() <= _ANSWERS.keys() and known in (
                None,
                [Concept(name, name)],
            )
            reason = _why_not_taught(counts, is_yes_or_no, is_new=not known, asked=bool(attributes))
            if name in self.on_request and not attributes:
                reason = (
                    "the subfolders are taught by default "
                    f"(name it in {argument('attributes')} to teach it instead)"
                )
            if reason and attributes:
                raise ComparelearnError(f"Cannot teach the column {name!r}: {reason}.")
            if reason:
                notes.append(f"Skipped the column {name!r}: {reason}.")
            else:
                concepts += [Concept(name, w) for w in ([name] if is_yes_or_no else sorted(counts))]
            if len(concepts) > MAX_CONCEPTS:
                raise ComparelearnError(
                    f"{self.source} is past the limit of {MAX_CONCEPTS:,} concepts. "
                    f"Choose columns with {argument('attributes')}."
                )
        if not concepts:
            raise ComparelearnError(" ".join([f"{self.source} has nothing to teach.", *notes]))
        return Vocabulary(concepts), notes

    def labels(self, vocabulary: Vocabulary) -> Labels:
        """Whether each concept is true of each image. A word outside the vocabulary is unknown."""
        truth = np.full((len(self.files), len(vocabulary)), UNKNOWN, np.int8)
        for attribute, concepts in vocabulary.attributes.items():
            cells = np.array(self.columns[attribute], dtype=object)
            own = truth[:, vocabulary.columns(attribute)]
            if concepts == [Concept(attribute, attribute)]:
                own[:, 0] = [_ANSWERS.get(cell, UNKNOWN) for cell in cells]
            for column, concept in enumerate(concepts):
                own[cells == concept.word] = np.where(np.arange(len(concepts)) == column, YES, NO)
        codes = [np.unique(cells, return_inverse=True)[1] for cells in self.circumstances]
        return Labels(vocabulary, truth, np.column_stack(codes) if codes else None)


def _why_not_taught(counts: Counter[str], is_yes_or_no: bool, is_new: bool, asked: bool) -> str:
    distinct, rows = len(counts), counts.total()
    if not counts:
        return "it is empty"
    if distinct > MAX_VALUES:
        return f"it has {distinct:,} values, and the limit is {MAX_VALUES:,}"
    if not is_new:
        return ""
    if len({_ANSWERS[word] for word in counts} if is_yes_or_no else counts) == 1:
        return "it has one value, so there is nothing to compare with"
    typical = statistics.median(counts.values())
    if not asked and ((distinct > 5 and typical < 2) or (distinct > 50 and typical < 5)):
        return (
            f"with {distinct:,} values in {rows:,} rows it looks like an identifier "
            f"(name it in {argument('attributes')} to teach it anyway)"
        )
    return ""


def read_file(path: Path) -> Table:
    """Read a labels file of any format."""
    sheet, locator = read_sheet(path), functools.cache(Locator(path.parent))
    return table_of(str(path), sheet.files, sheet.columns, lambda files: [*map(locator, files)])


def table_of(source: str, files: list[str], cells: dict[str, list[Cell]], locate: Locate) -> Table:
    """Make a table in which the columns `split` and `group` are not attributes."""
    splits = rows_of_each(as_words(cells.get("split", [])))
    groups = as_words(cells["group"]) if "group" in cells else None
    attributes = {name: own for name, own in cells.items() if name not in ("split", "group")}
    return Table(source, files, attributes, dict(sorted(splits.items())), groups, locate=locate)


def rows_of_each(split_of: Sequence[str]) -> dict[str, Ints]:
    """Each row's split -> each split's rows."""
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(split_of):
        rows.setdefault(name, []).append(row)
    return {name: np.array(own) for name, own in rows.items() if name}


def read_subfolders(folder: Path, attribute: str) -> Table:
    """Read one attribute from a folder with a subfolder for each value."""
    paths = images_under(str(folder))
    places = [Path(path).relative_to(folder).parts for path in paths]
    if loose := [parts[0] for parts in places if len(parts) == 1]:
        raise ComparelearnError(
            f"{folder / loose[0]} is not in a subfolder, so it has no value. A folder of labels "
            "needs one subfolder for each value."
        )
    names = [FolderName(parts[0]) for parts in places]
    return Table(str(folder), paths, {normalise(attribute): names})
