"""Find the image that a cell names.

A cell is first taken as a path. If nothing is there, it is matched against the images under the
table's folder: by name, with or without the suffix, and by as many of its folders as agree.
"""

import contextlib
import functools
import logging
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias
from urllib.parse import unquote

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.images.folders import find_images
from comparelearn.inputs.images.suffixes import RAW_SUFFIXES
from comparelearn.inputs.images.walk import is_folder
from comparelearn.inputs.tables.split_names import split_in
from comparelearn.logic import normalise
from comparelearn.utils.arguments import argument
from comparelearn.utils.paths import check_spelling
from comparelearn.utils.printable import printable
from comparelearn.utils.spellings import real_path

Locate: TypeAlias = Callable[[Sequence[str]], list[str]]
Fits: TypeAlias = dict[str, list[str]]
"""Cell -> the files that fit it best. A cell that nothing fits is absent."""
_Parts: TypeAlias = tuple[str, ...]
"""The normalised folders and name of a path."""

_LOG = logging.getLogger(__name__)
_LOCAL_FILES = re.compile(r".*/\?d=")  # Label Studio: /data/local-files/?d=photos/a.jpg
_UPLOAD_PREFIX = re.compile(r"(?<=/)[0-9a-f]{8}-(?=[^/]+$)")  # And /data/upload/3/cb044c20-a.jpg
_WHOLE_NUMBER = re.compile(r"0*(\d+?)(?:\.0+)?")


class FileFinder:
    """Turns cells into paths, in time that is linear in the cells and the files.

    Args:
        folder: Where relative paths start, and where images are searched for.
        split: Among several files that fit, prefer the one in a folder of this split.
    """

    def __init__(self, folder: Path, split: str | None = None) -> None:
        self.folder = str(folder)
        self._split = split
        self._as_path = functools.cache(self._literal_path)
        self._folders: dict[str, str] = {}
        self._entries: dict[str, dict[str, list[str]]] = {}
        self._files: set[str] = set()
        """The files in the folders that `_entry` has listed."""

    def for_cells(self, cells: Sequence[str]) -> Locate:
        """A function that locates any of these cells. They are all matched at its first call.

        A cell that nothing fits keeps its path, under which the workspace may know the image.
        """

        @functools.cache
        def matched() -> tuple[Fits, dict[str, str]]:
            fits = self.fits(cells)
            return fits, _rivals(fits, self._as_path)

        def locate(wanted: Sequence[str]) -> list[str]:
            fits, rivals = matched()
            for cell in wanted:
                _refuse_ambiguous(cell, fits.get(cell, []), rivals.get(cell))
            self._tell_of_moved({cell: fits[cell][0] for cell in wanted if cell in fits})
            return [fits[cell][0] if cell in fits else self._as_path(cell) for cell in wanted]

        return locate

    def fits(self, cells: Iterable[str]) -> Fits:
        paths = {cell: self._as_path(cell) for cell in cells}
        fits = {cell: [path] for cell, path in paths.items() if path in self._files}
        # A file that one cell names better is not offered to another: if cats/1.jpg is gone,
        # dogs/1.jpg must not stand in for it.
        taken = {path for (path,) in fits.values()}
        pending = {cell: _spellings(cell) for cell in paths if cell not in fits}
        while pending:
            found = self._search({cell: next(each, ()) for cell, each in pending.items()}, taken)
            fits |= {c: own for c, own in found.items() if own and self._may_be(paths[c], own[0])}
            pending = {cell: pending[cell] for cell, own in found.items() if not own}
        return fits

    def _search(self, spelled: dict[str, _Parts], taken: set[str]) -> Fits:
        """Match the longest ends of the paths first. Every cell with a spelling is returned."""
        found: Fits = {cell: [] for cell, parts in spelled.items() if parts}
        longest = max(map(len, spelled.values()))
        for length in range(min(longest, self._depth) if longest else 0, 0, -1):
            cells_ending = defaultdict(list)
            for cell, own in found.items():
                if not own and len(spelled[cell]) >= length:
                    cells_ending[spelled[cell][-length:]].append(cell)
            for end, files in self._files_ending(cells_ending.keys(), length, taken).items():
                found |= dict.fromkeys(cells_ending[end], self._preferred(files))
                taken.update(files if len(files) == 1 else ())
        return found

    def _files_ending(
        self, ends: Iterable[_Parts], length: int, taken: set[str]
    ) -> dict[_Parts, list[str]]:
        files: dict[_Parts, list[str]] = defaultdict(list)
        if wanted := set(ends):
            for path, folders, names in self._images:
                if path not in taken and len(folders) >= length - 1:
                    start = folders[len(folders) - length + 1 :]
                    for end in wanted.intersection((*start, name) for name in names):
                        files[end].append(path)
        return files

    def _preferred(self, files: list[str]) -> list[str]:
        if len({os.path.splitext(file)[0] for file in files[:3]}) == 1:  # A RAW file and its JPEG.
            files = [file for file in files if not file.lower().endswith(RAW_SUFFIXES)] or files
        if len(files) == 1 or self._split is None:
            return files
        folders = (Path(file).relative_to(self.folder).parts[:-1] for file in files)
        own = [f for f, up in zip(files, folders, strict=True) if self._split in map(split_in, up)]
        return own or files

    def _may_be(self, named: str, found: str) -> bool:
        """Whether a file may be the one that a cell names, though the cell has another folder.

        If that folder exists, the named file may just be gone. So the other one is taken only if
        names are known to identify images: no two under the table's folder share one.
        """
        folder = _folder_of(named)
        if found.startswith(folder) or not os.path.isdir(folder):
            return True
        return not self._names_repeat

    def _tell_of_moved(self, found: dict[str, str]) -> None:
        moved = [
            (cell, path)
            for cell, path in found.items()
            if path != (named := self._as_path(cell)) and not path.startswith(_folder_of(named))
        ]
        if moved:
            _LOG.warning(
                "Found %s of the images in another folder than the labels say: %s is %s.",
                f"{len(moved):,}",
                *map(printable, moved[0]),
            )

    @functools.cached_property
    def _images(self) -> list[tuple[str, _Parts, _Parts]]:
        """Each image under the folder: its path, its folders, and the names that it answers to."""
        above = len(os.path.dirname(self.folder))
        folders = functools.cache(lambda folder: _parts(folder[above:]))
        images: list[tuple[str, _Parts, _Parts]] = []
        for path in find_images(self.folder, lambda _: None):
            folder, _, name = path.rpartition(os.sep)
            stem = (name := normalise(name)).rpartition(".")[0]
            images.append((path, folders(folder), (name, stem, _as_number(stem))))
        return images

    @functools.cached_property
    def _depth(self) -> int:
        return max((len(folders) + 1 for _, folders, _ in self._images), default=0)

    @functools.cached_property
    def _names_repeat(self) -> bool:
        return len({names[0] for _, _, names in self._images}) < len(self._images)

    def _literal_path(self, cell: str) -> str:
        """The cell as a path, even if its slashes, letter case or Unicode form differ."""
        check_spelling(cell)
        if "\\" in cell and not os.path.exists(os.path.join(self.folder, cell)):
            cell = cell.replace("\\", "/")
        folder, name = os.path.split(cell)
        if folder not in self._folders:
            parts = Path(os.path.expanduser(folder)).parts
            self._folders[folder] = real_path(functools.reduce(self._entry, parts, self.folder))
        return self._entry(self._folders[folder], name)

    def _entry(self, folder: str, name: str) -> str:
        """The entry of this name, or else the only one that differs in case or Unicode form."""
        if folder not in self._entries:
            self._entries[folder] = {}
            with contextlib.suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    self._entries[folder].setdefault(normalise(entry.name), []).append(entry.name)
                    if not is_folder(entry):
                        self._files.add(entry.path)
        alike = self._entries[folder].get(normalise(name), [])
        return os.path.join(folder, alike[0] if len(alike) == 1 else name)


