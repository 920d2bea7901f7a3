"""Refuse a transaction while another machine has one on the same workspace.

SQLite's processes agree through shared memory, which two machines on a network drive do not have.
File locks do reach across it. So each machine locks a file of its own, and tries the others'.
"""

import contextlib
import functools
import hashlib
import os
import platform
from collections.abc import Iterator
from pathlib import Path

import apsw

from comparelearn.errors import StoreError
from comparelearn.store import database
from comparelearn.store.privacy import MACHINES

_WAIT_SECONDS = 0.5
"""A process of this machine may be trying the same file."""


@contextlib.contextmanager
def only_this_machine(workspace: Path) -> Iterator[None]:
    """The files are empty databases, since SQLite has shared locks on every system."""
    folder, own = workspace / MACHINES, _this_machine()
    with contextlib.ExitStack() as stack:
        try:
            # A read-only disk takes no file, and an earlier format has no such folder.
            with contextlib.suppress(apsw.CantOpenError, apsw.IOError, OSError):
                db = stack.enter_context(database.connect(str(folder / own)))
                db.execute("BEGIN; PRAGMA schema_version").fetchall()
                if own not in (names := {*os.listdir(folder)}):  # Another has just removed it.
                    raise apsw.BusyError
                for name in names - {own}:
                    _remove_if_idle(folder / name)
        except apsw.BusyError:
            raise StoreError(
                f"Another machine is using the workspace {workspace}. Two at once would corrupt "
                "it. Wait for that one, or give each machine a workspace of its own."
            ) from None
        yield


def _remove_if_idle(file: Path) -> None:
    """Raises `apsw.BusyError` otherwise. Each restart of a machine leaves such a file."""
    with (
        contextlib.suppress(apsw.ReadOnlyError, apsw.NotADBError, apsw.CantOpenError, OSError),
        database.connect(str(file), _WAIT_SECONDS) as db,
    ):
        db.execute("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE").fetchall()
        file.unlink()


@functools.cache
def _this_machine() -> str:
    """Containers have their own host names, but share the kernel's memory and its boot id."""
    boot = Path("/proc/sys/kernel/random/boot_id")
    identity = boot.read_bytes() if boot.exists() else platform.node().encode()
    return hashlib.sha256(identity).hexdigest()[:16]
