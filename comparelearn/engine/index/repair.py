"""Repair a workspace's data files. All of them derive from the examples and the image files."""

import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from comparelearn.engine.context import Context
from comparelearn.engine.results.indexing import Repair
from comparelearn.errors import ComparelearnError, DamagedFileError, StoreError
from comparelearn.store import Snapshot, Store, is_workspace
from comparelearn.store.privacy import CATALOGUE, PLAIN_COPY
from comparelearn.utils.arguments import method

_LOG = logging.getLogger(__name__)
_Result = TypeVar("_Result")


def repairing(
    context: Context, job: Callable[[], _Result], under_repair: frozenset[Path] = frozenset()
) -> _Result:
    """Run `job`, and again after repairing each damaged file that it meets.

    The job must be safe to repeat, and must not be inside a transaction.
    """
    tried = set(under_repair)
    while True:
        try:
            return job()
        except DamagedFileError as damage:
            if damage.path in tried or not context.store.holds(damage.path):
                raise
            tried.add(damage.path)
            try:
                summary = _repair(context, damage.path, under_repair)
            except ComparelearnError as error:
                raise StoreError(f"{damage} It could not be repaired. {error}") from error
            if summary:
                _LOG.warning("Repaired the damaged file %s. %s", damage.path, summary)


def warn_of_incomplete_files(store: Store) -> None:
    if paths := store.incomplete_files():
        _LOG.warning(
            "Missing or cut short: %s. A damaged file is made again when it is needed, or at once "
            "by `%s`.",
            ", ".join(map(str, paths)),
            method("repair"),
        )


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
            if summary := _repair(context, path, frozenset()):
                repairs.append(Repair(path, summary))
        except ComparelearnError as error:
            failures.append(f"{damage} It could not be repaired. {error}")
    context.progress("Checking", len(paths), len(paths))
    if failures:
        repaired = [f"Repaired {each.path}. {each.summary}" for each in repairs]
        raise StoreError("\n".join([*dict.fromkeys(failures), *repaired]))
    return repairs


def repair_catalogue(store: Store) -> list[Repair]:
    """Make the catalogue again from the plain copy, or the copy from the catalogue."""
    if store.rebuild_if_damaged():
        summary = (
            "It was rebuilt with every example, and the old one is kept until "
            f"`{method('reclaim')}`. Import again any ready embeddings that it had lost."
        )
        return [Repair(store.folder / CATALOGUE, summary)]
    if store.rewrite_copy_if_damaged():
        return [Repair(store.folder / PLAIN_COPY, "It was written again from the catalogue.")]
    return []


def _repair(context: Context, path: Path, under_repair: frozenset[Path]) -> str | None:
    """Make a file again, and first those that it is made from if they are damaged too."""
    return repairing(context, lambda: _remake(context, path), under_repair | {path})


def _remake(context: Context, path: Path) -> str | None:
    # Slow to import, and every command imports this module.
    from comparelearn.engine.concepts.repair import remake_concept_file
    from comparelearn.engine.index.repair_features import repair_features
    from comparelearn.engine.index.update_codes import remake_codes

    if layer := context.store.read(lambda now: now.images.layers.layer_in(path.name)):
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
