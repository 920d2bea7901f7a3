"""Store the history: each change to the examples and concepts, with what undo needs of it."""

import functools
import json
import logging
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from comparelearn.arrays import View
from comparelearn.logic import Concept
from comparelearn.store.bulk import insert_many
from comparelearn.store.database import Database
from comparelearn.utils.boxes import Box, from_text, to_text

_LOG = logging.getLogger(__name__)


@dataclass(frozen=True)
class Change:
    """One command's change to the examples or concepts, as `history` lists it.

    Attributes:
        number: Its place in the history, by which `undo` names it.
        time: When it was made, as ISO text with the time zone.
        action: "teach", "mark", "forget", "rename", "load", "reindex", "check" or "undo".
        summary: What it did, in a sentence.
        added: The number of labels that it added. A relabelled image is both added and removed.
        removed: The number that it removed.
        undoes: For an undo, the number of the change that it took back.
        undone_by: The number of the undo that took this change back, if one did.
        expired: Whether `reclaim` or `reindex` has deleted what its undo would need.
    """

    number: int
    time: str
    action: str
    summary: str
    added: int
    removed: int
    undoes: int | None = None
    undone_by: int | None = None
    expired: bool = False


class Label(NamedTuple):
    """An example that names its image by digest, which stays valid when rows are renumbered."""

    concept: Concept
    digest: bytes
    holds: bool
    path: str
    boxes: tuple[Box, ...]


class AttributeState(NamedTuple):
    """An attribute as it was before a change, or after it."""

    name: str
    words: list[str]
    learner: str
    view: View | None
    model_file: str | None
    """Only for an attribute from a pack, which cannot be fitted again."""
    position: int
    """Its place in the list of attributes."""
    options: str = ""

    @property
    def is_from_pack(self) -> bool:
        return self.model_file is not None


@dataclass(frozen=True)
class Edit:
    """All that one change did."""

    removed: list[Label]
    added: list[Label]
    before: Mapping[str, AttributeState]
    """The attributes that it changed or removed."""
    after: Mapping[str, AttributeState]
    """The attributes that it changed or added."""


def expiry_note(count: int) -> str:
    """What to tell the user when a command has ended the undo of some changes."""
    changes = "1 change" if count == 1 else f"{count:,} changes"
    return f"{changes} in the history can no longer be undone: what undo needs has been deleted."


def warn_of_expiry(count: int) -> None:
    if count:
        _LOG.warning("%s", expiry_note(count))


