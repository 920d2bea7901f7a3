"""Keep the embeddings of the latest texts between commands, under digests of the texts."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import apsw
import numpy as np

from comparelearn.arrays import Floats
from comparelearn.utils.cache import cache_folder, digest
from comparelearn.utils.permissions import private_folder

_MOST_TEXTS = 10_000
_SCHEMA = "CREATE TABLE IF NOT EXISTS texts (key TEXT UNIQUE, vector BLOB)"


def texts_folder() -> Path:
    return cache_folder() / "texts"


class TextCache:
    """A cache that is busy, damaged or read-only only costs the time of embedding again.

    Args:
        tower: JSON values that identify the model.
    """

    def __init__(self, tower: object) -> None:
        self._tower = digest(tower)

    def read(self, texts: Sequence[str]) -> dict[str, Floats]:
        """Those of the texts that are kept."""
        found = {}
        with _ignoring_failures(), _connection() as db:
            for text in texts:
                query = "SELECT vector FROM texts WHERE key = ?"
                if vector := db.execute(query, (digest(self._tower, text),)).get:
                    found[text] = np.frombuffer(vector, np.float32)
        return found

    def add(self, vectors: Mapping[str, Floats]) -> None:
        rows = (
            (digest(self._tower, t), v.astype(np.float32).tobytes()) for t, v in vectors.items()
        )
        with _ignoring_failures(), _connection() as db:
            db.executemany("INSERT OR REPLACE INTO texts VALUES (?, ?)", rows)
            db.execute(
                "DELETE FROM texts WHERE rowid <= ?", (db.last_insert_rowid() - _MOST_TEXTS,)
            )


def _ignoring_failures() -> contextlib.suppress:
    return contextlib.suppress(apsw.Error, OSError)


@contextlib.contextmanager
def _connection() -> Iterator[apsw.Connection]:
    """In one transaction."""
    file = private_folder(texts_folder()) / "embeddings.sqlite"
    try:
        with contextlib.closing(apsw.Connection(str(file))) as db, db:
            db.execute(_SCHEMA)
            yield db
    except (apsw.CorruptError, apsw.NotADBError):
        file.unlink()
        raise
