"""Format 1: images, the files that have them, attributes and examples."""

from comparelearn.store.database import Database

APPLICATION_ID = int.from_bytes(b"CmpL")

_STATEMENTS = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    "CREATE TABLE backbone (name TEXT NOT NULL, fingerprint TEXT, precision TEXT NOT NULL)",
    "CREATE TABLE layers (name TEXT PRIMARY KEY, width INTEGER NOT NULL, file TEXT NOT NULL)",
    # One for each distinct content. `row` is its row in every matrix, counted from 0 without gaps.
    """CREATE TABLE images (
        row INTEGER PRIMARY KEY,
        digest BLOB NOT NULL UNIQUE,
        final_only INTEGER NOT NULL,
        listings INTEGER NOT NULL DEFAULT 0
    )""",
    "CREATE INDEX images_unlisted ON images (row) WHERE listings = 0",
    "CREATE INDEX images_final_only ON images (row) WHERE final_only",
    # What `index` has seen. Paths are bytes, as file systems have them.
    """CREATE TABLE files (
        path BLOB PRIMARY KEY,
        stamp TEXT,
        row INTEGER,
        problem TEXT,
        present INTEGER NOT NULL
    ) WITHOUT ROWID""",
    "CREATE INDEX files_by_row ON files (row)",
    """CREATE TRIGGER file_added AFTER INSERT ON files BEGIN
        UPDATE images SET listings = listings + new.present WHERE row = new.row;
    END""",
    """CREATE TRIGGER file_changed AFTER UPDATE ON files BEGIN
        UPDATE images SET listings = listings - old.present WHERE row = old.row;
        UPDATE images SET listings = listings + new.present WHERE row = new.row;
    END""",
    """CREATE TRIGGER file_removed AFTER DELETE ON files BEGIN
        UPDATE images SET listings = listings - old.present WHERE row = old.row;
    END""",
    """CREATE TABLE attributes (
        name TEXT PRIMARY KEY,
        words TEXT NOT NULL,
        learner TEXT NOT NULL,
        against_index INTEGER NOT NULL,
        model_file TEXT NOT NULL,
        scores_file TEXT NOT NULL
    )""",
    """CREATE TABLE examples (
        attribute TEXT NOT NULL,
        row INTEGER NOT NULL,
        word TEXT NOT NULL,
        holds INTEGER NOT NULL,
        path BLOB NOT NULL,
        PRIMARY KEY (attribute, row, word)
    ) WITHOUT ROWID""",
    "CREATE INDEX examples_by_path ON examples (path)",
)


def upgrade(db: Database) -> None:
    for statement in _STATEMENTS:
        db.execute(statement)
