"""Name a workspace's own files, and keep them from other accounts and from git."""

import contextlib
import fnmatch
import os
from pathlib import Path

from comparelearn.utils.permissions import restrict_to_owner

CATALOGUE = "catalogue.sqlite"
DAMAGED, REBUILT = f"{CATALOGUE}.damaged", f"{CATALOGUE}.rebuilt"
LAST_COMMIT, MACHINES = f"{CATALOGUE}.commit", f"{CATALOGUE}.machines"
PLAIN_COPY = "teaching.jsonl"
MARKS = "marks.sqlite"
DRAFTS = "reindex"

_OWN = f"{CATALOGUE}*", f"{PLAIN_COPY}*", f"{MARKS}*", "data", "copies", DRAFTS
_IGNORE = ".gitignore"


def make_private(workspace: Path) -> None:
    """Close the workspace's own files and folders to others, and have git ignore them.

    The folder itself is closed too, unless it also holds something else, as a project's folder may.
    """
    with contextlib.suppress(FileNotFoundError, PermissionError):
        names = set(os.listdir(workspace))
        own = {name for pattern in _OWN for name in fnmatch.filter(names, pattern)}
        for name in own:
            restrict_to_owner(workspace / name)
        if is_alone := names - own <= {".DS_Store", _IGNORE}:
            restrict_to_owner(workspace)
        _ignore(workspace / _IGNORE, is_alone)


def _ignore(file: Path, is_alone: bool) -> None:
    """Add the lines that the file lacks. A project's own file keeps the others."""
    is_new = not file.exists()
    content = b"" if is_new else file.read_bytes()
    # A project may have folders of these names too, so only our files in them are listed.
    inside = {"data": f"data/{'[0-9a-f]' * 32}.*", "copies": f"copies/*-{'[0-9a-f]' * 12}/"}
    wanted = ["*"] if is_new and is_alone else [f"/{inside.get(each, each)}" for each in _OWN]
    present = os.fsdecode(content).splitlines()
    if "*" not in present and (lines := [each for each in wanted if each not in present]):
        start = b"\n" * (content[-1:] not in (b"", b"\n"))
        with file.open("ab") as stream:
            stream.write(start + "".join(f"{each}\n" for each in lines).encode())
