"""Format 6: the strategy, the settings and the seed that an attribute is taught with."""

import sqlite3

_TABLES = "attributes", "history_attributes"


def upgrade(db: sqlite3.Connection) -> None:
    for table in _TABLES:
        db.execute(f"ALTER TABLE {table} ADD COLUMN options TEXT NOT NULL DEFAULT ''")


def overlay(db: sqlite3.Connection) -> None:
    for table in _TABLES:
        db.execute(f"CREATE TEMP TABLE IF NOT EXISTS {table} AS SELECT * FROM main.{table}")
    upgrade(db)
