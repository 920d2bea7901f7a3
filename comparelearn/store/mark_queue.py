"""Store marks at once, ahead of the fit that makes them examples.

They have a database of their own, since another command may hold the catalogue's lock for minutes.
A mark stays in it after its fit, so that its author can still undo it.
"""

import contextlib
import os
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import apsw

from comparelearn.errors import StoreError
from comparelearn.logic import Concept
from comparelearn.store import database
from comparelearn.store.database import Database
from comparelearn.store.privacy import MARKS, make_private
from comparelearn.utils.boxes import Box, from_text, to_text

FORMAT_VERSION = 2

_KEPT = 10_000
_LOCK_SECONDS = 30
_SCHEMA = (
    """CREATE TABLE marks (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        key TEXT NOT NULL,
        author TEXT,
        attribute TEXT NOT NULL,
        word TEXT NOT NULL,
        digest BLOB NOT NULL,
        path BLOB,
        holds INTEGER,
        held INTEGER,
        other_value TEXT,
        undoes TEXT,
        problem TEXT
    )""",
    "CREATE INDEX queued ON marks (number) WHERE path NOT NULL",
)
_UPGRADES = _SCHEMA, ("ALTER TABLE marks ADD COLUMN boxes TEXT NOT NULL DEFAULT ''",)
"""The statements that lead to each format from the one before."""
_INDEXES = (
    "CREATE INDEX IF NOT EXISTS by_key ON marks (key)",
    "CREATE INDEX IF NOT EXISTS by_digest ON marks (digest)",
    "CREATE INDEX IF NOT EXISTS by_undone ON marks (undoes) WHERE undoes NOT NULL",
)


@dataclass(frozen=True)
class Entry:
    """One mark of one image, or the undo of one."""

    author: str
    concept: Concept
    digest: bytes
    path: str | None
    """None once it has left the queue, so that no path outlives the image's removal."""
    holds: bool | None
    held: bool | None
    """The image's mark before this one."""
    other_value: str | None = None
    """The value that a like takes the image from, or that any other mark gives it back to."""
    undoes: str | None = None
    """The key of the entry that it takes back."""
    problem: str | None = None
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    """The catalogue's history stores it, which shows whether the entry has been fitted."""
    number: int = 0
    boxes: tuple[Box, ...] = ()


class Entries:
    """The `marks` table, inside one transaction."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def queued(self, most: int | None = None) -> list[Entry]:
        return self._where("path NOT NULL ORDER BY number LIMIT ?", -1 if most is None else most)

    def queued_of(self, digest: bytes) -> list[Entry]:
        return self._where("digest = ? AND +path NOT NULL ORDER BY number", digest)

    def with_key(self, key: str) -> Entry | None:
        return next(iter(self._where("key = ?", key)), None)

    def undo_of(self, key: str) -> Entry | None:
        return next(iter(self._where("undoes = ?", key)), None)

    def dropped(self, concept: Concept, author: str) -> list[Entry]:
        return self._of(concept, "author = ? AND problem NOT NULL ORDER BY number", author)

    def last_like(self, concept: Concept, digest: bytes) -> Entry | None:
        condition = "digest = ? AND holds AND held IS NOT TRUE ORDER BY number DESC LIMIT 1"
        return next(iter(self._of(concept, condition, digest)), None)

    def last_to_undo(self, concept: Concept, author: str) -> Entry | None:
        condition = """author = ? AND undoes IS NULL AND problem IS NULL
                       AND NOT EXISTS (SELECT 1 FROM marks AS later WHERE later.undoes = marks.key)
                       ORDER BY number DESC LIMIT 1"""
        return next(iter(self._of(concept, condition, author)), None)

    def add(self, entry: Entry) -> Entry:
        assert entry.path is not None
        subject = entry.concept.attribute, entry.concept.word, entry.digest, os.fsencode(entry.path)
        change = entry.holds, entry.held, entry.other_value, entry.undoes
        self._db.execute(
            "INSERT INTO marks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?)",
            (entry.key, entry.author, *subject, *change, to_text(entry.boxes)),
        )
        return replace(entry, number=self._db.last_insert_rowid())

    def disown(self, entry: Entry) -> None:
        """Leave an entry out of its author's undo."""
        self._db.execute("UPDATE marks SET author = NULL WHERE number = ?", (entry.number,))

    def settle(self, entries: Iterable[Entry], problem: str | None = None) -> None:
        """Take entries out of the queue: as fitted, or with a problem as dropped."""
        self._db.executemany(
            "UPDATE marks SET path = NULL, problem = ? WHERE number = ?",
            ((problem, each.number) for each in entries),
        )
        self._db.execute(
            """DELETE FROM marks
               WHERE path IS NULL AND number <= (SELECT max(number) FROM marks) - ?""",
            (_KEPT,),
        )

    def _of(self, concept: Concept, condition: str, value: object) -> list[Entry]:
        values = concept.attribute, concept.word, value
        return self._where(f"attribute = ? AND word = ? AND {condition}", *values)

    def _where(self, condition: str, *values: object) -> list[Entry]:
        return [*map(_entry, self._db.execute(f"SELECT * FROM marks WHERE {condition}", values))]


