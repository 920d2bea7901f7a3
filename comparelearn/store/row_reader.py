"""Read rows from a data file in whole blocks, since those are what the checksums cover."""

import functools
import io
import itertools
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
        found = np.empty((len(rows), size), np.uint8)
        cuts = np.flatnonzero(np.diff(places // _BLOCKS_AT_ONCE, prepend=-1)).tolist()
        for start, stop in itertools.pairwise([*cuts, len(rows)]):
            starts = (places[start:stop] - places[start]) * block + offsets[start:stop]
            data = self._blocks(numbers[places[start] : ends[stop - 1]], starts[-1] + size)
            found[order[start:stop]] = sliding_window_view(data, size)[starts]
        return found

    def _blocks(self, numbers: Ints, least: int) -> NDArray[np.uint8]:
        """Join and check the blocks with these rising numbers. They must have `least` bytes."""
        read = functools.partial(self._unchecked, numbers, least)
        data = self.expected.checked(numbers.tolist(), read) if self.expected else read()
        return np.frombuffer(data, np.uint8)

    def _unchecked(self, numbers: Ints, least: int) -> memoryview:
        block = checksums.BLOCK_BYTES
        data, done = np.empty(len(numbers) * block, np.uint8), 0
        runs, view = np.flatnonzero(np.diff(numbers, prepend=-2) > 1), data.data
        ends = np.append(runs[1:], len(numbers)) * block
        for start, end in zip((numbers[runs] * block).tolist(), ends.tolist(), strict=True):
            self.file.seek(start)
            if (done := done + self.file.readinto(view[done:end])) < end:
                break
        if done < least:
            raise EOFError
        return view[:done]
