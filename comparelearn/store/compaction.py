"""Remove the images that nothing uses, and renumber the rest without gaps."""

from typing import NamedTuple

import numpy as np

from comparelearn.arrays import Bools, Ints
from comparelearn.store.concepts import Concepts
from comparelearn.store.data_files import DataFiles
from comparelearn.store.database import Database
from comparelearn.store.history import History
from comparelearn.store.images import Images
from comparelearn.store.matrix import Matrix
from comparelearn.utils.progress import Progress

_TASK = "Reclaiming"
_USED = """SELECT row FROM images WHERE row IN (SELECT row FROM files)
           OR row IN (SELECT row FROM examples) ORDER BY row"""
_ONLY_MISSING = """SELECT count(*) FROM images WHERE listings = 0
                   AND row IN (SELECT row FROM files) AND row NOT IN (SELECT row FROM examples)"""


class Compacted(NamedTuple):
    removed: int
    kept: int
    missing: int
    """Of those kept, the images whose only files were missing at the last scan."""
    expired_changes: int
    """The changes of the history that can no longer be undone."""


def compact(db: Database, files: DataFiles, forget_missing: bool, progress: Progress) -> Compacted:
    """Compact inside a transaction. Rows go to new files, so readers can still use the old."""
    if forget_missing:
        db.execute("DELETE FROM files WHERE NOT present")
    count, kept = len(Images(db, files)), _rows(db, _USED)
    if len(kept) < count:
        _copy_matrices(db, files, kept, progress)
        _renumber(db, kept)
    missing = db.execute(_ONLY_MISSING).get
    return Compacted(count - len(kept), len(kept), missing, _expire(db, files))


def _expire(db: Database, files: DataFiles) -> int:
    """End the undos that need removed images or forgotten packs, whose models go with that."""
    history, concepts = History(db), Concepts(db, files)
    loaded = {each.model_file for each in concepts.attributes().values()}
    expired = history.expire_with_models(concepts.model_files() - loaded)
    return expired + history.expire_without_images()


def _rows(db: Database, query: str) -> Ints:
    return np.fromiter((row for (row,) in db.execute(query)), np.intp)


def _copy_matrices(db: Database, files: DataFiles, kept: Ints, progress: Progress) -> None:
    images, attributes = Images(db, files), Concepts(db, files).attributes()
    matrices: list[tuple[str, str, Matrix, Bools | None]] = [
        ("layers", "file", matrix, images.have_layer(name))
        for view in images.layers.views()
        for name, matrix in images.matrices(view).items()
    ]
    matrices += [("attributes", "scores_file", a.scores.matrix, None) for a in attributes.values()]
    for done, (table, column, matrix, written) in enumerate(matrices):
        progress(_TASK, done, len(matrices))
        file = files.new(matrix.path.suffix.removeprefix("."))
        matrix.copy(kept, files[file], written)
        db.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", (file, matrix.path.name))
    progress(_TASK, len(matrices), len(matrices))


def _renumber(db: Database, kept: Ints) -> None:
    db.execute("UPDATE layers SET rows = ? WHERE rows IS NOT NULL", (len(kept),))
    db.execute(f"DELETE FROM images WHERE row NOT IN ({_USED})")
    # In rising order each row moves down to a number that is free by then.
    moves = [(new, old) for new, old in enumerate(kept.tolist()) if new != old]
    for table in ("images", "files"):
        db.executemany(f"UPDATE {table} SET row = ? WHERE row = ?", moves)
    # The triggers have counted those moves as files that came and went.
    db.execute(
        """UPDATE images
           SET listings = (SELECT count(*) FROM files WHERE files.row = images.row AND present)"""
    )
    examples = [*db.execute("SELECT * FROM examples")]
    db.execute("DELETE FROM examples")
    db.executemany(
        "INSERT INTO examples VALUES (?, ?, ?, ?, ?, ?)",
        ((name, int(kept.searchsorted(row)), *rest) for name, row, *rest in examples),
    )
