"""Format 8: which sources are not indexed to their end, and an index of the skipped files."""

from comparelearn.store.database import Database

_UNFINISHED = "sources ADD COLUMN unfinished INTEGER NOT NULL DEFAULT FALSE"


def upgrade(db: Database) -> None:
    db.execute(f"ALTER TABLE {_UNFINISHED}")
    db.execute("CREATE INDEX skipped_files ON files (path) WHERE problem NOT NULL AND present")


def overlay(db: Database) -> None:
    db.execute("CREATE TEMP TABLE IF NOT EXISTS sources AS SELECT * FROM main.sources")
    db.execute(f"ALTER TABLE temp.{_UNFINISHED}")
