"""Format 6: the strategy, the settings and the seed that an attribute is taught with."""

from comparelearn.store.database import Database

_TABLES = "attributes", "history_attributes"


def upgrade(db: Database) -> None:
    for table in _TABLES:
        db.execute(f"ALTER TABLE {table} ADD COLUMN options TEXT NOT NULL DEFAULT ''")


def overlay(db: Database) -> None:
    for table in _TABLES:
        db.execute(f"CREATE TEMP TABLE IF NOT EXISTS {table} AS SELECT * FROM main.{table}")
    upgrade(db)
