"""Insert many rows into an indexed table."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from comparelearn.store.database import Database
from comparelearn.utils.parallel import batched

_MANY, _ROWS_A_STATEMENT = 20_000, 100


def insert_many(db: Database, table: str, rows: Iterable[Sequence[object]], count: int) -> None:
    """Insert `count` rows, inside a transaction.

    If they outnumber the table's own, its indexes are built anew, which takes a fifth of the time.
    """
    indexes: list[Any] = []
    if count >= _MANY and count > db.execute(f"SELECT count(*) FROM {table}").get:
        query = "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name = ?"
        indexes = db.execute(f"{query} AND sql NOT NULL", (table,)).fetchall()
    for name, _ in indexes:
        db.execute(f"DROP INDEX {name}")
    columns = len(db.execute(f"PRAGMA table_info({table})").fetchall())
    row = f"({', '.join('?' * columns)})"
    for batch in batched(rows, _ROWS_A_STATEMENT):
        values = ", ".join([row] * len(batch))
        db.execute(f"INSERT INTO {table} VALUES {values}", [*itertools.chain(*batch)])
    for _, statement in indexes:
        db.execute(statement)
