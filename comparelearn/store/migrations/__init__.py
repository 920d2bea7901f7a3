"""Bring a catalogue up to the current format, one numbered step at a time.

A new catalogue goes through every step, so the steps are also the schema. A released step never
changes: a change to the tables is a new module, listed here.
"""

import sqlite3

from comparelearn.store.migrations import format_1, format_2, format_3, format_4, format_5, format_6

_LATER = {2: format_2, 3: format_3, 4: format_4, 5: format_5, 6: format_6}
_UPGRADES = {1: format_1.upgrade} | {version: each.upgrade for version, each in _LATER.items()}
_OVERLAYS = {version: each.overlay for version, each in _LATER.items()}

FORMAT_VERSION = max(_UPGRADES)


def upgrade(db: sqlite3.Connection) -> None:
    """Apply the missing steps inside a write transaction, so that all of them commit or none."""
    for version in _missing(db):
        _UPGRADES[version](db)
        db.execute(f"PRAGMA user_version = {version}")


def overlay(db: sqlite3.Connection) -> None:
    """Make an older catalogue read like a current one, on this connection and without writing."""
    for version in _missing(db):
        _OVERLAYS[version](db)


def has_checksums(db: sqlite3.Connection) -> bool:
    """Whether the last commit has checksums of its data files, which came with format 2."""
    return 2 not in _missing(db)


def _missing(db: sqlite3.Connection) -> range:
    return range(db.execute("PRAGMA user_version").fetchone()[0] + 1, FORMAT_VERSION + 1)
