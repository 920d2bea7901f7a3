"""Format 5: the examples' boxes."""

import sqlite3

_TABLES = "examples", "history_examples"
# As `utils.boxes.to_text` writes them. Empty if the whole picture is meant.
_BOXES = "boxes TEXT NOT NULL DEFAULT ''"


def upgrade(db: sqlite3.Connection) -> None:
    for table in _TABLES:
        db.execute(f"ALTER TABLE {table} ADD COLUMN {_BOXES}")


def overlay(db: sqlite3.Connection) -> None:
    for table in _TABLES:
        db.execute(f"CREATE TEMP TABLE IF NOT EXISTS {table} AS SELECT * FROM main.{table}")
    upgrade(db)