def _spellings(cell: str) -> Iterator[_Parts]:
    """The paths that a cell may stand for, the most literal first."""
    parts = _parts(cell)
    yield parts
    address = unquote(_LOCAL_FILES.sub("/", cell, count=1).partition("?")[0])
    others = [_parts(address), _parts(_UPLOAD_PREFIX.sub("", address))] if "/" in cell else []
    others.append((*parts[:-1], _as_number(parts[-1])) if parts else parts)
    yield from (other for other in dict.fromkeys(others) if other != parts)


def _folder_of(path: str) -> str:
    """With its last slash."""
    return path[: path.rfind(os.sep) + 1]


def _parts(path: str) -> _Parts:
    return tuple(p for p in normalise(path).replace("\\", "/").split("/") if p not in ("", "."))


def _as_number(stem: str) -> str:
    """One spelling for 000012, 12 and 12.0, which spreadsheets mix up. No name has a slash."""
    return f"/{number[1]}" if (number := _WHOLE_NUMBER.fullmatch(stem)) else stem


def _rivals(fits: Fits, as_path: Callable[[str], str]) -> dict[str, str]:
    """Cell -> a cell that names another folder, where one and the same file fits both."""
    first: dict[str, str] = {}
    rivals: dict[str, str] = {}
    for cell, files in fits.items():
        other = first.setdefault(files[0], cell)
        if other != cell and _folder_of(as_path(cell)) != _folder_of(as_path(other)):
            rivals |= {cell: other, other: cell}
    return rivals


def _refuse_ambiguous(cell: str, files: list[str], rival: str | None) -> None:
    if len(files) > 1:
        more = f", and {len(files) - 2:,} more" if len(files) > 2 else ""
        raise ComparelearnError(
            f"{cell!r} fits both {printable(files[0])} and {printable(files[1])}{more}. Name the "
            f"right folder with {argument('images')}, or give more of the path in the labels."
        )
    if rival is not None:
        raise ComparelearnError(
            f"{cell!r} and {rival!r} are different files, but only {printable(files[0])} fits "
            f"them. Name their folder with {argument('images')}, or correct the labels."
        )