class History:
    """The catalogue's `history`, `history_examples` and `history_attributes` tables."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def record(
        self,
        action: str,
        summary: str,
        edit: Edit,
        undoes: int | None = None,
        author: str | None = None,
    ) -> Change:
        time = datetime.now().astimezone().isoformat(timespec="seconds")
        fields = time, action, summary, len(edit.added), len(edit.removed), undoes
        self._db.execute(
            "INSERT INTO history (time, action, summary, added, removed, undoes, author) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            (*fields, author),
        )
        number = self._db.last_insert_rowid()
        blob = functools.cache(os.fsencode)
        sides = (False, edit.removed, edit.before), (True, edit.added, edit.after)
        for is_added, labels, states in sides:
            rows = (
                (
                    *(number, int(is_added), of.attribute, digest, of.word),
                    *(int(holds), blob(path), to_text(boxes)),
                )
                for of, digest, holds, path, boxes in labels
            )
            insert_many(self._db, "history_examples", rows, len(labels))
            self._db.executemany(
                "INSERT INTO history_attributes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    (number, is_added, name, json.dumps(words), *rest)
                    for name, words, *rest in states.values()
                ),
            )
        return Change(number, *fields)

    def changes(self, last: int | None = None) -> list[Change]:
        """Every change, or this many of the newest, oldest first."""
        return self._changes("ORDER BY change DESC LIMIT ?", last or -1)[::-1]

    def change(self, number: int) -> Change | None:
        is_possible = 0 <= number <= self.last_number()
        return next(iter(self._changes("WHERE change = ?", number)), None) if is_possible else None

    def _changes(self, clause: str, *values: int) -> list[Change]:
        rows = self._db.execute(
            f"""SELECT change, time, action, summary, added, removed, undoes,
                    (SELECT max(change) FROM history WHERE undoes = own.change), expired
                FROM history AS own {clause}""",
            values,
        )
        return [replace(Change(*row), expired=bool(row[-1])) for row in rows]

    def of_attributes(self, after: int) -> list[Change]:
        """The changes after this number that altered an attribute's words or its options."""
        touched = "SELECT change FROM history_attributes WHERE change > ? AND NOT added"
        return self._changes(f"WHERE change IN ({touched}) ORDER BY change", after)

    def first_action(self, change: Change) -> str:
        """The change's action, or that of the one that it undoes or redoes."""
        while change.undoes and (undone := self.change(change.undoes)):
            change = undone
        return change.action

    def last_number(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(change), 0) FROM history").get)

    def changes_by(self, authors: Collection[str]) -> dict[str, int]:
        """Author -> the number of their change, for those that made one."""
        query = (
            "SELECT author, change FROM history WHERE author IN (SELECT value FROM json_each(?))"
        )
        return dict(self._db.execute(query, (json.dumps([*authors]),))) if authors else {}

    def last_action_on(self, concept: Concept) -> str | None:
        """The action of the last change to a concept's examples."""
        found = self._db.execute(
            """SELECT action FROM history WHERE change =
               (SELECT max(change) FROM history_examples WHERE attribute = ? AND word = ?)""",
            (concept.attribute, concept.word),
        ).fetchone()
        return str(found[0]) if found else None

    def in_effect(self) -> list[Change]:
        """The changes that `undo` takes back one by one, oldest first.

        An undo is none of them, but the undo of an undo is, and stands for the change it restored.
        """
        is_forward: dict[int | None, bool] = {None: False}
        changes = self.changes()
        for change in changes:
            is_forward[change.number] = not is_forward[change.undoes]
        return [each for each in changes if is_forward[each.number] and not each.undone_by]

    def edit_of(self, number: int) -> Edit:
        labels: tuple[list[Label], list[Label]] = [], []
        for is_added, attribute, word, digest, holds, path, boxes in self._db.execute(
            """SELECT added, attribute, word, digest, holds, path, boxes FROM history_examples
               WHERE change = ?""",
            (number,),
        ):
            rest = bool(holds), os.fsdecode(path), from_text(boxes)
            labels[is_added].append(Label(Concept(attribute, word), digest, *rest))
        states: tuple[dict[str, AttributeState], dict[str, AttributeState]] = {}, {}
        for is_added, name, words, *rest in self._db.execute(
            """SELECT added, name, words, learner, view, model_file, position, options
               FROM history_attributes WHERE change = ? ORDER BY position""",
            (number,),
        ):
            states[is_added][name] = AttributeState(name, json.loads(words), *rest)
        return Edit(*labels, *states)

    def paths_of(self, digest: bytes) -> list[str]:
        """The paths that an image was ever taught under."""
        query = "SELECT DISTINCT path FROM history_examples WHERE digest = ?"
        return [os.fsdecode(path) for (path,) in self._db.execute(query, (digest,))]

    def follow(self, digests: Mapping[bytes, bytes]) -> None:
        """Name images by their new digests, after a change of their files' metadata."""
        self._db.executemany(
            "UPDATE OR REPLACE history_examples SET digest = ? WHERE digest = ?",
            ((new, old) for old, new in digests.items()),
        )

    def expire_without_images(self) -> int:
        """End the undo of changes whose images are no longer stored. Returns how many it ended."""
        query = """SELECT DISTINCT change FROM history_examples
                   WHERE digest NOT IN (SELECT digest FROM images)"""
        return self._expire(self._db.execute(query))

    def expire_with_models(self, model_files: Iterable[str]) -> int:
        """End the undo of changes that need these concept files. Returns how many it ended."""
        query = "SELECT change FROM history_attributes WHERE model_file = ?"
        return self._expire(row for file in model_files for row in self._db.execute(query, (file,)))

    def _expire(self, changes: Iterable[tuple[int]]) -> int:
        """Their labels are deleted, so that no path of a removed image stays behind."""
        if not (ended := set(changes)):
            return 0
        self._db.executemany("UPDATE history SET expired = TRUE WHERE change = ?", ended)
        for table in ("history_examples", "history_attributes"):
            self._db.executemany(f"DELETE FROM {table} WHERE change = ?", ended)
        return sum((each.number,) in ended for each in self.in_effect())
