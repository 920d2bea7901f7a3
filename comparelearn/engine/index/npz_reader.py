"""Read precomputed embeddings from an .npz file, in chunks."""

import contextlib
import itertools
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, cast, get_args

import numpy as np
from numpy.typing import NDArray

from comparelearn.arrays import FINAL, MIDDLE, Features, View
from comparelearn.backbones import PRECISIONS
from comparelearn.errors import ComparelearnError
from comparelearn.utils.spellings import name_on_disk, real_path

MEMBERS = {FINAL: "embeddings", MIDDLE: "middle"}
"""Layer -> the name of its array in the file. Only the first is required."""


class _Array:
    """A member of an .npz file. `np.load` would hold all of it in memory."""

    def __init__(self, source: Path, name: str) -> None:
        self._source, self._name = source, name
        with self._open():
            pass

    def parts(self, rows: int) -> Iterator[NDArray[Any]]:
        if self._column_major:  # Column-major data cannot be read row by row.
            with np.load(self._source) as file:
                yield from np.split(file[self._name], range(rows, self.shape[0], rows))
            return
        with self._open() as stream:
            for start in range(0, self.shape[0], rows):
                shape = min(rows, self.shape[0] - start), *self.shape[1:]
                content = stream.read(int(np.prod(shape)) * self.dtype.itemsize)
                yield np.frombuffer(content, self.dtype).reshape(shape)

    @contextlib.contextmanager
    def _open(self) -> Iterator[Any]:
        with zipfile.ZipFile(self._source) as archive, archive.open(f"{self._name}.npy") as stream:
            formats = np.lib.format
            is_first = formats.read_magic(stream) == (1, 0)
            read = formats.read_array_header_1_0 if is_first else formats.read_array_header_2_0
            self.shape, self._column_major, self.dtype = read(stream)
            if self.dtype.hasobject:
                raise ValueError(f"`{self._name}` is a pickle")
            size = int(np.prod(self.shape)) * self.dtype.itemsize
            if archive.getinfo(stream.name).file_size - stream.tell() < size:
                raise ValueError(f"`{self._name}` is truncated")
            yield stream


class ReadyEmbeddings:
    """An .npz file of embeddings. It is fully validated on opening, before any is imported."""

    def __init__(self, source: Path) -> None:
        self.source = source
        if not zipfile.is_zipfile(source):
            problem = "is not an .npz file" if source.exists() else "does not exist"
            raise ComparelearnError(f"{source} {problem}.")
        try:
            self._read()
        except (ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise ComparelearnError(
                f"Cannot read {source}: {error}. It must hold plain arrays of strings and numbers; "
                "save paths with np.array(paths, dtype=str)."
            ) from error

    def __len__(self) -> int:
        """The number of distinct paths."""
        return int(self._is_last.sum())

    def parts(self, rows: int) -> Iterator[tuple[list[str], Features]]:
        """Absolute paths, with their features. Of a path's rows, the last wins."""
        streams = (array.parts(rows) for array in self._layers.values())
        for turn, blocks in enumerate(zip(*streams, strict=True)):
            part = slice(turn * rows, (turn + 1) * rows)
            kept = self._is_last[part]
            features = {name: each[kept] for name, each in zip(self._layers, blocks, strict=True)}
            yield [*itertools.compress(self._paths[part], kept)], features

    def _read(self) -> None:
        with np.load(self.source, allow_pickle=False) as file:
            if absent := {"paths", "embeddings"}.difference(file):
                raise ComparelearnError(f"{self.source} has no array named {min(absent)!r}.")
            self.backbone = os.fsdecode(file["backbone"].item()) if "backbone" in file else None
            named = str(file["precision"]) if "precision" in file else None
            self.precision = named if named in PRECISIONS else None
            view = os.fsdecode(file["view"].item()) if "view" in file else "crop"
            if view not in get_args(View):
                raise ComparelearnError(f'`view` in {self.source} must be "frame" or "crop".')
            self.view = cast(View, view)
            members = {layer: name for layer, name in MEMBERS.items() if name in file.files}
            if damaged := file.zip.testzip():
                raise ValueError(f"{damaged} in it is damaged")
        paths = _Array(self.source, "paths")
        self._layers = {layer: _Array(self.source, name) for layer, name in members.items()}
        for layer, vectors in self._layers.items():
            shape = vectors.shape
            is_table = len(shape) == 2 and paths.shape == shape[:1] and shape[1] > 0
            if not is_table or paths.dtype.kind not in "US" or vectors.dtype.kind not in "fiu":
                raise ComparelearnError(
                    f"{self.source} must have one path (a string) for each row of numbers, but "
                    f"`paths` is {paths.dtype} {paths.shape} and `{members[layer]}` is "
                    f"{vectors.dtype} {shape}."
                )
        self.rows, self.width = self._layers[FINAL].shape
        given = (path for part in paths.parts(10_000) for path in part.tolist())
        self._paths = _absolute(self.source.parent, given)
        self._is_last = np.zeros(self.rows, bool)
        self._is_last[[*dict(zip(self._paths, itertools.count())).values()]] = True


def _absolute(base: Path, paths: Iterable[str | bytes]) -> list[str]:
    """As `absolute`, but resolving each folder once, for a million paths."""
    resolved: dict[str, str] = {}
    result = []
    for path in paths:
        folder, name = os.path.split(os.fsdecode(path))
        if not name or "\0" in folder + name:
            raise ComparelearnError(f"{path!r} is not the path of a file.")
        if folder not in resolved:
            resolved[folder] = real_path(base / folder)
        result.append(os.path.join(resolved[folder], name_on_disk(resolved[folder], name)))
    return result
