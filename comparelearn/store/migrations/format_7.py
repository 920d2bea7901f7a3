"""Format 7: a count of the commits, images to read again, and the ids of dropped folders.

The commit that follows writes the plain copy, and gives the catalogue's pages their checksums.
"""

from comparelearn.store.database import Database

_TABLES = (
    # `copied` is the commit at which the plain copy was last written.
    "commits (count INTEGER NOT NULL, copied INTEGER)",
    # The next `index` reads their dates again, and with `pixels` also their pictures.
    "outdated (digest BLOB PRIMARY KEY, pixels INTEGER NOT NULL) WITHOUT ROWID",
)
# So that one mark costs the same, however many came before it.
_INDEXES = (
    "likes_by_word ON examples (attribute, word) WHERE holds",
    "history_by_author ON history (author) WHERE author NOT NULL",
    "history_by_undone ON history (undoes) WHERE undoes NOT NULL",
)
# As `inputs.images.folders.identity` gives it, for a dropped path.
_IDENTITY = "sources ADD COLUMN identity TEXT"
_SUFFIXES = ".tif", ".tiff", ".gif", ".hif", ".heic", ".heif", ".avif", ".webp", ".png"


def upgrade(db: Database) -> None:
    for table in _TABLES:
        db.execute(f"CREATE TABLE {table}")
    for index in _INDEXES:
        db.execute(f"CREATE INDEX {index}")
    db.execute("INSERT INTO commits VALUES (0, -1)")
    db.execute(f"ALTER TABLE {_IDENTITY}")
    affected = " OR ".join(f"CAST(path AS TEXT) LIKE '%{each}'" for each in _SUFFIXES)
    paths = "SELECT row, path FROM files UNION ALL SELECT row, path FROM examples"
    db.execute(
        f"""INSERT INTO outdated
            SELECT digest, row IN (SELECT row FROM ({paths}) WHERE row NOT NULL AND ({affected}))
                AS pixels
            FROM images WHERE NOT final_only AND (pixels OR taken IS NULL)"""
    )


def overlay(db: Database) -> None:
    for table in _TABLES:
        db.execute(f"CREATE TEMP TABLE {table}")
    db.execute("INSERT INTO commits VALUES (0, -1)")
    db.execute("CREATE TEMP TABLE IF NOT EXISTS sources AS SELECT * FROM main.sources")
    db.execute(f"ALTER TABLE temp.{_IDENTITY}")
