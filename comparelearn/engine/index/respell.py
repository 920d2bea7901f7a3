"""Keep a workspace's paths spelled as on disk, where the file system ignores letter case."""

import functools
import os

from comparelearn.store import Snapshot, Store
from comparelearn.utils.spellings import as_on_disk, name_on_disk


def follow_spellings(store: Store) -> None:
    """Respell the remembered paths, and all that is under them, as after renaming photos to Photos.

    The old spelling still finds the files, so they would be listed twice, and drops would not hold.
    """
    if store.read(_misspelled):
        with store.write() as snapshot:
            snapshot.relocation.move_trees(_misspelled(snapshot))


def _misspelled(snapshot: Snapshot) -> dict[str, str]:
    """Stored path -> its spelling on disk."""
    table, folder_on_disk = snapshot.sources, functools.cache(as_on_disk)
    remembered = {*table.paths(dropped=False), *table.paths(dropped=True)}
    misspelled = {}
    for path in remembered | {folder for folder, _ in table.exclusions()}:
        folder, name = os.path.split(path)
        folder = folder_on_disk(folder)
        if (spelled := os.path.join(folder, name_on_disk(folder, name))) != path:
            misspelled[path] = spelled
    return misspelled
