"""Format 4: compact codes of the features, and compact layouts of probabilities."""

from comparelearn.store.database import Database

# `source` is the file of the layer that was encoded, and `width` the bytes of one vector's code.
_CODES = """codes (
    source TEXT PRIMARY KEY,
    file TEXT NOT NULL,
    width INTEGER NOT NULL,
    rows INTEGER NOT NULL,
    fitted_on INTEGER NOT NULL,
    codebook BLOB NOT NULL
)"""
# NULL for the earlier layout, which has a column for each word and one for none.
_WIDTH = "attributes ADD COLUMN scores_width INTEGER"


def upgrade(db: Database) -> None:
    db.execute(f"CREATE TABLE {_CODES}")
    db.execute(f"ALTER TABLE {_WIDTH}")


def overlay(db: Database) -> None:
    db.execute(f"CREATE TEMP TABLE {_CODES}")
    db.execute(
        "CREATE TEMP TABLE IF NOT EXISTS attributes AS SELECT * FROM main.attributes ORDER BY rowid"
    )
    db.execute(f"ALTER TABLE temp.{_WIDTH}")
