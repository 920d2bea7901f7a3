"""Repair a workspace's data files. All of them derive from the examples and the image files."""

import functools
import logging
from pathlib import Path

from comparelearn.engine.concepts.repair import remake_concept_file
from comparelearn.engine.context import Context
from comparelearn.engine.index.update_codes import remake_codes
from comparelearn.engine.results.indexing import Repair
from comparelearn.errors import ComparelearnError, DamagedFileError, StoreError
from comparelearn.store import Snapshot, is_workspace

_LOG = logging.getLogger(__name__)


def repair_file(context: Context, path: Path) -> None:
    """Repair a file that a command has found damaged, and say so. This is `Store.repairer`."""
    if summary := _remake(context, path):
        _LOG.warning("Repaired the damaged file %s. %s", path, summary)


def repair_all(context: Context) -> list[Repair]:
    """Check every data file, and repair those that are damaged. Raises for any that cannot be."""
    store, repairs, failures = context.store, [], []
    paths = store.read(_sources_first)
    if not is_workspace(store.folder):
        raise ComparelearnError(f"There is no workspace at {store.folder}.")
    for done, path in enumerate(paths):
        context.progress("Checking", done, len(paths))
        if (damage := store.read(functools.partial(_damage, path))) is None:
            continue
        try:
            if summary := _remake(context, path):
                repairs.append(Repair(path, summary))
        except ComparelearnError as error:
            failures.append(f"{damage} It could not be repaired. {error}")
    context.progress("Checking", len(paths), len(paths))
    if failures:
        repaired = [f"Repaired {each.path}. {each.summary}" for each in repairs]
        raise StoreError("\n".join([*dict.fromkeys(failures), *repaired]))
    return repairs


def _remake(context: Context, path: Path) -> str | None:
    if layer := context.store.read(lambda now: now.images.layers.layer_in(path.name)):
        from comparelearn.engine.index.repair_features import repair_features  # Slow to import.

        return repair_features(context, *layer)
    if path.name in context.store.read(lambda now: now.codes.file_sizes()):
        return remake_codes(context, path.name)
    return context.store.update(lambda now: remake_concept_file(context, now, path.name))


def _sources_first(snapshot: Snapshot) -> list[Path]:
    """The data files, each after those that it is made from: features, models, and then scores."""
    features, models = snapshot.images.file_sizes(), sorted(snapshot.concepts.model_files())
    return [
        snapshot.files[name] for name in dict.fromkeys([*features, *models, *snapshot.file_sizes()])
    ]


def _damage(path: Path, snapshot: Snapshot) -> DamagedFileError | None:
    try:
        snapshot.verify(path.name)
    except DamagedFileError as damage:
        return damage
    return None
