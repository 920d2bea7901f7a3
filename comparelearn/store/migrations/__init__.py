"""Bring a catalogue up to the current format, one numbered step at a time.

A new catalogue goes through every step, so the steps are also the schema. A released step never
changes: a change to the tables is a new module, listed here.
"""

from comparelearn.store.database import Database
from comparelearn.store.migrations import (
    format_1,
    format_2,
    format_3,
    format_4,
    format_5,
    format_6,
    format_7,
    format_8,
)

_LATER = dict(enumerate([format_2, format_3, format_4, format_5, format_6, format_7, format_8], 2))
_UPGRADES = {1: format_1.upgrade} | {version: each.upgrade for version, each in _LATER.items()}
_OVERLAYS = {version: each.overlay for version, each in _LATER.items()}

FORMAT_VERSION = max(_UPGRADES)


def upgrade(db: Database, to: int = FORMAT_VERSION) -> None:
    """Apply the missing steps inside a write transaction, so that all of them commit or none."""
    for version in range(_missing(db).start, to + 1):
        _UPGRADES[version](db)
        db.execute(f"PRAGMA user_version = {version}")


def overlay(db: Database) -> None:
    """Make an older catalogue read like a current one, on this connection and without writing."""
    for version in _missing(db):
        _OVERLAYS[version](db)


def has_checksums(db: Database) -> bool:
    """Whether the last commit has checksums of its data files, which came with format 2."""
    return 2 not in _missing(db)


def commits(db: Database) -> int:
    """How many transactions have been committed since format 7, which began to count them."""
    return 0 if 7 in _missing(db) else int(db.execute("SELECT count FROM commits").get)


def _missing(db: Database) -> range:
    return range(db.execute("PRAGMA user_version").get + 1, FORMAT_VERSION + 1)
