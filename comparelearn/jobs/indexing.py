"""Make the index agree with what lies under some folders."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from comparelearn.data import folders
from comparelearn.errors import ComparelearnError
from comparelearn.jobs.binding import Binding
from comparelearn.results import IndexReport, Skipped
from comparelearn.store import Listing, Snapshot


def index(binding: Binding, sources: Sequence[str]) -> IndexReport:
    name = binding.name()
    known = binding.store.read(lambda snapshot: _known(snapshot, sources))
    skipped: list[Skipped] = []
    changed: list[str] = []
    returned: list[Listing] = []
    usable = 0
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
        if snapshot.images.backbone():
            binding.record(snapshot, name)

    def record(snapshot: Snapshot, listings: list[Listing]) -> None:
        nonlocal usable
        snapshot.images.put_listings(listings)
        usable += sum(map(_is_searchable, listings))
        skipped.extend(Skipped(Path(each.path), each.problem) for each in listings if each.problem)

    embedded = 0
    if changed:
        from comparelearn.jobs.embedding import embed_files

        embedded = embed_files(binding, changed, record)
    skipped.sort(key=lambda each: each.path)
    return IndexReport(embedded, usable - embedded, len(gone), skipped)


def _known(snapshot: Snapshot, sources: Sequence[str]) -> dict[str, Listing]:
    known: dict[str, Listing] = {}
    for source in sources:
        listings = [*snapshot.images.listings_under(source), snapshot.images.listing(source)]
        found = {listing.path: listing for listing in listings if listing}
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
