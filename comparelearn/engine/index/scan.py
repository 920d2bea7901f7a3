"""Bring the index up to date with the files under some folders, or drop them from it."""

import functools
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from comparelearn.engine.context import Context
from comparelearn.engine.index.compare import Changes, as_stored, compare, is_searchable
from comparelearn.engine.index.scan_plan import Request, ScanPlan, data_set_on_disk
from comparelearn.engine.index.scope import is_under
from comparelearn.engine.index.sidecar_dates import add_sidecar_dates
from comparelearn.engine.results.indexing import IndexReport, ReclaimReport, Skipped
from comparelearn.errors import ComparelearnError
from comparelearn.inputs.images import folders
from comparelearn.store import Listing, Snapshot, Store, is_workspace
from comparelearn.utils.arguments import method
from comparelearn.utils.paths import absolute, as_linked
from comparelearn.utils.spellings import as_on_disk, name_on_disk, real_path

if TYPE_CHECKING:
    from comparelearn.engine.index.embed_files import Embed

_LOG = logging.getLogger(__name__)


def known_sources(store: Store) -> list[str]:
    """The folders and files that were indexed, and not dropped since."""

    def read(snapshot: Snapshot) -> list[str]:
        sources = snapshot.sources.paths(dropped=False)
        if not sources and not any(each.stamp for each in snapshot.images.all_listings()):
            raise ComparelearnError(
                f"There is nothing to scan again in {store.folder}. Name the images, as in "
                f"`{method('index', 'photos')}`."
            )
        return sources

    return store.read(read)


def index(context: Context, request: Request, embed: "Embed | None" = None) -> IndexReport:
    """Scan some places, and embed what is new with `embed`: by default, on this machine."""
    name, store = context.name(), context.store
    if not request.is_rescan:
        store.read(lambda snapshot: _refuse_unknown(snapshot, request.places))
    plan, changes = _scan(context, request)
    usable, missing, skipped = changes.unchanged, len(changes.gone), changes.skipped
    with store.write() as snapshot:
        snapshot.images.remove_listings(each.path for each in changes.unwanted)
        # Missing files stay listed, so that an unplugged drive is not embedded again later.
        snapshot.images.put_listings([*changes.returned, *changes.gone])
        missing += _unlist_old_paths(snapshot, changes.returned)
        plan.remember(snapshot)
        snapshot.sources.set_unfinished(plan.roots, bool(changes.changed))
        _note_identities(snapshot)
        if snapshot.images.backbone():
            context.record(snapshot, name)

    def record(snapshot: Snapshot, listings: list[Listing]) -> None:
        nonlocal usable, missing
        snapshot.images.put_listings(map(as_stored, listings))
        missing += _unlist_old_paths(snapshot, listings)
        usable += sum(map(is_searchable, listings))
        skipped.extend(Skipped(Path(each.path), each.problem) for each in listings if each.problem)

    embedded = 0
    if embed is not None:
        embedded = embed(context, changes.changed, record)
    elif changes.changed:
        from comparelearn.engine.index.embed_files import embed_files

        embedded = embed_files(context, changes.changed, record)
    if changes.changed:
        store.update(lambda snapshot: snapshot.sources.set_unfinished(plan.roots, False))
    if store.read(lambda snapshot: snapshot.images.outdated()):
        from comparelearn.engine.index.read_again import read_outdated

        embedded += read_outdated(context)
    add_sidecar_dates(store, sorted(changes.with_sidecars))
    if changes.without_source:
        _LOG.warning(
            "The workspace does not know from which folders %s of its files were indexed. They "
            "were checked, but new files beside them are found only after you have run `%s` once.",
            f"{changes.without_source:,}",
            method("index", "FOLDER"),
        )
    return IndexReport(
        embedded,
        max(0, usable - embedded),
        missing,
        sorted(skipped, key=lambda each: each.path),
        passed_over=dict(sorted(changes.passed_over.items(), key=lambda each: (-each[1], each[0]))),
        removed=sum(map(is_searchable, changes.unwanted)),
    )


def _scan(context: Context, request: Request) -> tuple[ScanPlan, Changes]:
    def scan() -> tuple[ScanPlan, Changes]:
        plan = store.read(lambda snapshot: ScanPlan(request, snapshot, store.folder))
        return plan, compare(context, plan, whole_index=request.is_rescan)

    store = context.store
    plan, changes = scan()
    has_rules = store.read(lambda now: now.sources.has_rules())
    if changes.changed and has_rules:
        from comparelearn.engine.index.moved_rules import follow_moves  # Pillow is slow to import.

        if follow_moves(store, changes.changed, plan.scope.named):
            return scan()
    return plan, changes


