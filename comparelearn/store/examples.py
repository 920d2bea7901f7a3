"""Store the examples: the labelled images that a workspace's concepts are learned from."""

import functools
import json
import os
from collections.abc import Collection, Iterable, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from comparelearn.arrays import Bools, Ints
from comparelearn.logic import Concept
from comparelearn.store.bulk import insert_many
from comparelearn.store.database import Database
from comparelearn.utils.boxes import Box, from_text, to_text


class Example(NamedTuple):
    """An image that is labelled as showing a concept, or as not showing it."""

    concept: Concept
    row: int
    holds: bool
    """True for a like (a positive example), and False for an unlike."""
    path: str
    """The file that it was taught from, which may no longer exist."""
    boxes: tuple[Box, ...] = ()
    """The parts of a like that show the concept. Without any, the whole picture is meant."""

    @property
    def label(self) -> tuple[object, ...]:
        """All but the path."""
        return *self[:3], self.boxes


@dataclass(frozen=True)
class ExampleChange:
    """One edit of the examples. A relabelled image is both removed and added."""

    removed: Set[Example] = frozenset()
    added: Set[Example] = frozenset()


class ExampleTable:
    """The catalogue's `examples` table. The rules for editing it are in `teach.edit_examples`."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def of(self, attribute: str, waiting: bool = False) -> list[Example]:
        """The examples of all the attribute's values, by row.

        Args:
            waiting: Also give the unlikes of values that have no like, and so are not taught yet.
        """
        found = self._where(attribute, "TRUE")
        liked = {each.concept for each in found if each.holds}
        return found if waiting else [each for each in found if each.concept in liked]

    def on_rows(self, attribute: str, rows: Iterable[int]) -> list[Example]:
        """The attribute's examples of these images, with the unlikes that wait."""
        listed = json.dumps([*rows])
        return self._where(attribute, "row IN (SELECT value FROM json_each(?))", listed)

    def _where(self, attribute: str, condition: str, *values: str) -> list[Example]:
        query = "SELECT word, row, holds, path, boxes FROM examples WHERE attribute = ? AND"
        found = self._db.execute(f"{query} {condition}", (attribute, *values))
        concept = functools.cache(functools.partial(Concept, attribute))
        return [
            Example(concept(word), row, bool(holds), os.fsdecode(path), from_text(boxes))
            for word, row, holds, path, boxes in found
        ]

    def liked_words(self, attribute: str) -> list[str]:
        """The attribute's words that have a like, in order. It reads one row for each."""
        query = "SELECT min(word) FROM examples WHERE attribute = ? AND holds AND word > ?"
        words = [""]
        while word := self._db.execute(query, (attribute, words[-1])).get:
            words.append(word)
        return sorted(words[1:])

    def labels_of(self, attribute: str, words: Sequence[str]) -> tuple[Ints, Ints, Bools]:
        """For each example of these values: its row, its word's place in `words`, and `holds`."""
        query = "SELECT json_group_array(row), json_group_array(word), json_group_array(holds) "
        found = self._db.execute(f"{query} FROM examples WHERE attribute = ?", (attribute,))
        rows, named, holds = map(json.loads, found.get)
        place_of = {word: place for place, word in enumerate(words)}
        places = np.array([place_of.get(word, -1) for word in named], np.intp)
        is_known = places >= 0
        return np.array(rows, np.intp)[is_known], places[is_known], np.array(holds, bool)[is_known]

    def boxes_of(self, attribute: str) -> dict[int, tuple[Box, ...]]:
        """Row -> its boxes, for the likes that have any."""
        query = "SELECT row, boxes FROM examples WHERE attribute = ? AND boxes != ''"
        return {row: from_text(boxes) for row, boxes in self._db.execute(query, (attribute,))}

    def exist_for(self, attribute: str) -> bool:
        """Whether the attribute has likes. One that was loaded from a pack has none."""
        query = "SELECT 1 FROM examples WHERE attribute = ? AND holds LIMIT 1"
        return self._db.execute(query, (attribute,)).fetchone() is not None

    def waiting_concepts(self, attributes: Sequence[str] | None = None) -> list[Concept]:
        """Those that have only unlikes, and so are not taught yet. By default, of any attribute."""
        among = "WHERE attribute IN (SELECT value FROM json_each(?))" * (attributes is not None)
        query = f"SELECT attribute, word FROM examples {among} GROUP BY 1, 2 HAVING NOT max(holds)"
        found = self._db.execute(query, (json.dumps(attributes),) if among else ())
        return [Concept(*each) for each in found]

    def paths_of(self, rows: Collection[int]) -> list[tuple[int, str]]:
        """Each of these rows that is an example, with each path that it was taught under."""
        found = self._db.execute(
            "SELECT DISTINCT row, path FROM examples WHERE row BETWEEN ? AND ?",
            (min(rows, default=0), max(rows, default=-1)),
        )
        return [(row, os.fsdecode(path)) for row, path in found if row in rows]

    def all(self) -> list[Example]:
        """The examples of every attribute, with the unlikes that wait for a first like."""
        attributes = self._db.execute("SELECT DISTINCT attribute FROM examples")
        return [example for (name,) in attributes for example in self.of(name, waiting=True)]

    def row_at(self, path: str) -> int | None:
        """The row of the image that was taught under this path, even if the file is gone."""
        query = "SELECT max(row) FROM examples WHERE path = ?"
        row: int | None = self._db.execute(query, (os.fsencode(path),)).get
        return row

    def apply(self, change: ExampleChange) -> None:
        """Delete the removed examples, and then insert the added ones."""
        self._db.executemany(
            "DELETE FROM examples WHERE attribute = ? AND row = ? AND word = ?",
            ((concept.attribute, row, concept.word) for concept, row, *_ in change.removed),
        )
        blob = functools.cache(os.fsencode)
        rows = (
            (concept.attribute, row, concept.word, int(holds), blob(path), to_text(boxes))
            for concept, row, holds, path, boxes in change.added
        )
        insert_many(self._db, "examples", rows, len(change.added))
