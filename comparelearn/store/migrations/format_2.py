"""Format 2: views, regions, dates, history, checksums and remembered sources.

No data file changes. The commit that follows computes their checksums, as it does for any new file.
"""

import sqlite3

_NEW_TABLES = (
    # One for each command that changed examples or concepts. `undoes` names the change that it took
    # back, and `author` tells one client's changes from another's, such as two browser tabs.
    """history (
        change INTEGER PRIMARY KEY AUTOINCREMENT,
        time TEXT NOT NULL,
        action TEXT NOT NULL,
        summary TEXT NOT NULL,
        author TEXT,
        undoes INTEGER
    )""",
    # What a change removed and added. Images are named by digest, since rows get renumbered.
    """history_examples (
        change INTEGER NOT NULL,
        added INTEGER NOT NULL,
        attribute TEXT NOT NULL,
        digest BLOB NOT NULL,
        word TEXT NOT NULL,
        holds INTEGER NOT NULL,
        path BLOB NOT NULL,
        PRIMARY KEY (change, added, attribute, digest, word)
    ) WITHOUT ROWID""",
    # `model_file` is kept only for an attribute from a pack, which cannot be fitted again.
    """history_attributes (
        change INTEGER NOT NULL,
        added INTEGER NOT NULL,
        name TEXT NOT NULL,
        words TEXT NOT NULL,
        learner TEXT NOT NULL,
        view TEXT,
        model_file TEXT,
        PRIMARY KEY (change, added, name)
    ) WITHOUT ROWID""",
    # The CRC-32 of the `size` bytes from `start` on.
    """checksums (
        file TEXT NOT NULL,
        start INTEGER NOT NULL,
        size INTEGER NOT NULL,
        crc INTEGER NOT NULL,
        PRIMARY KEY (file, start)
    ) WITHOUT ROWID""",
    # The folders and files that were given to `index`, or to `drop`.
    "sources (path BLOB PRIMARY KEY, dropped INTEGER NOT NULL) WITHOUT ROWID",
    """exclusions (
        source BLOB NOT NULL, pattern BLOB NOT NULL, PRIMARY KEY (source, pattern)
    ) WITHOUT ROWID""",
)

# `regions` is NULL for a layer with one vector for each image. `rows` is NULL in the workspace's
# own view, which has a row for every image.
_LAYERS = """(
    view TEXT NOT NULL,
    name TEXT NOT NULL,
    width INTEGER NOT NULL,
    regions INTEGER,
    file TEXT NOT NULL,
    rows INTEGER,
    PRIMARY KEY (view, name)
)"""
_OLD_LAYERS = "SELECT 'crop' AS view, name, width, NULL AS regions, file, NULL AS rows FROM"
_IS_TAUGHT = "EXISTS (SELECT 1 FROM examples WHERE attribute = name)"


def upgrade(db: sqlite3.Connection) -> None:
    for table in _NEW_TABLES:
        db.execute(f"CREATE TABLE {table}")
    db.execute("ALTER TABLE layers RENAME TO old_layers")
    db.execute(f"CREATE TABLE layers {_LAYERS}")
    db.execute(f"INSERT INTO layers {_OLD_LAYERS} old_layers")
    db.execute("DROP TABLE old_layers")
    for table, columns in _new_columns(db).items():
        for name, (kind, value) in columns.items():
            db.execute(f"ALTER TABLE {table} ADD COLUMN {name} {kind}")
            if value != "NULL":
                db.execute(f"UPDATE {table} SET {name} = {value}")


def overlay(db: sqlite3.Connection) -> None:
    """SQLite looks a name up among the temporary tables and views first."""
    for table in _NEW_TABLES:
        db.execute(f"CREATE TEMP TABLE {table}")
    db.execute(f"CREATE TEMP VIEW layers AS {_OLD_LAYERS} main.layers")
    for table, columns in _new_columns(db).items():
        added = ", ".join(f"{value} AS {name}" for name, (_, value) in columns.items())
        db.execute(f"CREATE TEMP VIEW {table} AS SELECT *, {added}, rowid FROM main.{table}")


def _new_columns(db: sqlite3.Connection) -> dict[str, dict[str, tuple[str, str]]]:
    """Table -> column -> its type, and the expression that gives an existing row's value."""
    first = db.execute("SELECT digest FROM images WHERE listings ORDER BY digest LIMIT 256")
    sketch = b"".join(digest[:4] for (digest,) in first).hex()
    uses_index = f"{_IS_TAUGHT} AND (learner = 'discriminant' OR against_index)"
    return {
        "backbone": {"view": ("TEXT", "'crop'")},
        "images": {"taken": ("TEXT", "NULL")},
        "attributes": {
            "sketch": ("BLOB", f"CASE WHEN {uses_index} THEN x'{sketch}' END"),
            "view": ("TEXT", f"CASE WHEN NOT {_IS_TAUGHT} THEN 'crop' END"),
        },
    }
