"""Bring the index up to date with the files under some folders, or drop them from it."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from comparelearn.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.images import folders
from comparelearn.parallel import batched
from comparelearn.paths import absolute, as_linked
from comparelearn.results.indexing import IndexReport, ReclaimReport, Skipped
from comparelearn.store import Listing, Snapshot, Store, is_workspace

if TYPE_CHECKING:
    from comparelearn.index.embed_files import Embed

_FILES_AT_ONCE = 4096


@dataclass
class _Changes:
    """How some folders differ from what the index lists."""

    unchanged: int = 0
    changed: list[str] = field(default_factory=list)
    """The paths to embed: files that are new, or whose stamp has changed."""
    returned: list[Listing] = field(default_factory=list)
    """Files that were missing at the last scan, and are back unchanged."""
    gone: list[Listing] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def index(context: Context, sources: Sequence[str], embed: "Embed | None" = None) -> IndexReport:
    """Scan the sources, and embed what is new with `embed`: by default, on this machine."""
    name = context.name()
    context.store.read(lambda snapshot: _refuse_unknown(snapshot, sources))
    changes = _compare(context, sources)
    usable, missing, skipped = changes.unchanged, len(changes.gone), changes.skipped
    with context.store.write() as snapshot:
        # Missing files stay listed, so that an unplugged drive is not embedded again later.
        snapshot.images.put_listings([*changes.returned, *changes.gone])
        missing += _unlist_old_paths(snapshot, changes.returned)
        snapshot.sources.remember(sources, dropped=False)
        if snapshot.images.backbone():
            context.record(snapshot, name)

    def record(snapshot: Snapshot, listings: list[Listing]) -> None:
        nonlocal usable, missing
        snapshot.images.put_listings(listings)
        missing += _unlist_old_paths(snapshot, listings)
        usable += sum(map(_is_searchable, listings))
        skipped.extend(Skipped(Path(each.path), each.problem) for each in listings if each.problem)

    embedded = 0
    if embed is not None:
        embedded = embed(context, changes.changed, record)
    elif changes.changed:
        from comparelearn.index.embed_files import embed_files

        embedded = embed_files(context, changes.changed, record)
    skipped.sort(key=lambda each: each.path)
    return IndexReport(embedded, usable - embedded, missing, skipped)


def drop(store: Store, sources: Sequence[str]) -> int:
    """Take folders or files out of the index. Returns how many searchable files left it."""

    def listed(snapshot: Snapshot) -> dict[str, Listing]:
        found: dict[str, Listing] = {}
        for source in sources:
            # A link to a folder is listed under its own name if the scan came upon it.
            spellings = {absolute(source), as_linked(source)}
            under = {each.path: each for path in spellings for each in _listed(snapshot, path)}
            if not under:
                raise ComparelearnError(f"Nothing is indexed under {absolute(source)}.")
            found |= under
        return found

    store.read(listed)  # Refuse first, since a write would create the workspace.
    with store.write() as snapshot:
        listings = listed(snapshot)
        snapshot.images.remove_listings(listings)
        spellings = {*map(absolute, sources), *map(as_linked, sources)}
        snapshot.sources.remember(spellings, dropped=True)
    return sum(map(_is_searchable, listings.values()))


def reclaim(store: Store, forget_missing: bool) -> ReclaimReport:
    """Delete the features of the images that are neither indexed nor examples."""
    if not is_workspace(store.folder):
        store.read(lambda snapshot: None)  # Raises a more precise error if the catalogue is lost.
        raise ComparelearnError(f"There is no workspace at {store.folder}.")
    before = store.size()
    compacted = store.reclaim(forget_missing)
    return ReclaimReport(*compacted, bytes_freed=max(0, before - store.size()))


def _compare(context: Context, sources: Sequence[str]) -> _Changes:
    """Compare the folders with the index, reading a few thousand listings at a time."""
    changes, seen = _Changes(), set[str]()

    def compare(paths: list[str]) -> None:
        known = context.store.read(lambda snapshot: snapshot.images.listings_at(paths))
        for path in paths:
            listing = known.get(path)
            if listing is None or not _is_unchanged(listing):
                changes.changed.append(path)
            elif listing.problem:
                changes.skipped.append(Skipped(Path(path), listing.problem))
            else:
                changes.unchanged += 1
                if not listing.present:
                    changes.returned.append(listing._replace(present=True))

    def gone(snapshot: Snapshot) -> list[Listing]:
        listings = (each for source in sources for each in _listed(snapshot, source))
        absent = {each for each in listings if each.path not in seen and _is_searchable(each)}
        return [each._replace(present=False) for each in absent]

    for paths in batched(_scan(sources, seen, changes.skipped), _FILES_AT_ONCE):
        compare(paths)
        context.progress("Scanning", len(seen), None)
    changes.gone = context.store.read(gone)
    context.progress("Scanning", len(seen), len(seen))
    return changes


def _unlist_old_paths(snapshot: Snapshot, arrived: Sequence[Listing]) -> int:
    """Record as missing the old paths of files that were moved in from outside the scanned folders.

    Returns the number of those paths.
    """
    images, own = snapshot.images, {each.path for each in arrived}
    same_content = images.paths_with([*{each.row for each in arrived if each.row is not None}])
    others = (path for paths in same_content.values() for path in paths if path not in own)
    dead = images.listings_at([path for path in others if not os.path.exists(path)])
    missing = [each._replace(present=False) for each in dead.values() if each.stamp]
    images.put_listings(missing)
    return len(missing)


def _listed(snapshot: Snapshot, source: str) -> Iterator[Listing]:
    yield from snapshot.images.listings_at([source]).values()
    yield from snapshot.images.listings_under(source)


def _refuse_unknown(snapshot: Snapshot, sources: Sequence[str]) -> None:
    for source in sources:
        if not os.path.exists(source) and not any(_listed(snapshot, source)):
            raise ComparelearnError(f"Cannot index {source}: there is no such folder or file.")


def _scan(sources: Sequence[str], seen: set[str], skipped: list[Skipped]) -> Iterator[str]:
    def skip(error: OSError) -> None:
        skipped.append(Skipped(Path(error.filename), f"cannot be read: {error.strerror}"))

    for source in filter(os.path.exists, sources):
        for path in folders.find_images(source, skip) if os.path.isdir(source) else [source]:
            if path not in seen:
                seen.add(path)
                yield path


def _is_unchanged(listing: Listing) -> bool:
    try:
        return listing.stamp == folders.stamp(listing.path)
    except OSError:
        return False


def _is_searchable(listing: Listing) -> bool:
    return listing.present and listing.row is not None
