"""Store the compact codes of a large index, which `codebooks` makes from its features."""

from typing import NamedTuple

import numpy as np

from comparelearn.arrays import Floats
from comparelearn.store.data_files import DataFiles
from comparelearn.store.database import Database
from comparelearn.store.matrix import Matrix

_CURRENT = "codes JOIN layers ON layers.file = codes.source"
"""Codes belong to one file of features, so they lapse when the rows are renumbered."""


class Codes(NamedTuple):
    matrix: Matrix
    rows: int
    """How many of the first images have a code."""
    fitted_on: int
    """How many images there were when the codebook was fitted."""
    codebook: Floats
    """(vectors, the layer's width)"""


class CodeTable:
    """The catalogue's `codes` table, and the files that it points at."""

    def __init__(self, db: Database, files: DataFiles) -> None:
        self._db = db
        self._files = files

    def of(self, source: Matrix) -> Codes | None:
        """The codes of a layer's features, if it has any."""
        query = "SELECT file, width, rows, fitted_on, codebook FROM codes WHERE source = ?"
        if not (found := self._db.execute(query, (source.path.name,)).fetchone()):
            return None
        file, width, rows, fitted_on, codebook = found
        matrix = Matrix(self._files[file], width, "u1", source.regions, self._files.checksums(file))
        vectors = np.frombuffer(codebook, "<f4").reshape(-1, source.width)
        return Codes(matrix, rows, fitted_on, vectors)

    def start(self, source: Matrix, codebook: Floats, width: int, fitted_on: int) -> None:
        """Replace a layer's codes by an empty matrix, with `width` bytes for each vector."""
        self._db.execute("DELETE FROM codes WHERE source NOT IN (SELECT file FROM layers)")
        file, vectors = self._files.new("u8"), codebook.astype("<f4").tobytes()
        self._db.execute(
            "INSERT OR REPLACE INTO codes VALUES (?, ?, ?, 0, ?, ?)",
            (source.path.name, file, width, fitted_on, vectors),
        )

    def set_rows(self, source: Matrix, rows: int) -> None:
        self._db.execute("UPDATE codes SET rows = ? WHERE source = ?", (rows, source.path.name))

    def remove(self, file: str) -> None:
        self._db.execute("DELETE FROM codes WHERE file = ?", (file,))

    def file_sizes(self) -> dict[str, int]:
        """Data file -> the number of its bytes that count."""
        size = "codes.rows * codes.width * coalesce(regions, 1)"
        return dict(self._db.execute(f"SELECT codes.file, {size} FROM {_CURRENT}"))
