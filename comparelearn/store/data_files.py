"""The folder of files that the catalogue points at."""

import contextlib
import re
import uuid
from collections.abc import Callable, Collection
from pathlib import Path

from comparelearn.store.checksums import Checksums, FileChecksums

_OURS = re.compile(r"[0-9a-f]{32}\.(f16|f32|i8|u8|safetensors)(\.partial)?")


class DataFiles:
    """The files in `data/`. Names are random: none comes from a user, and none is reused."""

    def __init__(
        self,
        workspace: Path,
        load_checksums: Callable[[Path], FileChecksums] = lambda _: FileChecksums(),
    ) -> None:
        self._folder = workspace / "data"
        self._created: list[str] = []
        self._load_checksums = load_checksums
        self._checksums: dict[str, Checksums] = {}

    def __getitem__(self, name: str) -> Path:
        return self._folder / name

    def checksums(self, name: str) -> Checksums:
        if name not in self._checksums:
            self._checksums[name] = Checksums(self[name], self._load_checksums)
        return self._checksums[name]

    def new(self, suffix: str) -> str:
        self._folder.mkdir(0o700, exist_ok=True)
        self._created.append(f"{uuid.uuid4().hex}.{suffix}")
        return self._created[-1]

    def names(self) -> list[str]:
        return [path.name for path in self._folder.glob("*") if _OURS.fullmatch(path.name)]

    def remove_all_but(self, kept: Collection[str]) -> None:
        self._remove(set(self.names()).difference(kept))

    def remove_new(self) -> None:
        """Remove the files that a failed transaction created."""
        self._remove(self._created)

    def _remove(self, names: Collection[str]) -> None:
        for name in names:
            # Windows refuses while a reader has the file open. The next writer tries again.
            with contextlib.suppress(PermissionError):
                self[name].unlink(missing_ok=True)
