"""The folder of files that the catalogue points at."""

import contextlib
import re
import uuid
from collections.abc import Collection
from pathlib import Path

_OURS = re.compile(r"[0-9a-f]{32}\.(f16|f32|i8|u8|safetensors)(\.partial)?")


class DataFiles:
    """The files in `data/`. Names are random: none comes from a user, and none is reused."""

    def __init__(self, workspace: Path) -> None:
        self._folder = workspace / "data"
        self._created: list[str] = []

    def __getitem__(self, name: str) -> Path:
        return self._folder / name

    def new(self, suffix: str) -> str:
        self._folder.mkdir(exist_ok=True)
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
