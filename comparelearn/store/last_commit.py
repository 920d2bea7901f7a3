"""Note each commit beside the catalogue, so that an older catalogue that is put back is noticed."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from comparelearn.store.privacy import LAST_COMMIT


class LastCommit(NamedTuple):
    """It is written after the commit and never synced, so it may be behind, but not ahead."""

    number: int = 0
    rows: int = 0
    """How many images there were."""

    @classmethod
    def of(cls, workspace: Path) -> "LastCommit":
        try:
            number, rows = map(int, (workspace / LAST_COMMIT).read_bytes().split())
        except (OSError, ValueError):
            return cls()
        return cls(number, rows)

    def save(self, workspace: Path) -> None:
        with contextlib.suppress(OSError):  # The commit stands, even on a full disk.
            (workspace / LAST_COMMIT).touch(0o600)
            (workspace / LAST_COMMIT).write_text(f"{self.number} {self.rows}\n")