class MarkQueue:
    """Threads and processes may share it: each transaction connects anew."""

    def __init__(self, workspace: Path) -> None:
        self._workspace, self._path = workspace, workspace / MARKS

    def queued(self, most: int | None = None) -> list[Entry]:
        if not os.path.isfile(self._path):
            return []
        with self.read() as entries:
            return entries.queued(most)

    @contextlib.contextmanager
    def read(self) -> Iterator[Entries]:
        """A queue that does not exist yet reads as an empty one, and reading creates none."""
        with self._connect(self._path if os.path.isfile(self._path) else ":memory:") as db:
            db.execute("BEGIN")
            if not self._version(db):
                db.execute(_SCHEMA[0].replace("TABLE", "TEMP TABLE"))
            yield Entries(db)

    @contextlib.contextmanager
    def write(self) -> Iterator[Entries]:
        """What the block has written is synced to disk when it ends."""
        with self._connect(self._path) as db:
            database.prepare_to_write(db)
            make_private(self._workspace)
            db.execute("BEGIN IMMEDIATE")
            for version in range(self._version(db), FORMAT_VERSION):
                db.execute(";".join([*_UPGRADES[version], f"PRAGMA user_version = {version + 1}"]))
            db.execute(";".join(_INDEXES))
            yield Entries(db)
            db.execute("COMMIT")

    def _version(self, db: Database) -> int:
        version = db.execute("PRAGMA user_version").get
        if version > FORMAT_VERSION:
            raise StoreError(f"{self._path} is from a newer comparelearn. Upgrade to open it.")
        return int(version)

    @contextlib.contextmanager
    def _connect(self, address: Path | str) -> Iterator[Database]:
        try:
            with database.connect(str(address), _LOCK_SECONDS) as db:
                yield db
        except apsw.Error as error:
            if database.is_damage(error):
                raise StoreError(
                    f"{self._path} is damaged. Delete it. Only marks that were not fitted yet are "
                    "lost with it."
                ) from error
            raise StoreError(
                f"Cannot use {self._path}: {error}. Its disk may be full or read-only."
            ) from error


def _entry(row: tuple[Any, ...]) -> Entry:
    number, key, author, attribute, word, digest, path, *marks = row[:9]
    other_value, undoes, problem, *boxes = row[9:]  # Format 1 has no boxes.
    holds, held = (None if each is None else bool(each) for each in marks)
    subject = author or "", Concept(attribute, word), digest, path and os.fsdecode(path)
    own = from_text("".join(boxes))
    return Entry(*subject, holds, held, other_value, undoes, problem, key, number, own)
