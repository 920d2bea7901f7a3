"""Work out what one `index` scans, and what it changes in the remembered sources."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from comparelearn.engine.index.exclusions import Exclusion, exclusions_for, pattern_under
from comparelearn.engine.index.scope import Scope, is_under
from comparelearn.errors import ComparelearnError
from comparelearn.store import Snapshot, Store
from comparelearn.store.copies import source_of
from comparelearn.utils.arguments import argument


@dataclass(frozen=True)
class Request:
    """The arguments of `index`.

    Attributes:
        places: The folders and files to scan, with a folder of copies for each data set.
        is_rescan: Whether they are the remembered ones, and were not named now.
        exclude: Patterns to add.
        unexclude: Patterns to take back.
    """

    places: Sequence[str]
    is_rescan: bool = False
    exclude: Sequence[str] = ()
    unexclude: Sequence[str] = ()


class ScanPlan:
    """A request, joined with what the workspace remembers.

    Attributes:
        scope: The rules of this scan.
        roots: The places to scan, and the sources that were named under them earlier.
        copies: Those of the places that are a workspace's folders of copies.
        left_out: The folders of copies whose data sets are dropped or excluded.
    """

    def __init__(self, request: Request, snapshot: Snapshot, workspace: Path) -> None:
        table, inside = snapshot.sources, os.path.join(os.path.realpath(workspace), "")
        earlier, exclusions = set(table.paths(dropped=False)), table.exclusions()
        self.copies = {place for place in request.places if place.startswith(inside)}
        data_sets = {c: path for c in self.copies if (path := data_set_on_disk(c)) is not None}
        if request.is_rescan:
            # By the remembered paths, so that one that has become a link keeps its rules.
            places = sorted({*earlier, *self.copies} - {*data_sets.values()})
            self._named = set[str]()
        else:
            places = list(request.places)
            self._named = _as_named(places, data_sets)

        folders = [p for p in places if p not in self.copies and not os.path.isfile(p)]
        self._added = exclusions_for(folders, request.exclude)
        self._removed = _exclusions_named(request.unexclude, folders, exclusions)
        # The later command wins: a new pattern also excludes what was named before.
        self._overruled = {p for p in earlier - self._named if self._is_newly_excluded(p)}

        self.scope = Scope(
            named=(earlier - self._overruled) | self._named,
            dropped=table.paths(dropped=True),
            exclusions=[
                *(Exclusion(*e) for e in exclusions if e not in self._removed),
                *self._added,
            ],
            data_sets=data_sets.values(),
        )
        self.left_out = {c for c, path in data_sets.items() if self.scope.leaves_out(path)}
        tops, unwanted = set(places), {*self.left_out, *self._overruled, *data_sets.values()}
        nested = sorted(path for path in self.scope.named if is_under(path, tops))
        self.roots = [p for p in dict.fromkeys([*places, *nested]) if p not in unwanted]

    def remember(self, snapshot: Snapshot) -> None:
        snapshot.sources.forget(self._overruled)
        snapshot.sources.remember(self._named, dropped=False)
        snapshot.sources.remove_exclusions(self._removed)
        snapshot.sources.add_exclusions((each.folder, each.pattern) for each in self._added)

    def _is_newly_excluded(self, path: str) -> bool:
        above = (each for each in self._added if path.startswith(os.path.join(each.folder, "")))
        return any(each.matches(path, not os.path.isfile(path)) for each in above)


def scope_ahead(
    store: Store, exclude: Sequence[str], unexclude: Sequence[str], folder: str
) -> Scope:
    """The rules for one folder, before the plan is made. They may leave out less than it will."""

    def read(snapshot: Snapshot) -> Scope:
        table = snapshot.sources
        added = [(folder, each) for own in exclude if own for each in pattern_under(folder, own)]
        exclusions = [*added, *([] if unexclude else table.exclusions())]
        named = [*table.paths(dropped=False), folder]
        return Scope(named, table.paths(dropped=True), (Exclusion(*each) for each in exclusions))

    return store.read(read)


def data_set_on_disk(copies: str) -> str | None:
    """The path of the data set whose copies a folder holds, if it has one."""
    source = source_of(Path(copies)) if os.path.isdir(copies) else None
    return source.name if source and source.is_on_disk else None


def _as_named(places: list[str], data_sets: dict[str, str]) -> set[str]:
    """What the user named. A data set under another of the places was only found there."""
    own = {*places} - data_sets.keys()
    return own | {path for path in data_sets.values() if not is_under(path, own)}


def _exclusions_named(
    patterns: Sequence[str], folders: Sequence[str], remembered: list[tuple[str, str]]
) -> set[tuple[str, str]]:
    """The remembered exclusions under these folders that the patterns stand for."""
    candidates = [each for each in remembered if is_under(each[0], set(folders))]
    found: set[tuple[str, str]] = set()
    for pattern in patterns:
        as_stored = {pattern, *(each.pattern for each in exclusions_for(folders, [pattern]))}
        if not (own := {each for each in candidates if each[1] in as_stored}):
            listed = ", ".join(f"{each} under {folder}" for folder, each in remembered) or "none"
            raise ComparelearnError(
                f"{argument('unexclude', pattern)} names no pattern of these folders. The "
                f"workspace has: {listed}."
            )
        found |= own
    return found
