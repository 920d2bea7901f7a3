"""Record a checksum for each block of each data file, and check what is read against them."""

import io
import json
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

# Nine times as fast as zlib's, which would slow every scan.
from zlib_ng.zlib_ng import crc32, crc32_combine

from comparelearn.errors import DamagedFileError
from comparelearn.store.database import Database
from comparelearn.utils.progress import Progress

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
        return crc32(file.read(self.size)) == self.crc


class FileChecksums(NamedTuple):
    """Those of a file's first `end` bytes. A large file has too many for an object each."""

    crcs: Sequence[int] = ()
    end: int = 0

    def blocks(self) -> Iterator[Block]:
        for first in range(0, self.end, BLOCK_BYTES):
            yield Block(first, min(BLOCK_BYTES, self.end - first), self.crcs[first // BLOCK_BYTES])

    def match(self, numbers: list[int], data: memoryview) -> bool:
        """One pass checks them all, since each lets other threads run and then waits its turn."""
        expected = covered = 0
        for number in numbers:
            if (size := min(BLOCK_BYTES, self.end - number * BLOCK_BYTES)) <= 0:
                break
            if self.crcs[number] == _NO_CRC:
                return False
            expected, covered = crc32_combine(expected, self.crcs[number], size), covered + size
        return crc32(data[:covered]) == expected


class Checksums:
    """One data file's committed checksums, loaded at their first use. Any thread may use them.

    Bytes that the running transaction has added have none yet, and pass.
    """

    def __init__(self, path: Path, load: Callable[[Path], FileChecksums]) -> None:
        self._path, self._load = path, load
        self._loaded: FileChecksums | None = None
        self._lock = threading.Lock()

    def checked(self, numbers: list[int], read: Callable[[], memoryview]) -> memoryview:
        """Check what `read` gives: the blocks with these rising numbers, one after the other."""
        loaded = None
        for _ in range(2):  # A repair may have replaced the loaded checksums.
            # They are loaded first, or a commit in between would cover more than was read.
            loaded = self._other_than(loaded)
            if loaded.match(numbers, data := read()):
                return data
        raise DamagedFileError(self._path, "does not match its checksum")

    def _other_than(self, stale: FileChecksums | None) -> FileChecksums:
        with self._lock:
            if self._loaded is None or self._loaded is stale:
                self._loaded = self._load(self._path)
            return self._loaded

    def verify_all(self) -> None:
        with open_data_file(self._path) as file:
            checksums = self._load(self._path)
            if not all(each.is_intact_in(file) for each in checksums.blocks()):
                raise DamagedFileError(self._path, "does not match its checksum")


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

    def __init__(self, db: Database) -> None:
        self._db = db

    def of(self, path: Path) -> FileChecksums:
        """Read as one text, which takes a tenth of the time of a row for each block."""
        crcs, end = self._db.execute(
            """SELECT json_group_array(crc), coalesce(sum(size), 0)
               FROM (SELECT crc, size FROM checksums WHERE file = ? ORDER BY start)""",
            (path.name,),
        ).get
        return FileChecksums(json.loads(crcs), end)

    def is_missing_or_short(self, path: Path) -> bool:
        """Find the damage that shows without reading the file."""
        return not os.path.exists(path) or size_on_disk(path) < self._last_block(path).end

    def damaged_blocks(self, path: Path) -> list[Block]:
        """Read the whole file, and return the blocks that do not match."""
        checksums = self.of(path)
        with path.open("rb") as file:
            return [b for b in checksums.blocks() if not b.is_intact_in(file)]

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
            self._put(path, [block._replace(crc=crc32(file.read(block.size)))])

    def update(self, sizes: Mapping[Path, int], progress: Progress) -> list[Path]:
        """Cover the first `sizes[path]` bytes of each file, and drop other files' checksums.

        Bytes that are covered already are not read again, so damage is never taken as correct.
        Returns the files that have grown.
        """
        used, name = {path.name for path in sizes}, ""
        following = "SELECT min(file) FROM checksums WHERE file > ?"
        while name := self._db.execute(following, (name,)).get:
            if name not in used:
                self._db.execute("DELETE FROM checksums WHERE file = ?", (name,))
        grown = []
        for path, size in sizes.items():
            last, end = self._last_block(path), min(size, size_on_disk(path))
            if end > last.end:
                self._put(path, _new_blocks(path, last, end, progress))
                grown.append(path)
        return grown

    def _last_block(self, path: Path) -> Block:
        query = "SELECT start, size, crc FROM checksums WHERE file = ? ORDER BY start DESC LIMIT 1"
        return Block._make(self._db.execute(query, (path.name,)).fetchone() or (0, 0, 0))

    def _put(self, path: Path, blocks: Iterable[Block]) -> None:
        self._db.executemany(
            "INSERT OR REPLACE INTO checksums VALUES (?, ?, ?, ?)",
            ((path.name, *block) for block in blocks),
        )


def _new_blocks(path: Path, last: Block, end: int, progress: Progress) -> Iterator[Block]:
    """Continue from the last block, up to `end`."""
    start, crc = last.start, last.crc
    is_long = end - start > _REPORTED_BYTES
    with path.open("rb") as file:
        position = file.seek(last.end)
        while part := file.read(min(BLOCK_BYTES - position % BLOCK_BYTES, end - position)):
            if position % BLOCK_BYTES == 0:
                start, crc = position, 0
            position, crc = position + len(part), crc32(part, crc)
            yield Block(start, position - start, crc)
            if is_long and position % _REPORTED_BYTES == 0:
                progress("Computing checksums", position, end)
    if is_long:
        progress("Computing checksums", end, end)
