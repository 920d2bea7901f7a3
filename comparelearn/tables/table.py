"""Labelled images by path, from a labels file or from a folder with a subfolder for each value."""

import functools
import re
import statistics
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np

from comparelearn.arrays import Ints
from comparelearn.data.labels import Labels
from comparelearn.errors import ComparelearnError
from comparelearn.images.folders import images_under
from comparelearn.logic import NO, UNKNOWN, YES, Concept, Vocabulary, normalise
from comparelearn.logic.vocabulary import MAX_CONCEPTS
from comparelearn.tables.file_column import Locator
from comparelearn.tables.header import read_sheet

MAX_VALUES = 1000
"""Of one attribute."""

Locate: TypeAlias = Callable[[Sequence[str]], list[str]]

_ANSWERS = {
    **dict.fromkeys(["yes", "y", "true", "t", "1"], YES),
    **dict.fromkeys(["no", "n", "false", "f", "0"], NO),
}
_SPREADSHEET_ERROR = re.compile(r"#(n/a|name\?|(div/0|value|ref|num|null|spill|calc)!)")
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")


@dataclass(frozen=True)
class Table:
    source: str
    files: list[str]
    columns: dict[str, list[str]]
    """Attribute -> each image's normalised word, or "" where it is unknown."""
    splits: Mapping[str, Ints] = field(default_factory=dict)
    """Name -> rows, where the source brings its own."""
    groups: list[str] | None = None
    """Images of one group, such as one sitting, must not be split between training and testing."""
    circumstances: Sequence[Sequence[str]] = ()
    """Columns that are not taught, but in which the two images of a pair should agree."""
    usual_splits: tuple[str, str] | tuple[None, None] = (None, None)
    """What `teach` and `evaluate` take when no split is named. None means every row."""
    locate: Locate = list
    """Turns `files` into paths, if they are still as someone typed them, or rows of a shard."""
    on_request: Sequence[str] = ()
    """Columns that are taught only if they are named."""

    @functools.cached_property
    def paths(self) -> list[str]:
        """Looked up on first use, so that a table past a limit is refused without that wait."""
        return self.locate(self.files)

    def split(self, name: str | None) -> "Table":
        if name is None:
            return self
        if normalise(name) not in self.splits:
            known = f"It has: {', '.join(self.splits)}." if self.splits else "It has none."
            raise ComparelearnError(f"{self.source} has no split named {name!r}. {known}")
        return self.take(self.splits[normalise(name)].tolist())

    def take(self, rows: Sequence[int]) -> "Table":
        """Without splits."""
        return Table(
            self.source,
            [self.files[row] for row in rows],
            {key: [cells[row] for row in rows] for key, cells in self.columns.items()},
            groups=self.groups and [self.groups[row] for row in rows],
            locate=self.locate,
            on_request=self.on_request,
        )

    def require(self, attributes: Sequence[str]) -> list[str]:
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
        """The concepts that the columns teach, and a note on each column that is passed over."""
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
                reason = "the subfolders come first (name it in --attributes to teach it instead)"
            if reason and attributes:
                raise ComparelearnError(f"Cannot teach the column {name!r}: {reason}.")
            if reason:
                notes.append(f"Passed over the column {name!r}: {reason}.")
            else:
                concepts += [Concept(name, w) for w in ([name] if is_yes_or_no else sorted(counts))]
            if len(concepts) > MAX_CONCEPTS:
                raise ComparelearnError(
                    f"{self.source} is past the limit of {MAX_CONCEPTS:,} concepts. "
                    "Choose columns with --attributes."
                )
        if not concepts:
            raise ComparelearnError(" ".join([f"{self.source} has nothing to teach.", *notes]))
        return Vocabulary(concepts), notes

    def labels(self, vocabulary: Vocabulary) -> Labels:
        """The truth of each concept. A word that the vocabulary lacks counts as unknown."""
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
            "(name it in --attributes to teach it anyway)"
        )
    return ""


def read_file(path: Path) -> Table:
    sheet, locator = read_sheet(path), functools.cache(Locator(path.parent))
    return table_of(str(path), sheet.files, sheet.columns, lambda files: [*map(locator, files)])


def table_of(source: str, files: list[str], cells: dict[str, list[str]], locate: Locate) -> Table:
    spelled = functools.cache(_word)
    columns = {name: [*map(spelled, own)] for name, own in cells.items()}
    splits = rows_of_each(columns.pop("split", []))
    groups = columns.pop("group", None)
    return Table(source, files, columns, dict(sorted(splits.items())), groups, locate=locate)


def rows_of_each(split_of: Sequence[str]) -> dict[str, Ints]:
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(split_of):
        rows.setdefault(name, []).append(row)
    return {name: np.array(own) for name, own in rows.items() if name}


def _word(cell: str) -> str:
    """A column of whole numbers with a gap in it is saved as 1.0, and means what 1 does."""
    word = normalise(cell.strip("\0\u200b\ufeff"))
    if _SPREADSHEET_ERROR.fullmatch(word):
        return ""
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(word)) else word


def read_subfolders(folder: Path, attribute: str) -> Table:
    paths = images_under(str(folder))
    places = [Path(path).relative_to(folder).parts for path in paths]
    if loose := [parts[0] for parts in places if len(parts) == 1]:
        raise ComparelearnError(
            f"{folder / loose[0]} lies in no subfolder, so it has no value. A folder of labels "
            "needs one subfolder for each value."
        )
    words = [normalise(parts[0]) for parts in places]
    return Table(str(folder), paths, {normalise(attribute): words})
