"""List the folders that a search can be narrowed to."""

import os
from pathlib import Path

from comparelearn.store import Snapshot


def indexed_folders(snapshot: Snapshot, most: int) -> list[Path]:
    """Each folder with indexed images, and those above it up to the first that holds them all."""
    direct = [*map(Path, {os.path.dirname(each.path) for each in snapshot.images.listings()})]
    chains = [{folder, *folder.parents} for folder in direct]
    shared = sorted(set.intersection(*chains)) if chains else []
    folders = set[Path]().union(*chains).difference(shared[:-1])
    return sorted(sorted(folders, key=lambda each: (len(each.parts), each))[:most])
