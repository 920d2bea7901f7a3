"""Labelled images by path, and the concepts that their columns teach."""

import functools
import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from comparelearn.arrays import Ints
from comparelearn.data.labels import Labels
from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables import column_kinds
from comparelearn.inputs.tables.cells import Cell, FolderName, as_words
from comparelearn.inputs.tables.column_kinds import ANSWERS
from comparelearn.inputs.tables.file_finder import Locate
from comparelearn.inputs.tables.limits import MAX_VALUES as MAX_VALUES
from comparelearn.inputs.tables.split_names import split_in, standard_splits
from comparelearn.inputs.tables.tags import doubtful_cell
from comparelearn.logic import NO, UNKNOWN, YES, Concept, Vocabulary, normalise
from comparelearn.logic.vocabulary import MAX_CONCEPTS
from comparelearn.utils.arguments import argument

_WORDS_SHOWN = 10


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
    on_request: Mapping[str, str] = field(default_factory=dict)
    """A column that is taught only if it is named -> why, with {} for the option that names it."""
    tags: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """A column that listed tags -> the yes/no columns that have replaced it."""
    tags_are_settled: bool = False
    """Whether the user has said which columns list tags."""
    notes: Sequence[str] = ()
    """What to tell the user of how the source was read."""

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
        own = normalise(name)
        if own not in self.splits and (kind := split_in(own)):  # `validation` finds `valid`.
            own = standard_splits(self.splits).get(kind, own)
        if own not in self.splits:
            known = f"It has: {', '.join(self.splits)}." if self.splits else "It has none."
            raise ComparelearnError(f"{self.source} has no split named {name!r}. {known}")
        return self.take(self.splits[own].tolist())

    def take(self, rows: Sequence[int], keep_splits: bool = False) -> "Table":
        """A table of these rows, by default with no splits."""
        splits = self.splits if keep_splits else {}
        return replace(
            self,
            files=[self.files[row] for row in rows],
            cells={key: [cells[row] for row in rows] for key, cells in self.cells.items()},
            splits={name: np.flatnonzero(np.isin(rows, own)) for name, own in splits.items()},
            groups=self.groups and [self.groups[row] for row in rows],
            circumstances=(),
            usual_splits=self.usual_splits if keep_splits else (None, None),
        )

    def require(self, attributes: Sequence[str]) -> list[str]:
        """Normalise columns' names, and refuse an unknown one. A column of tags gives its tags."""
        asked = map(normalise, attributes)
        names = list(dict.fromkeys(tag for name in asked for tag in self.tags.get(name, [name])))
        if absent := [name for name in names if name not in self.cells]:
            raise ComparelearnError(
                f"{self.source} has no attribute column {absent[0]!r}. "
                f"It has: {', '.join(self.cells)}."
            )
        return names

    def vocabulary(
        self, attributes: Sequence[str] | None = None, taught: Vocabulary | None = None
    ) -> tuple[Vocabulary, list[str]]:
        """The concepts that the columns teach, and notes on what was skipped or assumed."""
        concepts: list[Concept] = []
        notes, skipped = [*self.notes], dict[str, list[str]]()
        known = (taught or Vocabulary()).attributes
        named = {*map(normalise, attributes or ())}
        for name in self.require(attributes) if attributes else self.columns:
            try:
                words = self._words_taught(name, known.get(name), bool(attributes), notes)
            except _SkippedError as reason:
                if name in named:
                    raise ComparelearnError(
                        f"Cannot teach the column {name!r}: {reason}."
                    ) from None
                skipped.setdefault(str(reason), []).append(name)
                continue
            concepts += [Concept(name, word) for word in words]
            if len(concepts) > MAX_CONCEPTS:
                raise ComparelearnError(
                    f"{self.source} is past the limit of {MAX_CONCEPTS:,} concepts. "
                    f"Choose columns with {argument('attributes')}."
                )
        notes += itertools.starmap(_note_on_skipped, skipped.items())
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
                if column_kinds.mixes_signs_and_zero(set(cells)):
                    raise ComparelearnError(
                        f"The column {attribute!r} of {self.source} has both -1 and 0, and either "
                        "could mean no. Write yes and no instead."
                    )
                own[:, 0] = [ANSWERS.get(cell, UNKNOWN) for cell in cells]
            for column, concept in enumerate(concepts):
                own[cells == concept.word] = np.where(np.arange(len(concepts)) == column, YES, NO)
        codes = [np.unique(cells, return_inverse=True)[1] for cells in self.circumstances]
        return Labels(vocabulary, truth, np.column_stack(codes) if codes else None)

    def _words_taught(
        self, name: str, known: list[Concept] | None, is_asked: bool, notes: list[str]
    ) -> list[str]:
        """The words of a column's concepts. `known` are those that its attribute has already."""
        counts = Counter(filter(None, self.columns[name]))
        if name in self.on_request and not is_asked:
            raise _SkippedError(self.on_request[name].format(argument("attributes")))
        if not counts:
            raise _SkippedError("it is empty")
        if len(counts) > MAX_VALUES:
            raise _SkippedError(f"it has {len(counts):,} values, and the limit is {MAX_VALUES:,}")
        has_values = known not in (None, [Concept(name, name)])
        is_yes_or_no = not has_values and column_kinds.is_yes_or_no(counts)
        is_tag = any(name in own for own in self.tags.values())
        if is_tag and has_values:
            raise _SkippedError("it is a tag, but an attribute with values has that name")
        if not (is_tag or has_values or (known and is_yes_or_no)):
            notes += self._check_is_label(name, counts, is_asked)
        used = counts.keys() & ANSWERS if is_yes_or_no else column_kinds.values_among(counts)
        meanings = {ANSWERS[word] if is_yes_or_no else word for word in used}
        # Likes alone teach a concept, but a column that ticks every row is someone's checklist.
        ticks_all = counts.total() == len(self.files) and len(self.cells) > 1
        is_likes = meanings == {YES} and (is_asked or is_tag or not ticks_all)
        if len(meanings) < (1 if known or is_likes else 2):
            raise _SkippedError("it has one value, so there is nothing to compare with")
        if unknown := sorted(counts.keys() - used):
            notes.append(f"In the column {name!r}, took these to be unknown: {_listed(unknown)}.")
        return [name] if is_yes_or_no else sorted(used)

    def _check_is_label(self, name: str, counts: Counter[str], is_asked: bool) -> list[str]:
        """Skip a column that does not look like labels, and refuse one that may list tags.

        A column that was asked for is taught in any case. Returns the notes on it.
        """
        is_typed = not isinstance(self.cells[name][0], FolderName)
        doubt = None if self.tags_are_settled else doubtful_cell(name, self.cells[name])
        if not is_asked and (reason := column_kinds.why_no_label(name, counts, is_typed)):
            as_tags = f", or in {argument('tags')} if it lists tags" if doubt else ""
            raise _SkippedError(
                f"{reason} (name it in {argument('attributes')} to teach it anyway{as_tags})"
            )
        if doubt is None:
            return []
        advice = f"For tags, add {argument('tags', name)}."
        if is_asked:
            return [f"In the column {name!r}, took {doubt!r} to be one value. {advice}"]
        raise ComparelearnError(
            f"In the column {name!r} of {self.source}, {doubt!r} may be one value or several tags. "
            f"{advice} For values, add {argument('tags', '')} or name the column in "
            f"{argument('attributes')}."
        )


class _SkippedError(Exception):
    """A column teaches nothing. The message says why."""


def _note_on_skipped(reason: str, columns: list[str]) -> str:
    if len(columns) == 1:
        return f"Skipped the column {columns[0]!r}: {reason}."
    reason = f"each {reason[3:]}" if reason.startswith("it ") else reason
    return f"Skipped the columns {_listed(columns)}: {reason}."


def _listed(words: Sequence[str]) -> str:
    more = f" and {len(words) - _WORDS_SHOWN:,} more" if len(words) > _WORDS_SHOWN else ""
    return ", ".join(map(repr, words[:_WORDS_SHOWN])) + more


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
