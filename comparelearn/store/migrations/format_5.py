"""Format 5: the examples' boxes, and a default model that is fitted anew."""

from comparelearn.store.database import Database

_TABLES = "examples", "history_examples"
# As `utils.boxes.to_text` writes them. Empty if the whole picture is meant.
_BOXES = "boxes TEXT NOT NULL DEFAULT ''"
# No index has this sketch, so the next `index` fits them again. Until then they answer as before.
_OUTDATE = """UPDATE attributes SET sketch = x'00000000' WHERE learner = 'discriminant'
              AND EXISTS (SELECT 1 FROM examples WHERE attribute = name AND holds)"""


def upgrade(db: Database) -> None:
    for table in _TABLES:
        db.execute(f"ALTER TABLE {table} ADD COLUMN {_BOXES}")
    db.execute(_OUTDATE)


def overlay(db: Database) -> None:
    for table in (*_TABLES, "attributes"):
        db.execute(f"CREATE TEMP TABLE IF NOT EXISTS {table} AS SELECT * FROM main.{table}")
    upgrade(db)
