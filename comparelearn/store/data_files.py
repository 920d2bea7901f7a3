"""The folder of files that the catalogue points at."""

import contextlib
import re
import uuid
from collections.abc import Collection
from pathlib import Path

_OURS = re.compile(r"[0-9a-f]{32}\.(f16|f32|safetensors)(\.partial)?")


class DataFiles:
    """Names are random, so no name that a user chose becomes a path, and none is used twice."""

    def __init__(self, workspace: Path) -> None:
        self._folder = workspace / "data"

    def __getitem__(self, name: str) -> Path:
        return self._folder / name

    def new(self, suffix: str) -> str:
        self._folder.mkdir(exist_ok=True)
        return f"{uuid.uuid4().hex}.{suffix}"

    def names(self) -> list[str]:
        return [path.name for path in self._folder.glob("*") if _OURS.fullmatch(path.name)]

    def remove_all_but(self, kept: Collection[str]) -> None:
        for name in set(self.names()).difference(kept):
            # Windows refuses while a reader has the file open. The next writer tries again.
            with contextlib.suppress(PermissionError):
                self[name].unlink()
