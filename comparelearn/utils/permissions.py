"""Keep what is derived from the user's images from the other accounts of the machine."""

import contextlib
import stat
from pathlib import Path


def restrict_to_owner(path: Path) -> None:
    """Take away the rights of the group and of others, where this account and the disk can."""
    with contextlib.suppress(OSError):
        if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
            path.chmod(mode & ~0o077)


def private_folder(folder: Path) -> Path:
    """Create the folder if need be, and let only its owner in."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    restrict_to_owner(folder)
    return folder
