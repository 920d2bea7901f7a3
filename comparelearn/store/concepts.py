"""Store the taught attributes: their words, their models, and every image's probabilities."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from comparelearn.arrays import View
from comparelearn.errors import DamagedFileError
from comparelearn.logic import Concept, Vocabulary
from comparelearn.store.data_files import DataFiles
from comparelearn.store.database import Database
from comparelearn.store.matrix import Matrix
from comparelearn.store.scores import Scores, stored_width
from comparelearn.store.tensor_file import read_tensor_file, tensor_file_bytes

FINAL_LAYER_MODELS = "final_layer_models"
"""The key, in a pack's model that reads regions, of each attribute's model for FINAL alone."""

_KIND = "concepts"
_COLUMNS = "words, learner, sketch, view, model_file, scores_file, scores_width, options"


@dataclass(frozen=True)
class Attribute:
    """A group of concepts that exclude each other, and how they are learned."""

    name: str
    words: list[str]
    learner: str
    sketch: bytes | None = None
    """The index's sketch when it was last fitted. None if the fit does not depend on the index."""
    view: View | None = None
    """The view that a pack's attribute was taught in. None for one that is taught here."""
    options: str = ""
    """A JSON object with any of "strategy", "settings", "seed" and "thresholds", or empty."""


@dataclass(frozen=True)
class TaughtAttribute(Attribute):
    model_file: str = field(kw_only=True)
    scores: Scores = field(kw_only=True)
    """Each image's probability of each word, and of none of them."""


class Concepts:
    """The catalogue's `attributes` table, and the files that it points at."""

    def __init__(self, db: Database, files: DataFiles) -> None:
        self._db = db
        self._files = files

    def attributes(self) -> dict[str, TaughtAttribute]:
        found, query = {}, f"SELECT name, {_COLUMNS} FROM attributes ORDER BY rowid"
        for name, listed, *fields, model_file, file, width, options in self._db.execute(query):
            learner, sketch, view = fields
            words, checksums = json.loads(listed), self._files.checksums(file)
            matrix = Matrix(self._files[file], width or len(words) + 1, "<f4", checksums=checksums)
            scores = Scores(matrix, len(words))
            found[name] = TaughtAttribute(
                name, words, learner, sketch, view, options, model_file=model_file, scores=scores
            )
        return found

    def vocabulary(self) -> Vocabulary:
        taught = self.attributes().values()
        return Vocabulary(Concept(each.name, word) for each in taught for word in each.words)

    def put_attribute(self, attribute: Attribute, model_file: str) -> None:
        """Point an attribute at a model. The caller fills the new, empty matrix of scores."""
        scores_file = self._files.new("f32")
        self._files[scores_file].touch()
        fields = json.dumps(attribute.words), attribute.learner, attribute.sketch, attribute.view
        values = (
            *fields,
            model_file,
            scores_file,
            stored_width(len(attribute.words)),
            attribute.options,
        )
        self._db.execute(
            f"""INSERT INTO attributes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
                ON CONFLICT (name) DO UPDATE SET ({_COLUMNS}) = (?, ?, ?, ?, ?, ?, ?, ?)""",
            (attribute.name, *values, *values),
        )

    def remove_attribute(self, name: str) -> None:
        """Remove an attribute, with its examples. Unlikes that wait for a first like stay."""
        self._db.execute("DELETE FROM attributes WHERE name = ?", (name,))
        self._db.execute(
            """DELETE FROM examples WHERE attribute = :name
               AND word IN (SELECT word FROM examples WHERE attribute = :name AND holds)""",
            {"name": name},
        )

    def reorder(self, names: Sequence[str]) -> None:
        """List these attributes last, in this order."""
        self._db.executemany(
            "UPDATE attributes SET rowid = (SELECT max(rowid) + 1 FROM attributes) WHERE name = ?",
            ((name,) for name in names),
        )

    def save_model(self, tree: dict[str, Any]) -> str:
        name = self._files.new("safetensors")
        self._files[name].write_bytes(tensor_file_bytes(_KIND, tree))
        return name

    def load_model(self, model_file: str) -> dict[str, Any]:
        """Read a concept file. Raises `DamagedFileError`."""
        self._files.checksums(model_file).verify_all()
        try:
            return read_tensor_file(self._files[model_file], _KIND)
        except FileNotFoundError:  # A writer has just replaced it.
            raise DamagedFileError(self._files[model_file], "is missing") from None

    def model_files(self) -> set[str]:
        """The concept files that an attribute or the history points at."""
        query = """SELECT model_file FROM attributes
                   UNION SELECT model_file FROM history_attributes WHERE model_file IS NOT NULL"""
        return {name for (name,) in self._db.execute(query)}
