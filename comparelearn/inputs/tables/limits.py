"""The limits on a table of labels."""

from pathlib import Path

from comparelearn.errors import ComparelearnError

MAX_BYTES = 100_000_000
"""The limit on a file, and on its unpacked content."""
MAX_ROWS = 200_000
MAX_COLUMNS = 16_384
"""Excel's own limit, because it sometimes saves every column."""
MAX_CELLS = 5_000_000
MAX_VALUES = 1000
"""The most values that one attribute can have, and the most tags in one column."""


def refuse_past(path: Path | str, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise ComparelearnError(f"{path} is past the limit of {limit:,} {unit}. Use a part of it.")
