"""A matrix on disk that only grows at its end."""

import io
import threading
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numkong
import numpy as np
from numpy.typing import NDArray

from comparelearn.arrays import Bools, Floats, Ints
from comparelearn.errors import DamagedFileError
from comparelearn.store.checksums import (
    Checksums,
    open_data_file,
    size_on_disk,
)
from comparelearn.store.row_reader import RowReader
from comparelearn.utils.saving import sync_file

_BYTES_AT_ONCE = 16_000_000


@dataclass(frozen=True)
class Matrix:
    """Rows without a header. The catalogue says how many count, so rows that a killed writer
    left behind are never read, and the next writer overwrites them."""

    path: Path
    width: int
    dtype: str
    regions: int | None = None
    """The number of vectors in a row, if it has one for each region."""
    checksums: Checksums | None = field(default=None, compare=False, repr=False)
    held_file: "_HeldFile | None" = field(default=None, compare=False, repr=False)

    def held(self) -> "Matrix":
        """The same, with its file kept open, so that it can be read after that is deleted."""
        return self if self.held_file else replace(self, held_file=_HeldFile(self.path))

    @property
    def row_shape(self) -> tuple[int, ...]:
        return (self.width,) if self.regions is None else (self.regions, self.width)

    @property
    def row_bytes(self) -> int:
        return (self.regions or 1) * self.width * np.dtype(self.dtype).itemsize

    def read(self, rows: Ints | slice) -> NDArray[Any]:
        """-> (rows, *row_shape), with floats as float32. Raises `DamagedFileError`.

        Unlike a memory map, this keeps no pages resident.
        """
        with self.held_file or open_data_file(self.path) as file:
            try:
                data = RowReader(file, self.row_bytes, self.checksums).read(rows)
            except EOFError:
                raise self._cut_short() from None
        values = data.view(self.dtype).reshape(-1, *self.row_shape)
        return _widened(values) if values.itemsize == 2 else values

    def write(self, start: int, values: NDArray[Any], *, after_gap: bool = False) -> None:
        """Write rows from `start` on, for the commit to sync. Earlier rows must exist, unless
        `after_gap`."""
        if values.shape[1:] != self.row_shape:
            raise ValueError(f"Rows of shape {values.shape[1:]} do not fit {self.row_shape}")
        if start and not after_gap and size_on_disk(self.path) < start * self.row_bytes:
            raise self._cut_short()
        self.create()
        with self.path.open("r+b") as file:
            file.seek(start * self.row_bytes)
            file.write(np.ascontiguousarray(values, self.dtype).data)

    def overwrite(self, rows: Mapping[int, NDArray[Any]]) -> None:
        """Replace single rows, durably. They fail their checksums unless they are as they were."""
        with self.path.open("r+b") as file:
            for row, values in rows.items():
                file.seek(row * self.row_bytes)
                file.write(np.ascontiguousarray(values, self.dtype).reshape(self.row_shape).data)
            sync_file(file)

    def create(self) -> bool:
        """Make the file if it is missing, and return whether it was."""
        if is_missing := not self.path.exists():
            self.path.parent.mkdir(0o700, exist_ok=True)
            self.path.touch()
        return is_missing

    def copy(self, rows: Ints, path: Path, written: Bools | None = None) -> None:
        """Copy these rows to a new matrix. Those that were never `written` become zeros."""
        path.touch()
        step = 1 + _BYTES_AT_ONCE // self.row_bytes
        for start in range(0, len(rows), step):
            part = rows[start : start + step]
            values = np.zeros((len(part), *self.row_shape), self.dtype)
            present = slice(None) if written is None else written[part]
            values[present] = self.read(part[present])
            replace(self, path=path).write(start, values)

    def _cut_short(self) -> DamagedFileError:
        return DamagedFileError(self.path, "is cut short" if self.path.exists() else "is missing")


class _HeldFile:
    """Lends an open file to one thread at a time."""

    def __init__(self, path: Path) -> None:
        self._file, self._lock = open_data_file(path), threading.Lock()
        weakref.finalize(self, self._file.close)

    def __enter__(self) -> io.BufferedReader:
        self._lock.acquire()
        return self._file

    def __exit__(self, *_: object) -> None:
        self._lock.release()


def _widened(halves: Floats) -> Floats:
    """float16 -> float32 by the CPU's own instruction. numpy's `astype` would dominate a scan."""
    floats = np.empty(halves.shape, np.float32)
    numkong.astype(halves, "float32", out=floats)
    return floats
