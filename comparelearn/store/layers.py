"""The matrices of features: one for each layer of each stored view."""

from collections.abc import Collection

from comparelearn.arrays import BOXES, REGIONS, Features, View
from comparelearn.store.data_files import DataFiles
from comparelearn.store.database import Database
from comparelearn.store.matrix import Matrix

_TYPES = {REGIONS: ("i1", "i8"), BOXES: ("u1", "u8")}
"""Layer -> its numbers' type, and its files' suffix."""
_FLOATS = "<f2", "f16"


class Layers:
    """The catalogue's `layers` table."""

    def __init__(self, db: Database, files: DataFiles) -> None:
        self._db = db
        self._files = files

    def views(self) -> dict[View, int | None]:
        """View -> how many rows it has. None for the workspace's own, which has every row."""
        return dict(self._db.execute("SELECT view, rows FROM layers ORDER BY view"))

    def matrices(self, view: View) -> dict[str, Matrix]:
        query = "SELECT name, width, regions, file FROM layers WHERE view = ? ORDER BY name"
        return {
            name: Matrix(
                self._files[file],
                width,
                _TYPES.get(name, _FLOATS)[0],
                regions,
                self._files.checksums(file),
            )
            for name, width, regions, file in self._db.execute(query, (view,))
        }

    def layer_in(self, file: str) -> tuple[View, str] | None:
        """The view and the layer that a data file holds, if it holds one."""
        query = "SELECT view, name FROM layers WHERE file = ?"
        found: tuple[View, str] | None = self._db.execute(query, (file,)).fetchone()
        return found

    def add(self, view: View, name: str, row_shape: tuple[int, ...]) -> Matrix:
        """Point a new layer at a new file, which the caller writes."""
        *regions, width = row_shape
        file = self._files.new(_TYPES.get(name, _FLOATS)[1])
        self._db.execute(
            "INSERT INTO layers VALUES (?, ?, ?, ?, ?, NULL)",
            (view, name, width, regions[0] if regions else None, file),
        )
        return self.matrices(view)[name]

    def write(self, view: View, start: int, features: Features, gapless: Collection[str]) -> None:
        """Write rows from `start` on. Only the `gapless` layers must have the earlier rows."""
        for layer in features.keys() - self.matrices(view).keys():
            self.add(view, layer, features[layer].shape[1:])
        matrices = self.matrices(view)
        for layer, values in features.items():
            matrices[layer].write(start, values, after_gap=layer not in gapless)

    def set_rows(self, view: View, rows: int) -> None:
        self._db.execute("UPDATE layers SET rows = ? WHERE view = ?", (rows, view))

    def remove(self, view: View) -> None:
        self._db.execute("DELETE FROM layers WHERE view = ?", (view,))
