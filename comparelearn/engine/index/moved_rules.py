"""Carry exclusions and drops over to the place that their folder was moved or copied to.

A folder is recognised by some of its indexed files, which turn up among the new ones. A dropped
one has no indexed files, so it goes with a folder above it, or is known by its id on the disk.
"""

import functools
import itertools
import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from comparelearn.engine.index.file_features import identify
from comparelearn.engine.index.scope import is_under, upwards
from comparelearn.inputs.images import folders
from comparelearn.store import Snapshot, Store

_LOG = logging.getLogger(__name__)
_WITNESSES, _WITNESSES_AMONG = 16, 2000
_LEAST_SHARE = 0.25
"""Of a folder's witnesses, for a place to be taken for it. Files are also edited and deleted."""


class _Rules(NamedTuple):
    dropped: dict[str, str]
    """New path -> old path"""
    exclusions: dict[tuple[str, str], str]
    """New folder and pattern -> old folder"""


def follow_moves(store: Store, new_files: Sequence[str], named: set[str]) -> bool:
    """Add the rules that apply to these files under their old paths. Returns whether any do."""
    rules = store.read(lambda now: _moved_rules(now, new_files, named))
    if not any(rules):
        return False
    with store.write() as snapshot:
        snapshot.sources.remember(rules.dropped, dropped=True)
        snapshot.sources.add_exclusions(rules.exclusions)
    for new, old in rules.dropped.items():
        _LOG.warning("Passed over %s, since it was dropped as %s.", new, old)
    for (new, pattern), old in rules.exclusions.items():
        _LOG.warning("Excluded %s under %s, as it is under %s.", pattern, new, old)
    return True


def _moved_rules(snapshot: Snapshot, new_files: Sequence[str], named: set[str]) -> _Rules:
    identities, exclusions = snapshot.sources.identities(), snapshot.sources.exclusions()
    rules = _Rules({}, {})
    if not (new_files and (identities or exclusions)):
        return rules
    finder, sources = _Finder(snapshot, new_files), set(snapshot.sources.paths(dropped=False))
    for folder, pattern in exclusions:
        rules.exclusions.update({(new, pattern): folder for new in finder.places_of(folder)})
    for path, identity in identities.items():
        above = itertools.islice(upwards(path), 1, None)
        for folder in itertools.takewhile(lambda each: is_under(each, sources), above):
            moved = (new + path[len(folder) :] for new in finder.places_of(folder))
            rules.dropped.update(dict.fromkeys(filter(os.path.lexists, moved), path))
        is_gone = identity is not None and not os.path.lexists(path)
        if is_gone and (new := finder.by_identity.get(identity)):
            rules.dropped[new] = path
    known, kept = set(exclusions), named | identities.keys()
    return _Rules(
        {new: old for new, old in rules.dropped.items() if new not in kept},
        {new: old for new, old in rules.exclusions.items() if new not in known},
    )


class _Finder:
    """Finds folders again among the new files."""

    def __init__(self, snapshot: Snapshot, new_files: Sequence[str]) -> None:
        self._snapshot, self._files = snapshot, new_files
        self._named: dict[str, list[str]] = defaultdict(list)
        for path in new_files:
            self._named[os.path.basename(path)].append(path)
        self.places_of = functools.cache(self._places_of)
        self._by_digest = functools.cache(self._hash_those_named)

    @functools.cached_property
    def by_identity(self) -> dict[str | None, str]:
        parents = {*map(os.path.dirname, self._files)}
        paths = [*self._files, *{folder for parent in parents for folder in upwards(parent)}]
        return {folders.identity(path): path for path in paths}

    def _places_of(self, folder: str) -> list[str]:
        witnesses, votes = [*self._witnesses(folder)], Counter[str]()
        for ending, digest in witnesses:
            same = self._by_digest(os.path.basename(ending)).get(digest, [])
            votes.update(path.removesuffix(ending) for path in same if path.endswith(ending))
        return [place for place, count in votes.items() if count >= _LEAST_SHARE * len(witnesses)]

    def _witnesses(self, folder: str) -> Iterator[tuple[str, bytes]]:
        """Some of its files, each as its path after the folder's, and its digest."""
        images = self._snapshot.images
        listings = (each for each in images.listings_under(folder) if each.row is not None)
        first = [*itertools.islice(listings, _WITNESSES_AMONG)]
        for each in first[:: 1 + len(first) // _WITNESSES]:
            assert each.row is not None
            yield each.path[len(folder) :], images.digest_of(each.row)

    def _hash_those_named(self, name: str) -> dict[bytes, list[str]]:
        found = defaultdict(list)
        for path in self._named.get(name, []):
            found[identify(path).digest].append(path)
        return found
