"""What a workspace's scans cover: what was named, less what was dropped or excluded under it."""

import functools
import os
from collections.abc import Iterable, Iterator, Sequence

from comparelearn.engine.index.exclusions import Exclusion
from comparelearn.inputs.images.housekeeping import is_housekeeping
from comparelearn.inputs.images.walk import SILENTLY, Rules


class Scope(Rules):
    """The rules of a scan. The nearest path that was named or dropped decides for all under it.

    Args:
        named: The folders and files that were given to `index`.
        dropped: Those that were given to `drop`.
        exclusions: The patterns to pass over.
        data_sets: Files and folders whose images are scanned as copies, and so are not counted.
    """

    def __init__(
        self,
        named: Iterable[str],
        dropped: Iterable[str] = (),
        exclusions: Iterable[Exclusion] = (),
        data_sets: Iterable[str] = (),
    ) -> None:
        super().__init__()
        self.named = set(named)
        self._data_sets = set(data_sets)
        self._dropped = set(dropped) - self.named
        self._exclusions: dict[str, list[Exclusion]] = {}
        for exclusion in exclusions:
            self._exclusions.setdefault(exclusion.folder, []).append(exclusion)
        self._exclusions_in = functools.cache(self._find_exclusions_in)
        self._is_left_out = functools.cache(self._is_folder_left_out)

    def for_folder(self, path: str) -> str | None:
        if path in self._data_sets:
            return SILENTLY
        if path in self.named:
            return None
        return self._users_reason(path, is_folder=True) or super().for_folder(path)

    def for_file(self, folder: str, name: str) -> str | None:
        kind = super().for_file(folder, name)
        if kind is None and not (self._dropped or self._exclusions):
            return None
        path = os.path.join(folder, name)
        if path in self.named or path in self._data_sets:
            return SILENTLY if kind is not None else None
        return self._users_reason(path, is_folder=False) if kind is None else kind

    def for_link(self, path: str, real: str) -> str | None:
        return os.path.basename(path) if self._is_left_out(real) else None

    def spelling(self, path: str, real: str) -> str:
        return real if self.source_of(real) else path

    def source_of(self, path: str) -> str | None:
        """The nearest of the named paths that is this one, or above it."""
        return next((each for each in upwards(path) if each in self.named), None)

    def leaves_out(self, file: str) -> bool:
        """Whether a file was dropped or excluded, or lies in a program's own folder."""
        if file in self.named:
            return False
        folder, name = os.path.split(file)
        is_unwanted = self._users_reason(file, False) or self.is_hidden_in_photos(folder, name)
        return bool(is_unwanted) or self._is_left_out(folder)

    def _is_folder_left_out(self, folder: str) -> bool:
        if folder in self.named or (parent := os.path.dirname(folder)) == folder:
            return folder in self._dropped
        if self._users_reason(folder, is_folder=True):
            return True
        return (is_housekeeping(folder) and bool(self.source_of(folder))) or self._is_left_out(
            parent
        )

    def _users_reason(self, path: str, is_folder: bool) -> str | None:
        """The name under which a path was dropped, or the pattern that excludes it."""
        if path in self._dropped:
            return os.path.basename(path)
        exclusions = self._exclusions_in(os.path.dirname(path)) if self._exclusions else ()
        return next((each.pattern for each in exclusions if each.matches(path, is_folder)), None)

    def _find_exclusions_in(self, folder: str) -> Sequence[Exclusion]:
        parent = os.path.dirname(folder)
        inherited = self._exclusions_in(parent) if parent != folder else ()
        if folder in self.named:  # Naming a folder lifts the patterns that exclude it.
            inherited = [each for each in inherited if not each.matches(folder, is_folder=True)]
        return [*inherited, *self._exclusions.get(folder, ())]


def is_under(path: str, folders: set[str]) -> bool:
    """Whether a path is one of these, or lies under one."""
    return not folders.isdisjoint(upwards(path))


def upwards(path: str) -> Iterator[str]:
    yield path
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)
