"""Make the index agree with what lies under some folders."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from comparelearn.data import folders
from comparelearn.errors import ComparelearnError
from comparelearn.jobs.binding import Binding
from comparelearn.results import IndexReport, ReclaimReport, Skipped
from comparelearn.store import Listing, Snapshot, Store, is_workspace


def index(binding: Binding, sources: Sequence[str], ray: str | None = None) -> IndexReport:
    name = binding.name()
    known = binding.store.read(lambda snapshot: _known(snapshot, sources))
    skipped: list[Skipped] = []
    changed: list[str] = []
    returned: list[Listing] = []
    usable = 0
    moved: list[Listing] = []
    for path in _scan(binding, sources, skipped):
        listing = known.pop(path, None)
        if listing is None or not _is_unchanged(listing):
            changed.append(path)
        elif listing.problem:
            skipped.append(Skipped(Path(path), listing.problem))
        else:
            usable += 1
            if not listing.present:
                returned.append(listing._replace(present=True))
    # They stay on record, so that a drive which was only offline costs nothing when it is back.
    gone = [each._replace(present=False) for each in known.values() if _is_searchable(each)]
    with binding.store.write() as snapshot:
        snapshot.images.put_listings([*returned, *gone])
        moved += _retire_old_paths(snapshot, returned)
        if snapshot.images.backbone():
            binding.record(snapshot, name)

    def record(snapshot: Snapshot, listings: list[Listing]) -> None:
        nonlocal usable
        snapshot.images.put_listings(listings)
        moved.extend(_retire_old_paths(snapshot, listings))
        usable += sum(map(_is_searchable, listings))
        skipped.extend(Skipped(Path(each.path), each.problem) for each in listings if each.problem)

    embedded = 0
    if changed:
        from comparelearn.jobs.embedding import embed_files

        embedded = embed_files(binding, changed, record)
    skipped.sort(key=lambda each: each.path)
    return IndexReport(embedded, usable - embedded, len(gone) + len(moved), skipped)


def drop(store: Store, sources: Sequence[str]) -> int:
    """Take folders or files out of the index. Returns how many searchable files left it."""

    def listed(snapshot: Snapshot) -> dict[str, Listing]:
        found: dict[str, Listing] = {}
        for source in sources:
            # A link to a folder is listed under its own name if the scan came upon it.
            spellings = {folders.absolute(source), folders.as_linked(source)}
            under = {each.path: each for path in spellings for each in _listed(snapshot, path)}
            if not under:
                raise ComparelearnError(f"Nothing is indexed under {folders.absolute(source)}.")
            found |= under
        return found

    store.read(listed)  # Before a write creates anything.
    with store.write() as snapshot:
        listings = listed(snapshot)
        snapshot.images.remove_listings(listings)
    return sum(map(_is_searchable, listings.values()))


def reclaim(store: Store, forget_missing: bool) -> ReclaimReport:
    if not is_workspace(store.folder):
        store.read(lambda snapshot: None)  # Names a workspace that has lost its catalogue.
        raise ComparelearnError(f"There is no workspace at {store.folder}.")
    before = store.size()
    compacted = store.reclaim(forget_missing)
    return ReclaimReport(*compacted, bytes_freed=max(0, before - store.size()))


def _retire_old_paths(snapshot: Snapshot, arrived: Sequence[Listing]) -> list[Listing]:
    """A file that was moved here from outside the scanned folders has left a dead path there."""
    images, own = snapshot.images, {each.path for each in arrived}
    rows = {each.row for each in arrived if each.row is not None}
    others = (path for row in rows for path in images.paths_of(row) if path not in own)
    dead = (images.listing(path) for path in others if not os.path.exists(path))
    retired = [each._replace(present=False) for each in dead if each and each.stamp]
    images.put_listings(retired)
    return retired


def _listed(snapshot: Snapshot, source: str) -> list[Listing]:
    listings = [*snapshot.images.listings_under(source), snapshot.images.listing(source)]
    return [listing for listing in listings if listing]


def _known(snapshot: Snapshot, sources: Sequence[str]) -> dict[str, Listing]:
    known: dict[str, Listing] = {}
    for source in sources:
        found = {listing.path: listing for listing in _listed(snapshot, source)}
        if not found and not os.path.exists(source):
            raise ComparelearnError(f"Cannot index {source}: there is no such folder or file.")
        known |= found
    return known


def _scan(binding: Binding, sources: Sequence[str], skipped: list[Skipped]) -> Iterator[str]:
    def skip(error: OSError) -> None:
        skipped.append(Skipped(Path(error.filename), f"cannot be read: {error.strerror}"))

    seen: set[str] = set()
    for source in filter(os.path.exists, sources):
        for path in folders.find_images(source, skip) if os.path.isdir(source) else [source]:
            if path not in seen:
                seen.add(path)
                yield path
                if len(seen) % 1000 == 0:
                    binding.progress("Scanning", len(seen), None)
    binding.progress("Scanning", len(seen), len(seen))


def _is_unchanged(listing: Listing) -> bool:
    try:
        return listing.stamp == folders.stamp(listing.path)
    except OSError:
        return False


def _is_searchable(listing: Listing) -> bool:
    return listing.present and listing.row is not None
