"""Turn the cells of the file column into paths."""

import contextlib
import functools
import os
from pathlib import Path

from comparelearn.logic import normalise
from comparelearn.paths import check_spelling


class Locator:
    """Find the file that a cell names, even if its slashes, case or Unicode form differ."""

    def __init__(self, base: Path) -> None:
        self._base = str(base)
        self._folders: dict[str, str] = {}
        self._entries: dict[str, dict[str, list[str]]] = {}

    def __call__(self, cell: str) -> str:
        check_spelling(cell)
        if "\\" in cell and not os.path.exists(os.path.join(self._base, cell)):
            cell = cell.replace("\\", "/")
        folder, name = os.path.split(cell)
        if folder not in self._folders:
            parts = Path(os.path.expanduser(folder)).parts
            self._folders[folder] = os.path.realpath(
                functools.reduce(self._entry, parts, self._base)
            )
        return self._entry(self._folders[folder], name)

    def _entry(self, folder: str, name: str) -> str:
        """The entry of this name, or else the only one that differs in case or Unicode form."""
        if folder not in self._entries:
            self._entries[folder] = {}
            with contextlib.suppress(OSError):
                for entry in os.listdir(folder):
                    self._entries[folder].setdefault(normalise(entry), []).append(entry)
        alike = self._entries[folder].get(normalise(name), [])
        return os.path.join(folder, alike[0] if len(alike) == 1 else name)
