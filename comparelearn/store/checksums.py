"""Record a checksum for each block of each data file, and check what is read against them."""

import io
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, NamedTuple

from comparelearn.errors import DamagedFileError
from comparelearn.progress import Progress

BLOCK_BYTES = 65_536
"""Small, so that checking a few scattered rows reads little else."""

_REPORTED_BYTES = 4096 * BLOCK_BYTES
_NO_CRC = -1
"""Matches no content."""


class Block(NamedTuple):
    start: int
    size: int
    crc: int

    @property
    def end(self) -> int:
        return self.start + self.size

    def is_intact_in(self, file: BinaryIO) -> bool:
        file.seek(self.start)
        return zlib.crc32(file.read(self.size)) == self.crc


class Checksums:
    """One data file's committed checksums, loaded at their first use. Any thread may use them.

    Bytes that the running transaction has added have none yet, and pass.
    """

    def __init__(self, path: Path, load: Callable[[Path], list[Block]]) -> None:
        self._path, self._load = path, load
        self._blocks: list[Block] | None = None

    def verify(self, file: BinaryIO, start: int, data: memoryview, passed: set[int]) -> None:
        """Check `data`, which was read at `start`. Blocks in `passed` are skipped, and it grows."""
        if self._blocks is None or not self._matches(self._blocks, file, start, data, passed):
            self._blocks = self._load(self._path)  # A repair may have replaced the loaded ones.
            if not self._matches(self._blocks, file, start, data, passed):
                raise DamagedFileError(self._path, "does not match its checksum")

    def verify_all(self) -> None:
        with open_data_file(self._path) as file:
            if not all(block.is_intact_in(file) for block in self._load(self._path)):
                raise DamagedFileError(self._path, "does not match its checksum")

    @staticmethod
    def _matches(
        blocks: list[Block], file: BinaryIO, start: int, data: memoryview, passed: set[int]
    ) -> bool:
        end = start + len(data)
        for block in blocks[start // BLOCK_BYTES : -(-end // BLOCK_BYTES)]:
            if block.start in passed:
                continue
            if start <= block.start and block.end <= end:
                is_intact = zlib.crc32(data[block.start - start : block.end - start]) == block.crc
            else:
                is_intact = block.is_intact_in(file)
            if not is_intact:
                return False
            passed.add(block.start)
        return True


def open_data_file(path: Path) -> io.BufferedReader:
    try:
        return path.open("rb")
    except FileNotFoundError:
        raise DamagedFileError(path, "is missing") from None


def size_on_disk(path: Path) -> int:
    """A file's size, or 0 if it is missing."""
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


class ChecksumTable:
    """The catalogue's `checksums` table."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def blocks(self, path: Path) -> list[Block]:
        query = "SELECT start, size, crc FROM checksums WHERE file = ? ORDER BY start"
        return [*map(Block._make, self._db.execute(query, (path.name,)))]

    def is_missing_or_short(self, path: Path) -> bool:
        """Find the damage that shows without reading the file."""
        return not os.path.exists(path) or size_on_disk(path) < self._last_block(path).end

    def damaged_blocks(self, path: Path) -> list[Block]:
        """Read the whole file, and return the blocks that do not match."""
        with path.open("rb") as file:
            return [block for block in self.blocks(path) if not block.is_intact_in(file)]

    def expect(self, path: Path, size: int) -> None:
        """Record as damaged what a file lost before it had checksums, up to this size."""
        if (covered := self._last_block(path).end) < size and size_on_disk(path) < size:
            starts = range(covered - covered % BLOCK_BYTES, size, BLOCK_BYTES)
            self._put(path, (Block(n, min(BLOCK_BYTES, size - n), _NO_CRC) for n in starts))

    def accept(self, path: Path, block: Block) -> None:
        """Take a block's present content as correct, after a repair."""
        with path.open("r+b") as file:
            if size_on_disk(path) < block.end:
                file.truncate(block.end)
            file.seek(block.start)
            self._put(path, [block._replace(crc=zlib.crc32(file.read(block.size)))])

    def update(self, sizes: Mapping[Path, int], progress: Progress) -> None:
        """Cover the first `sizes[path]` bytes of each file, and drop other files' checksums.

        Bytes that are covered already are not read again, so damage is never taken as correct.
        """
        used, name = {path.name for path in sizes}, ""
        following = "SELECT min(file) FROM checksums WHERE file > ?"
        while name := self._db.execute(following, (name,)).fetchone()[0]:
            if name not in used:
                self._db.execute("DELETE FROM checksums WHERE file = ?", (name,))
        for path, end in sizes.items():
            self._put(path, _new_blocks(path, self._last_block(path), end, progress))

    def _last_block(self, path: Path) -> Block:
        query = "SELECT start, size, crc FROM checksums WHERE file = ? ORDER BY start DESC LIMIT 1"
        return Block._make(self._db.execute(query, (path.name,)).fetchone() or (0, 0, 0))

    def _put(self, path: Path, blocks: Iterable[Block]) -> None:
        self._db.executemany(
            "INSERT OR REPLACE INTO checksums VALUES (?, ?, ?, ?)",
            ((path.name, *block) for block in blocks),
        )


def _new_blocks(path: Path, last: Block, end: int, progress: Progress) -> Iterator[Block]:
    """Continue from the last block, up to `end` or the end of the file."""
    end, start, crc = min(end, size_on_disk(path)), last.start, last.crc
    if end <= last.end:
        return
    is_long = end - start > _REPORTED_BYTES
    with path.open("rb") as file:
        position = file.seek(last.end)
        while part := file.read(min(BLOCK_BYTES - position % BLOCK_BYTES, end - position)):
            if position % BLOCK_BYTES == 0:
                start, crc = position, 0
            position, crc = position + len(part), zlib.crc32(part, crc)
            yield Block(start, position - start, crc)
            if is_long and position % _REPORTED_BYTES == 0:
                progress("Computing checksums", position, end)
    if is_long:
        progress("Computing checksums", end, end)
