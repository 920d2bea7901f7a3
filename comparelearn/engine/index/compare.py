"""Compare the files on disk with those that the index lists."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from comparelearn.engine.context import Context
from comparelearn.engine.index.scan_plan import ScanPlan
from comparelearn.engine.index.scope import Scope
from comparelearn.engine.results.indexing import Skipped
from comparelearn.inputs.images import folders
from comparelearn.inputs.images.walk import Walk
from comparelearn.store import Listing, Snapshot
from comparelearn.utils.parallel import batched
from comparelearn.utils.spellings import name_on_disk, real_path

_FILES_AT_ONCE = 4096
_DECODER = " (decoder 3)"
"""Ends each stored problem. Raise the number when more files can be read, to have them retried."""


@dataclass
class Changes:
    """How some folders differ from what the index lists."""

    unchanged: int = 0
    changed: list[str] = field(default_factory=list)
    """The paths to embed: files that are new, or whose stamp has changed."""
    returned: list[Listing] = field(default_factory=list)
    """Files that were missing at the last scan, and are back unchanged."""
    gone: list[Listing] = field(default_factory=list)
    unwanted: list[Listing] = field(default_factory=list)
    """Files that scans now pass over, or reach by another path."""
    without_source: int = 0
    """How many of the files that stay lie under no remembered source."""
    skipped: list[Skipped] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)
    with_sidecars: set[str] = field(default_factory=set)
    """The folders in which a file beside an image may give its date."""


def compare(context: Context, plan: ScanPlan, whole_index: bool) -> Changes:
    """Scan the plan's roots. With `whole_index`, also check the files listed outside them."""
    changes, seen = Changes(), set[str]()

    def compare_all(paths: Iterable[str]) -> None:
        for batch in batched(_unseen(paths, seen), _FILES_AT_ONCE):
            _compare_batch(context, batch, changes)
            context.progress("Scanning", len(seen), None)

    def unreached(snapshot: Snapshot) -> list[Listing]:
        if whole_index:
            return [each for each in snapshot.images.all_listings() if each.path not in seen]
        under = map(snapshot.sources.files_under, [*plan.roots, *plan.left_out])
        paths = {path for own in under for path in own if path not in seen}
        return [*snapshot.images.listings_at(sorted(paths)).values()]

    compare_all(_files(plan, changes))
    compare_all(_sort_out(context.store.read(unreached), plan, changes))
    context.progress("Scanning", len(seen), len(seen))
    return changes


def is_searchable(listing: Listing) -> bool:
    return listing.present and listing.row is not None


def as_stored(listing: Listing) -> Listing:
    return listing._replace(problem=listing.problem + _DECODER) if listing.problem else listing


def _files(plan: ScanPlan, changes: Changes) -> Iterator[str]:
    def skip(error: OSError) -> None:
        changes.skipped.append(Skipped(Path(error.filename), f"cannot be read: {error.strerror}"))

    existing = [*filter(os.path.exists, plan.roots)]
    roots = dict.fromkeys(filter(os.path.isdir, existing))
    walk = Walk(skip, plan.scope)
    yield from walk.images(root for root in roots if root not in plan.copies)
    yield from (path for path in existing if path not in roots)
    yield from Walk(skip).images(root for root in roots if root in plan.copies)
    changes.passed_over = walk.passed_over
    changes.with_sidecars = walk.with_sidecars | {
        os.path.dirname(p) for p in existing if p not in roots
    }


def _unseen(paths: Iterable[str], seen: set[str]) -> Iterator[str]:
    for path in paths:
        if path not in seen:
            seen.add(path)
            yield path


def _compare_batch(context: Context, paths: list[str], changes: Changes) -> None:
    known = context.store.read(lambda snapshot: snapshot.images.listings_at(paths))
    for path in paths:
        listing = known.get(path)
        if listing is None or not _is_unchanged(listing):
            changes.changed.append(path)
        elif listing.problem:
            changes.skipped.append(Skipped(Path(path), listing.problem.removesuffix(_DECODER)))
        else:
            changes.unchanged += 1
            if not listing.present:
                changes.returned.append(listing._replace(present=True))


def _is_unchanged(listing: Listing) -> bool:
    if listing.problem and not listing.problem.endswith(_DECODER):
        return False
    try:
        return listing.stamp == folders.stamp(listing.path)
    except OSError:
        return False


def _sort_out(unreached: list[Listing], plan: ScanPlan, changes: Changes) -> list[str]:
    """Decide on the listed files that the walk did not reach. Returns those that stay."""
    roots, scope = {*plan.roots, *plan.left_out}, plan.scope
    by_folder: dict[str, list[Listing]] = {}
    for listing in unreached:
        by_folder.setdefault(os.path.dirname(listing.path), []).append(listing)
    # Format 1 remembered no sources. Its files are judged as if their common folder was named.
    outside = {f for f in by_folder if f not in roots and scope.source_of(f) is None}
    inferred = Scope(_common_folders(outside))
    staying = []
    for folder, listings in by_folder.items():
        is_gone = not os.path.isdir(folder)
        is_alias = not is_gone and real_path(folder) != folder
        rules = inferred if folder in outside else scope
        for listing in listings:
            has_no_source = folder in outside and listing.path not in scope.named
            if has_no_source and listing.stamp is None:  # An imported embedding needs no file.
                continue
            if folder in plan.left_out or rules.leaves_out(listing.path):
                changes.unwanted.append(listing)
            elif is_gone or not os.path.exists(listing.path):
                changes.gone += [listing._replace(present=False)] * is_searchable(listing)
            elif folder not in outside and (is_alias or _is_misspelled(listing.path)):
                changes.unwanted.append(listing)
            else:
                staying.append(listing.path)
                changes.without_source += has_no_source
    return staying


def _is_misspelled(file: str) -> bool:
    folder, name = os.path.split(file)
    return name_on_disk(folder, name) != name


def _common_folders(paths: Iterable[str]) -> list[str]:
    """The deepest folder that the paths on each drive share."""
    by_drive: dict[str, list[str]] = {}
    for path in paths:
        by_drive.setdefault(Path(path).anchor, []).append(path)
    return [*map(os.path.commonpath, by_drive.values())]
