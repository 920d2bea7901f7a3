"""The patterns of `index --exclude`. They are those of .gitignore, but ignore letter case."""

import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from comparelearn.errors import ComparelearnError
from comparelearn.utils.arguments import argument
from comparelearn.utils.paths import absolute, check_spelling

_ALL_INSIDE = re.compile(r"(?<=[^/*])/\*{1,2}$")
_ANY_FOLDER = re.compile(r"^\*/(?=.*/)")


class Exclusion:
    """One pattern, which applies under one folder."""

    def __init__(self, folder: str, pattern: str) -> None:
        import pathspec

        self.folder, self.pattern = folder, pattern
        self._start = len(os.path.join(folder, ""))
        # People write private/* and */private/* for the folder itself, wherever it lies.
        line = _ANY_FOLDER.sub("**/", _ALL_INSIDE.sub("/", _folded(pattern)))
        # A pattern also matches its own text, since folders have names such as [2019] and #old.
        literal = re.sub(r"([\\\[\]#! ])", r"\\\1", line)
        lines = [literal] if line[0] in "#!" or "\\" in line else [literal, line]
        try:
            self._spec = pathspec.GitIgnoreSpec.from_lines(lines, backend="simple")
        except (ValueError, re.error) as error:
            raise ComparelearnError(f"Cannot exclude {pattern!r}: {error}.") from error

    def matches(self, path: str, is_folder: bool) -> bool:
        """Whether a path under the folder, or any folder on the way to it, fits the pattern."""
        return self._spec.match_file(_folded(path[self._start :]) + "/" * is_folder)


def exclusions_for(folders: Sequence[str], patterns: Sequence[str]) -> list[Exclusion]:
    """Apply patterns, as the user typed them, to the folders that are being indexed."""
    exclusions = []
    for pattern in patterns:
        if not pattern.strip("/ "):
            raise ComparelearnError(f"A pattern of {argument('exclude')} is empty.")
        check_spelling(pattern)
        if not folders:
            raise ComparelearnError(f"{argument('exclude')} applies to folders. Name one.")
        own = [
            Exclusion(folder, each) for folder in folders for each in pattern_under(folder, pattern)
        ]
        if not own:
            raise ComparelearnError(
                f"Cannot exclude {pattern}: it does not lie under {' or '.join(folders[:3])}."
            )
        exclusions += own
    return exclusions


def pattern_under(folder: str, pattern: str) -> list[str]:
    """A pattern as it applies under a folder. One that a shell completed starts elsewhere."""
    pattern = pattern.replace(os.sep, "/")
    path = Path(absolute(pattern))
    start, _, rest = pattern.rstrip("/").partition("/")
    is_path = rest and os.path.isdir(os.path.expanduser(f"{start}/"))
    if is_path and Path(folder) in path.parents:
        return [f"/{path.relative_to(folder).as_posix()}"]
    is_elsewhere = pattern.startswith(("../", "~/")) or (
        os.path.isabs(pattern) and os.path.exists(path)
    )
    if is_elsewhere and not os.path.lexists(f"{folder}/{pattern}"):
        return []
    return [pattern.removeprefix(".") if pattern.startswith("./") else pattern]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()
