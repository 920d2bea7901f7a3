"""Read rows from a data file in whole blocks, since those are what the checksums cover."""

import functools
import io
import itertools
import os
import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from comparelearn.arrays import Ints
from comparelearn.store import checksums

_BLOCKS_AT_ONCE = 32


class RowReader(NamedTuple):
    file: io.BufferedReader
    row_bytes: int
    expected: checksums.Checksums | None

    def read(self, rows: Ints | slice) -> NDArray[np.uint8]:
        """The rows' bytes. Raises EOFError if the file ends before one of them does."""
        return self._run(rows) if isinstance(rows, slice) else self._scattered(rows)

    def _run(self, rows: slice) -> NDArray[np.uint8]:
        if not (size := (rows.stop - rows.start) * self.row_bytes):
            return np.zeros(0, np.uint8)
        first, offset = divmod(rows.start * self.row_bytes, checksums.BLOCK_BYTES)
        numbers = first + np.arange((offset + size - 1) // checksums.BLOCK_BYTES + 1)
        return self._blocks(numbers, offset + size)[offset : offset + size]

    def _scattered(self, rows: Ints) -> NDArray[np.uint8]:
        size, block, order = self.row_bytes, checksums.BLOCK_BYTES, np.argsort(rows, kind="stable")
        firsts, offsets = np.divmod(np.asarray(rows, np.int64)[order] * size, block)
        lasts = firsts + (offsets + size - 1) // block
        # Each row adds the blocks that no earlier one needs. Its own are then `places` to `ends`.
        added = np.minimum(lasts - firsts + 1, np.diff(lasts, prepend=-1))
        ends = np.cumsum(added)
        places = ends - (lasts - firsts + 1)
        numbers = np.repeat(lasts + 1 - ends, added) + np.arange(added.sum())
        self._read_ahead(numbers)
        found = np.empty((len(rows), size), np.uint8)
        cuts = np.flatnonzero(np.diff(places // _BLOCKS_AT_ONCE, prepend=-1)).tolist()
        for start, stop in itertools.pairwise([*cuts, len(rows)]):
            starts = (places[start:stop] - places[start]) * block + offsets[start:stop]
            data = self._blocks(numbers[places[start] : ends[stop - 1]], starts[-1] + size)
            found[order[start:stop]] = sliding_window_view(data, size)[starts]
        return found

    def _read_ahead(self, numbers: Ints) -> None:
        """Ask for all the blocks at once, which halves the wait for a disk."""
        if sys.platform == "linux":
            for start, size in _runs(numbers):
                os.posix_fadvise(self.file.fileno(), start, size, os.POSIX_FADV_WILLNEED)

    def _blocks(self, numbers: Ints, least: int) -> NDArray[np.uint8]:
        """Join and check the blocks with these rising numbers. They must have `least` bytes."""
        read = functools.partial(self._unchecked, numbers, least)
        data = self.expected.checked(numbers.tolist(), read) if self.expected else read()
        return np.frombuffer(data, np.uint8)

    def _unchecked(self, numbers: Ints, least: int) -> memoryview:
        view, done = np.empty(len(numbers) * checksums.BLOCK_BYTES, np.uint8).data, 0
        for start, size in _runs(numbers):
            self.file.seek(start)
            end = done + size
            if (done := done + self.file.readinto(view[done:end])) < end:
                break
        if done < least:
            raise EOFError
        return view[:done]


def _runs(numbers: Ints) -> Iterator[tuple[int, int]]:
    """The start and the size, in bytes, of each run of consecutive blocks."""
    firsts, block = np.flatnonzero(np.diff(numbers, prepend=-2) > 1), checksums.BLOCK_BYTES
    sizes = np.diff(firsts, append=len(numbers)) * block
    return zip((numbers[firsts] * block).tolist(), sizes.tolist(), strict=True)
