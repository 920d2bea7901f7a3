"""The store in which `reindex` collects new features. A later run continues it."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from comparelearn import backbones
from comparelearn.engine.context import Context
from comparelearn.engine.index.embed_files import Embed
from comparelearn.engine.index.second_view import embed_second_view
from comparelearn.errors import DamagedCatalogueError, DamagedFileError
from comparelearn.inputs.images import folders
from comparelearn.store import BackboneRecord, Snapshot, Stamp, Store
from comparelearn.store.images import DEFAULT_VIEW
from comparelearn.store.privacy import DRAFTS
from comparelearn.utils.cache import digest

Wanted = dict[str, Stamp | None]
"""The files that a workspace uses, each with a stamp. Under a new stamp it is checked again."""


class Draft:
    """New features of a workspace's files, on one backbone and in one precision."""

    def __init__(
        self, workspace: Context, old: BackboneRecord, backbone: str | None, precision: str | None
    ) -> None:
        """Without a `precision`, the workspace's backbone keeps its own."""
        own = workspace.name()
        name = own if backbone is None else backbones.resolve(backbone)
        precision = precision or workspace.asked_precision
        stamp = backbones.folder_stamp(name) if backbones.is_folder(name) else []
        self._parent = workspace.store.folder / DRAFTS
        self.store = Store(self._parent / digest([name, precision, *stamp]), workspace.progress)
        self.context = Context(self.store, name, workspace.device, workspace.progress, precision)
        self.embedded = 0
        """The number of images that this run has embedded."""
        self._checked: dict[str, Stamp | None] = {}
        self._gone: set[str] = set()
        if not _is_intact(self.store):
            _discard([self.store.folder])
        with self.store.write() as draft:
            if name == own and precision is None and draft.images.backbone() is None:
                record = replace(old, name=name, fingerprint=None, view=DEFAULT_VIEW)
                draft.images.set_backbone(record)
            # The files that an earlier run could not use may have been fixed since.
            draft.images.remove_listings([e.path for e in draft.images.all_listings() if e.problem])
        self.context.backbone()  # One that cannot be loaded must not cost an earlier draft.
        _discard(each for each in self._parent.glob("*") if each != self.store.folder)

    def add(self, wanted: Wanted, embed: Embed) -> None:
        """Embed those of the files that the draft does not have as they are now."""
        for view in self.context.extra_views:  # For the images stored before it was asked for.
            embed_second_view(self.context, view)
        paths = self.store.read(lambda draft: self.lacking(draft, wanted))
        listed = self.store.read(lambda draft: draft.images.listings_at(paths))
        changed, gone = [], set()
        for done, path in enumerate(paths, 1):
            if (stamp := folders.stamp_if_reachable(path)) is None and not os.path.lexists(path):
                gone.add(path)
            elif stamp is None or path not in listed or listed[path].stamp != stamp:
                changed.append(path)
            self.context.progress("Scanning", done, len(paths))
        self.embedded += embed(
            self.context, changed, lambda draft, listings: draft.images.put_listings(listings)
        )
        with self.store.write() as draft:
            draft.images.remove_listings(gone)
            self.context.record(draft, self.context.backbone().name)
        self._gone = self._gone.difference(paths) | gone
        self._checked.update((path, wanted[path]) for path in paths)

    def lacking(self, draft: Snapshot, wanted: Wanted) -> list[str]:
        """The files that this run has not added, or that have a new stamp since."""
        stored = self._gone.union(draft.images.listings_at([*wanted]))
        checked = self._checked.items()
        return [each[0] for each in wanted.items() if each not in checked or each[0] not in stored]

    def discard(self) -> None:
        _discard([self.store.folder])
        with contextlib.suppress(OSError):  # Another `reindex` may have begun.
            self._parent.rmdir()


def discard_drafts_of_removed_files(store: Store) -> None:
    """Delete any draft that is damaged, or has a path which the workspace no longer knows."""

    def has_only_known(draft: Store) -> bool:
        paths = draft.read(lambda now: [each.path for each in now.images.all_listings()])
        return store.read(lambda now: _all_known(now, paths))

    drafts = map(Store, (store.folder / DRAFTS).glob("*"))
    _discard(each.folder for each in drafts if not (_is_intact(each) and has_only_known(each)))


def _all_known(snapshot: Snapshot, paths: list[str]) -> bool:
    unlisted = set(paths).difference(snapshot.images.listings_at(paths))
    return all(snapshot.examples.row_at(path) is not None for path in unlisted)


def _is_intact(draft: Store) -> bool:
    try:
        draft.check_catalogue()
        draft.read(lambda now: [*map(now.verify, now.file_names())])
    except (DamagedCatalogueError, DamagedFileError):
        return False
    return True


def _discard(drafts: Iterable[Path]) -> None:
    for folder in list(drafts):
        # Renamed first, so that no later run continues a draft that is half deleted.
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(folder.rename(folder.with_name(uuid.uuid4().hex)))
