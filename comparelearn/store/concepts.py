"""The concepts of a workspace: their examples, their models, and every image's probabilities."""

import json
import os
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from comparelearn.logic import Concept, Vocabulary
from comparelearn.store.data_files import DataFiles
from comparelearn.store.matrix import Matrix
from comparelearn.store.tensor_file import read_tensor_file, write_tensor_file

_KIND = "concepts"


class Example(NamedTuple):
    """That a concept holds of an image, or does not."""

    concept: Concept
    row: int
    holds: bool
    path: str


@dataclass(frozen=True)
class Attribute:
    name: str
    words: list[str]
    learner: str
    against_index: bool
    """Taught from likes, so the indexed images are part of what it is compared with."""


@dataclass(frozen=True)
class TaughtAttribute(Attribute):
    model_file: str
    scores: Matrix
    """(rows, words + 1): each image's probability of each word, and of none of them."""


class Concepts:
    def __init__(self, db: sqlite3.Connection, files: DataFiles) -> None:
        self._db = db
        self._files = files

    def attributes(self) -> dict[str, TaughtAttribute]:
        found = {}
        for name, listed, learner, against, model_file, scores_file in self._db.execute(
            "SELECT * FROM attributes ORDER BY rowid"
        ):
            words = json.loads(listed)
            scores = Matrix(self._files[scores_file], len(words) + 1, "<f4")
            found[name] = TaughtAttribute(name, words, learner, bool(against), model_file, scores)
        return found

    def vocabulary(self) -> Vocabulary:
        taught = self.attributes().values()
        return Vocabulary(Concept(each.name, word) for each in taught for word in each.words)

    def put_attribute(self, attribute: Attribute, model_file: str) -> None:
        """Point an attribute at a model. The caller fills the new, empty matrix of scores."""
        scores_file = self._files.new("f32")
        self._files[scores_file].touch()
        fields = json.dumps(attribute.words), attribute.learner, attribute.against_index
        self._db.execute(
            """INSERT INTO attributes VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (name) DO UPDATE SET
               words = excluded.words, learner = excluded.learner,
               against_index = excluded.against_index, model_file = excluded.model_file,
               scores_file = excluded.scores_file""",
            (attribute.name, *fields, model_file, scores_file),
        )

    def remove_attribute(self, name: str) -> None:
        self._db.execute("DELETE FROM attributes WHERE name = ?", (name,))
        self._db.execute("DELETE FROM examples WHERE attribute = ?", (name,))

    def save_model(self, tree: dict[str, Any]) -> str:
        name = self._files.new("safetensors")
        write_tensor_file(self._files[name], _KIND, tree)
        return name

    def load_model(self, model_file: str) -> dict[str, Any]:
        return read_tensor_file(self._files[model_file], _KIND)

    def examples(self, attribute: str) -> list[Example]:
        found = self._db.execute(
            "SELECT word, row, holds, path FROM examples WHERE attribute = ?", (attribute,)
        )
        return [
            Example(Concept(attribute, word), row, bool(holds), os.fsdecode(path))
            for word, row, holds, path in found
        ]

    def has_examples(self, attribute: str) -> bool:
        """Of the stored attributes, only those that were loaded from a pack have none."""
        query = "SELECT 1 FROM examples WHERE attribute = ? LIMIT 1"
        return self._db.execute(query, (attribute,)).fetchone() is not None

    def example_row(self, path: str) -> int | None:
        """The image that was taught under this path, which may be gone by now."""
        query = "SELECT max(row) FROM examples WHERE path = ?"
        row: int | None = self._db.execute(query, (os.fsencode(path),)).fetchone()[0]
        return row

    def put_examples(self, examples: Iterable[Example]) -> None:
        """A later label wins. An image has one value of an attribute, so a yes replaces the
        yes of any other value."""
        for concept, row, holds, path in examples:
            key = concept.attribute, row
            if holds:
                self._db.execute(
                    "DELETE FROM examples WHERE attribute = ? AND row = ? AND holds", key
                )
            self._db.execute(
                "INSERT OR REPLACE INTO examples VALUES (?, ?, ?, ?, ?)",
                (*key, concept.word, holds, os.fsencode(path)),
            )

    def remove_examples(self, examples: Iterable[Example]) -> None:
        self._db.executemany(
            "DELETE FROM examples WHERE attribute = ? AND row = ? AND word = ?",
            ((concept.attribute, row, concept.word) for concept, row, _, _ in examples),
        )

    def file_names(self) -> list[str]:
        taught = self.attributes().values()
        return [name for each in taught for name in (each.model_file, each.scores.path.name)]
