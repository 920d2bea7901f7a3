"""Record a checksum for each block of each data file."""

import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from comparelearn.progress import Progress
from comparelearn.store.data_files import DataFiles

BLOCK_BYTES = 65_536
"""Small, so that checking a few scattered rows reads little else."""

_REPORTED_BYTES = 4096 * BLOCK_BYTES


def update_checksums(
    db: sqlite3.Connection, files: DataFiles, sizes: Mapping[str, int], progress: Progress
) -> None:
    """Cover the first `sizes[name]` bytes of each file, and drop the checksums of other files.

    Bytes that are covered already are not read again, so damage to them is never taken as correct.
    """
    name = ""
    while name := db.execute("SELECT min(file) FROM checksums WHERE file > ?", (name,)).fetchone()[
        0
    ]:
        if name not in sizes:
            db.execute("DELETE FROM checksums WHERE file = ?", (name,))
    for name, end in sizes.items():
        query = "SELECT start, size, crc FROM checksums WHERE file = ? ORDER BY start DESC LIMIT 1"
        start, size, crc = db.execute(query, (name,)).fetchone() or (0, 0, 0)
        blocks = _new_blocks(files[name], start, size, crc, end, progress)
        db.executemany(
            "INSERT OR REPLACE INTO checksums VALUES (?, ?, ?, ?)",
            ((name, *block) for block in blocks),
        )


def _new_blocks(
    path: Path, start: int, size: int, crc: int, end: int, progress: Progress
) -> Iterator[tuple[int, int, int]]:
    """Continue from the last block's (start, size, crc), up to `end` or the end of the file."""
    end = min(end, path.stat().st_size)
    if end <= start + size:
        return
    is_long = end - start > _REPORTED_BYTES
    with path.open("rb") as file:
        position = file.seek(start + size)
        while part := file.read(min(BLOCK_BYTES - position % BLOCK_BYTES, end - position)):
            if position % BLOCK_BYTES == 0:
                start, crc = position, 0
            position, crc = position + len(part), zlib.crc32(part, crc)
            yield start, position - start, crc
            if is_long and position % _REPORTED_BYTES == 0:
                progress("Computing checksums", position, end)
    if is_long:
        progress("Computing checksums", end, end)
