"""Format 3: pictures, the workspace's place, and what the history needs for undo."""

from comparelearn.store.database import Database

# The folder that the workspace was in at its last write. Paths of copies begin with it.
_HOME = "home (path BLOB NOT NULL)"

_HISTORY_COLUMNS = (
    # The counts outlive a change's examples, which are deleted when it expires.
    ("history", "added INTEGER NOT NULL DEFAULT 0"),
    ("history", "removed INTEGER NOT NULL DEFAULT 0"),
    ("history", "expired INTEGER NOT NULL DEFAULT 0"),
    ("history_attributes", "position INTEGER NOT NULL DEFAULT 0"),
)


def upgrade(db: Database) -> None:
    db.execute(f"CREATE TABLE {_HOME}")
    for table, column in _HISTORY_COLUMNS:
        db.execute(f"ALTER TABLE {table} ADD COLUMN {column}")
    db.execute("CREATE INDEX history_by_digest ON history_examples (digest)")
    # The same for files that differ only in their metadata. NULL if it is unknown.
    db.execute("ALTER TABLE images ADD COLUMN picture BLOB")
    db.execute("CREATE INDEX images_by_picture ON images (picture) WHERE picture IS NOT NULL")


def overlay(db: Database) -> None:
    """The history of an earlier format is empty, so empty tables stand in for it."""
    db.execute(f"CREATE TEMP TABLE {_HOME}")
    is_format_1 = db.execute("PRAGMA user_version").get == 1
    for table, column in _HISTORY_COLUMNS:
        if not is_format_1:
            db.execute(f"CREATE TEMP TABLE IF NOT EXISTS {table} AS SELECT * FROM main.{table}")
        db.execute(f"ALTER TABLE temp.{table} ADD COLUMN {column}")
    added = "NULL AS taken, NULL AS picture" if is_format_1 else "NULL AS picture"
    db.execute("DROP VIEW IF EXISTS temp.images")
    db.execute(f"CREATE TEMP VIEW images AS SELECT *, {added} FROM main.images")
