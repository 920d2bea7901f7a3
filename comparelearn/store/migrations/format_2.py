"""Format 2: views, regions, dates, history, checksums and remembered sources.

No data file changes. The commit that follows computes their checksums, as it does for any new file.
"""

from comparelearn.store.database import Database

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

_REBUILT_TABLES = {
    "backbone": "name TEXT NOT NULL, fingerprint TEXT, precision TEXT NOT NULL, view TEXT NOT NULL",
    # `regions` is NULL for a layer with one vector for each image. `rows` is NULL in the
    # workspace's own view, which has a row for every image.
    "layers": """
        view TEXT NOT NULL,
        name TEXT NOT NULL,
        width INTEGER NOT NULL,
        regions INTEGER,
        file TEXT NOT NULL,
        rows INTEGER,
        PRIMARY KEY (view, name)
    """,
    "attributes": """
        name TEXT PRIMARY KEY,
        words TEXT NOT NULL,
        learner TEXT NOT NULL,
        sketch BLOB,
        view TEXT,
        model_file TEXT NOT NULL,
        scores_file TEXT NOT NULL
    """,
}


def upgrade(db: Database) -> None:
    for table in _NEW_TABLES:
        db.execute(f"CREATE TABLE {table}")
    for name, values in _converted_rows(db).items():
        db.execute(f"CREATE TABLE rebuilt ({_REBUILT_TABLES[name]})")
        db.execute(f"INSERT INTO rebuilt SELECT {values} FROM {name} ORDER BY rowid")
        db.execute(f"DROP TABLE {name}")
        db.execute(f"ALTER TABLE rebuilt RENAME TO {name}")
    db.execute("ALTER TABLE images ADD COLUMN taken TEXT")


def overlay(db: Database) -> None:
    """SQLite looks a name up among the temporary tables and views first."""
    for table in _NEW_TABLES:
        db.execute(f"CREATE TEMP TABLE {table}")
    for name, values in _converted_rows(db).items():
        db.execute(f"CREATE TEMP TABLE {name} ({_REBUILT_TABLES[name]})")
        db.execute(f"INSERT INTO temp.{name} SELECT {values} FROM main.{name} ORDER BY rowid")
    db.execute("CREATE TEMP VIEW images AS SELECT *, NULL AS taken FROM main.images")


def _converted_rows(db: Database) -> dict[str, str]:
    """Rebuilt table -> the expressions that turn a row of format 1 into one of format 2."""
    first = db.execute("SELECT digest FROM images WHERE listings ORDER BY digest LIMIT 256")
    sketch = b"".join(digest[:4] for (digest,) in first).hex()
    is_taught = "EXISTS (SELECT 1 FROM examples WHERE attribute = name)"
    uses_index = f"{is_taught} AND (learner = 'discriminant' OR against_index)"
    return {
        "backbone": "name, fingerprint, precision, 'crop'",
        "layers": "'crop', name, width, NULL, file, NULL",
        "attributes": f"""name, words, learner, CASE WHEN {uses_index} THEN x'{sketch}' END,
                          CASE WHEN NOT {is_taught} THEN 'crop' END, model_file, scores_file""",
    }
