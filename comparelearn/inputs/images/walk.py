"""Walk folders for their images, and count what is passed over."""

import functools
import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from comparelearn.inputs.images import apple_photos
from comparelearn.inputs.images.housekeeping import HIDDEN_FILES, is_housekeeping
from comparelearn.inputs.images.sidecars import SIDECAR_SUFFIXES
from comparelearn.inputs.images.suffixes import IMAGE_SUFFIXES
from comparelearn.store.recognise import holds_workspace
from comparelearn.utils.spellings import real_path

SILENTLY = ""
"""The kind of what is passed over without being counted."""
NO_SUFFIX = "(no suffix)"
_HIDDEN_IN_PHOTOS = "(hidden or deleted in Photos)"


class Rules:
    """What a walk passes over. Each check returns the kind to count it under, or None to read."""

    def __init__(self) -> None:
        self._library_of = functools.lru_cache(1)(apple_photos.library_of)
        self._hidden_in = functools.cache(apple_photos.hidden_in)

    def is_hidden_in_photos(self, folder: str, name: str) -> bool:
        library = self._library_of(folder)
        return library is not None and self._hidden_in(library)(name)

    def for_folder(self, path: str) -> str | None:
        name = os.path.basename(path)
        return SILENTLY if name.startswith(".") else name if is_housekeeping(path) else None

    def for_file(self, folder: str, name: str) -> str | None:
        if name.startswith(HIDDEN_FILES):
            return SILENTLY
        if name.lower().endswith(IMAGE_SUFFIXES):
            return _HIDDEN_IN_PHOTOS if self.is_hidden_in_photos(folder, name) else None
        return os.path.splitext(name)[1].lower() or NO_SUFFIX

    def for_link(self, path: str, real: str) -> str | None:
        """As `for_folder`, for the real place of a folder that was reached through a link."""
        return None

    def spelling(self, path: str, real: str) -> str:
        """The path under which to list a folder that was reached through a link."""
        return path


class Walk:
    """Visits no folder twice, and follows links last, so that a folder's own path is preferred.

    Attributes:
        passed_over: A suffix -> a number of files, or a folder's name -> a number of folders.
        with_sidecars: The folders that have files which may give an image's date.
    """

    def __init__(self, on_error: Callable[[OSError], None], rules: Rules | None = None) -> None:
        self.passed_over: Counter[str] = Counter()
        self.with_sidecars: set[str] = set()
        self._on_error = on_error
        self._rules = rules or Rules()
        self._visited: set[str] = set()
        self._links: deque[tuple[str, str]] = deque()

    def images(self, roots: Iterable[str]) -> Iterator[str]:
        """The image files under these folders, in order. No rule applies to a root itself."""
        for root in roots:
            yield from self._tree(root, real_path(root), root)
        while self._links:
            link, root = self._links.popleft()
            real = real_path(link)
            # A link to a folder above the root would add files that were not asked for.
            if not Path(root).is_relative_to(real):
                yield from self._tree(link, real, root)

    def _tree(self, top: str, real_top: str, root: str) -> Iterator[str]:
        waiting = [(top, real_top)]
        while waiting:
            folder, real = waiting.pop()
            if real in self._visited:
                continue
            if folder not in (real, root):
                if self._counted(self._rules.for_link(folder, real)):
                    continue
                folder = self._rules.spelling(folder, real)
            files, folders = self._entries(folder)
            if folder != root and holds_workspace(folder, files):
                continue
            self._visited.add(real)
            prefix, kind_of = os.path.join(folder, ""), self._rules.for_file
            for name in files:
                if (kind := kind_of(folder, name)) is None:
                    yield prefix + name
                else:
                    self._counted(kind)
                    if kind in SIDECAR_SUFFIXES:
                        self.with_sidecars.add(folder)
            inside = [e for e in folders if not self._counted(self._rules.for_folder(e.path))]
            self._links += ((e.path, root) for e in inside if e.is_symlink())
            plain = (e for e in reversed(inside) if not e.is_symlink())
            waiting += ((e.path, os.path.join(real, e.name)) for e in plain)

    def _entries(self, folder: str) -> tuple[list[str], list[os.DirEntry[str]]]:
        """The names of a folder's files, and its subfolders, in order."""
        files, folders = [], []
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if is_folder(entry):
                        folders.append(entry)
                    else:
                        files.append(entry.name)
        except OSError as error:
            self._on_error(error)
            return [], []
        return sorted(files), sorted(folders, key=lambda entry: entry.name)

    def _counted(self, kind: str | None) -> bool:
        """Count something if it is passed over, and return whether it is."""
        if kind:
            self.passed_over[kind] += 1
        return kind is not None


def is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link that leads to itself, or into a folder that may not be read.
        return False
