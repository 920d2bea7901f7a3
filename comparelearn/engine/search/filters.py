"""Narrow a search to some folders, a period, or the images that show some concepts."""

import bisect
import contextlib
import datetime
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from comparelearn.arrays import REGIONS, Bools
from comparelearn.engine.search.labelled import LabelledScores
from comparelearn.errors import ComparelearnError
from comparelearn.logic.grammar import look_up
from comparelearn.store import Listing, Snapshot
from comparelearn.store.images import Period
from comparelearn.utils.arguments import argument
from comparelearn.utils.paths import Paths, absolute_paths

Date: TypeAlias = str | int | datetime.date
"""A year, a month, a day or a time, as in 2024, "2024-06" or "2024-06-15 18:30"."""

_DATE = re.compile(
    r"(\d{4})(?:[-/.:](\d\d?)(?:[-/.:](\d\d?)(?:[ T](\d\d?):(\d\d)(?::(\d\d))?)?)?)?", re.ASCII
)
_ISO_LENGTHS = (4, 7, 10, None, 16, 19)
_ROWS_AT_ONCE = 16_384
_SECONDS = -(2**31), 2**33
"""The times that a file can have."""


@dataclass(frozen=True)
class Filters:
    """`since` and `until` are the starts of ISO times, and both periods are included."""

    folders: tuple[str, ...] = ()
    since: str | None = None
    until: str | None = None
    distinct: bool = False
    showing: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, within: Paths | None, since: Date | None, until: Date | None, distinct: bool
    ) -> "Filters":
        folders = () if within is None else tuple(absolute_paths(within))
        if within is not None and not folders:  # A pattern that matched nothing must not mean all.
            raise ComparelearnError(f"{argument('within')} names no folder.")
        first, last = _iso_start("since", since), _iso_start("until", until)
        if first and last and first[: len(last)] > last:
            raise ComparelearnError(
                f"{argument('since', first)} is after {argument('until', last)}."
            )
        return cls(folders, first, last, distinct)

    @property
    def has_period(self) -> bool:
        return bool(self.since or self.until)

    def rows_with_files(self, snapshot: Snapshot) -> Bools:
        """(rows,): whether the image has a file in one of the folders, and in the period.

        The period is left to `files` where the catalogue may lack dates.
        """
        images, period = snapshot.images, None
        if self.has_period and not may_lack_dates(snapshot):
            period = Period(self.since or "", f"{self.until or ''}~", *self._seconds())
        mask = np.full(len(images), not (self.folders or period))
        for folder in self.folders:
            if not any(e.present and e.row is not None for e in images.listings_under(folder)):
                raise ComparelearnError(f"No indexed image is in the folder {folder}.")
            mask[images.rows_with_files(folder, period)] = True
        if period and not self.folders:
            mask[images.rows_with_files(None, period)] = True
        return mask

    def rows_showing(self, snapshot: Snapshot) -> Bools:
        """(rows,): whether each of the concepts in `showing` reaches 0.5."""
        count = len(snapshot.images)
        mask = np.ones(count, bool)
        for name in self.showing:
            concept = look_up(name, snapshot.concepts.vocabulary())
            attribute = snapshot.concepts.attributes()[concept.attribute]
            scores = LabelledScores(snapshot, attribute, [attribute.words.index(concept.word)])
            for start in range(0, count, _ROWS_AT_ONCE):
                rows = slice(start, min(count, start + _ROWS_AT_ONCE))
                mask[rows] &= scores.read(rows)[:, 0] >= 0.5
        return mask

    def files(self, snapshot: Snapshot, rows: Sequence[int]) -> dict[int, list[Listing]]:
        """Row -> its indexed files that pass, by path, for the rows that have any."""
        prefixes = tuple(os.path.join(folder, "") for folder in self.folders) or ""
        listings = snapshot.images.listings_of(rows)
        listings = (each for each in listings if each.present and each.path.startswith(prefixes))
        if self.has_period:
            listings = (each for each, date in dated(snapshot, [*listings]) if self._covers(date))
        files: dict[int, list[Listing]] = {}
        for listing in sorted(listings):
            files.setdefault(listing.row or 0, []).append(listing)
        return files

    def _seconds(self) -> tuple[int, int]:
        """The period's first second since the epoch, and the one after its last."""

        def first_at(text: str) -> int:
            seconds = range(*_SECONDS)
            return seconds.start + bisect.bisect_left(seconds, text, key=_local_time)

        return first_at(self.since or ""), first_at(f"{self.until or ''}~")

    def _covers(self, time: str | None) -> bool:
        until = self.until or ""
        return time is not None and time >= (self.since or "") and time[: len(until)] <= until


NO_FILTERS = Filters()


def dated(snapshot: Snapshot, files: Sequence[Listing]) -> Iterator[tuple[Listing, str | None]]:
    """Each file with the time at which it was taken."""
    taken = snapshot.images.dates_taken([*{each.row or 0 for each in files}])
    read_exif = may_lack_dates(snapshot)
    return ((each, taken[each.row or 0] or _date_of(each, read_exif)) for each in files)


def may_lack_dates(snapshot: Snapshot) -> bool:
    """Format 1 stored no dates, and neither do ready embeddings."""
    return REGIONS not in snapshot.images.common_layers()


def _local_time(seconds: int) -> str:
    """As ISO text. It is empty for a time that the system cannot express."""
    with contextlib.suppress(OverflowError, OSError, ValueError):
        return datetime.datetime.fromtimestamp(seconds).isoformat()
    return ""


def _date_of(listing: Listing, read_exif: bool) -> str | None:
    """The date of a file for which none is stored: from its EXIF, else its own time."""
    if read_exif:
        from comparelearn.inputs.images.decode import date_taken  # Pillow is slow to import.

        if taken := date_taken(listing.path):
            return taken
    if listing.stamp is None:
        return None
    _, nanoseconds, *_ = listing.stamp.split()
    return _local_time(int(nanoseconds) // 10**9) or None


def _iso_start(name: str, date: Date | None) -> str | None:
    """The date as ISO text, cut to the precision that it was given in."""
    if isinstance(date, datetime.datetime):
        local = date.astimezone() if date.tzinfo else date
        return local.replace(tzinfo=None).isoformat(timespec="seconds")
    if date is None:
        return None
    if found := _DATE.fullmatch(str(date).strip()):
        given = [int(number) for number in found.groups() if number]
        year, month, day, hour, minute, second = [*given, *[1, 1, 1, 0, 0, 0][len(given) :]]
        with contextlib.suppress(ValueError):
            time = datetime.datetime(year, month, day, hour, minute, second)
            return time.isoformat()[: _ISO_LENGTHS[len(given) - 1]]
    raise ComparelearnError(
        f"{argument(name)} takes a date with the year first, as in 2024, 2024-06, 2024-06-15 or "
        f"'2024-06-15 18:30', not {date!r}."
    )