def _note_identities(snapshot: Snapshot) -> None:
    """Keep the ids of the dropped paths current, since an id changes with a folder's files."""
    stored = snapshot.sources.identities()
    now = {path: folders.identity(path) for path in stored}
    snapshot.sources.identify({p: own for p, own in now.items() if own and own != stored[p]})


def drop(store: Store, places: Sequence[str], given: Sequence[str] = ()) -> int:
    """Take folders or files out of the index for good. Returns how many searchable files left it.

    Args:
        store: The workspace.
        places: Where the index lists them. For a data set, that is a folder of copies.
        given: The paths that the user gave, which may be folders of data sets.
    """

    def find(snapshot: Snapshot) -> dict[str, Listing]:
        found: dict[str, Listing] = {}
        for place in places:
            under = [
                path for each in _spellings(place) for path in snapshot.sources.files_under(each)
            ]
            if not (under := under or _listed_through_links(snapshot, absolute(place))):
                raise ComparelearnError(f"Nothing is indexed under {absolute(place)}.")
            found |= snapshot.images.listings_at(under)
        return found

    store.read(find)  # Refuse first, since a write would create the workspace.
    paths = {path for place in [*places, *given] for path in _spellings(place)}
    data_sets = {copies: path for copies in places if (path := data_set_on_disk(copies))}
    paths |= {path for path in data_sets.values() if not is_under(path, paths)}
    with store.write() as snapshot:
        listings = find(snapshot)
        snapshot.images.remove_listings(listings)
        snapshot.sources.forget(data_sets)
        snapshot.sources.remember(paths - data_sets.keys(), dropped=True)
        _note_identities(snapshot)
    return sum(map(is_searchable, listings.values()))


def reclaim(store: Store, forget_missing: bool) -> ReclaimReport:
    """Delete the features of the images that are neither indexed nor examples."""
    if not is_workspace(store.folder):
        store.read(lambda snapshot: None)  # Raises a more precise error if the catalogue is lost.
        raise ComparelearnError(f"There is no workspace at {store.folder}.")
    before = store.size()
    compacted = store.reclaim(forget_missing)
    return ReclaimReport(**compacted._asdict(), bytes_freed=max(0, before - store.size()))


def _spellings(path: str) -> set[str]:
    """A link to a folder is listed under its own name if a scan came upon it."""
    unresolved = as_on_disk(os.path.abspath(os.path.expanduser(path)))
    return {absolute(path), as_linked(path), unresolved}


def _listed_through_links(snapshot: Snapshot, place: str) -> list[str]:
    """The listed paths that lead, through a link, to this place or under it."""
    real = functools.cache(real_path)

    def leads_there(path: str) -> bool:
        folder, name = os.path.split(path)
        return real(folder) != folder and is_under(os.path.join(real(folder), name), {place})

    listings = snapshot.images.all_listings() if os.path.exists(place) else ()
    return [each.path for each in listings if leads_there(each.path)]


def _unlist_old_paths(snapshot: Snapshot, arrived: Sequence[Listing]) -> int:
    """Unlist the other paths of files that were moved, or that a link led to before.

    Returns the number of those that are now missing.
    """
    images, own = snapshot.images, {each.path for each in arrived}
    same_content = images.paths_with([*{each.row for each in arrived if each.row is not None}])
    others = [path for paths in same_content.values() for path in paths if path not in own]
    if not others:
        return 0
    entries = {*map(_directory_entry, own)} - {None}
    images.remove_listings(path for path in others if _directory_entry(path) in entries)
    dead = images.listings_at([path for path in others if not os.path.exists(path)])
    missing = [each._replace(present=False) for each in dead.values() if each.stamp]
    images.put_listings(missing)
    return len(missing)


def _directory_entry(path: str) -> tuple[int, int, str] | None:
    """What all paths of one file share, whether a link or their letter case makes them differ."""
    folder, name = os.path.split(path)
    try:
        status = os.stat(folder)
    except OSError:
        return None
    # Some network drives give every folder the number 0.
    return status.st_dev, status.st_ino, name_on_disk(folder, name) if status.st_ino else path


def _refuse_unknown(snapshot: Snapshot, places: Sequence[str]) -> None:
    for place in places:
        if not os.path.exists(place) and not any(snapshot.sources.files_under(place)):
            raise ComparelearnError(f"Cannot index {place}: there is no such folder or file.")
