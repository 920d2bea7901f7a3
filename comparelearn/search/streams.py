"""Stream all the hits of a search, as a CSV table or as a zip of their files."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from comparelearn.results.searching import Hit
from comparelearn.search.csv_records import csv_records
from comparelearn.search.pages import Rankings, Search
from comparelearn.search.zip_archive import zipped
from comparelearn.store import Snapshot, Store

_BYTES_AT_ONCE = 1 << 20


def _stream_csv(store: Store, rankings: Rankings, search: Search, top: int) -> Iterator[bytes]:
    """The table goes to a temporary file first, so that teaching cannot change it halfway."""

    def write(snapshot: Snapshot) -> IO[bytes]:
        matches = rankings.of(snapshot, search)
        hits = (
            Hit(Path(file.path), match.probability, match.terms, [], match.distance)
            for match in matches.entries(snapshot, 0, top or None)
            for file in match.files
        )
        records = csv_records(hits, matches.term_names, with_distance=search.like is not None)
        file = tempfile.TemporaryFile()  # noqa: SIM115
        file.write("\ufeff".encode())  # Excel needs this byte order mark to read UTF-8.
        file.writelines(os.fsencode(f"{record}\r\n") for record in records)
        return file

    return _chunks(store.read(write))


def _stream_zip(store: Store, rankings: Rankings, search: Search, top: int) -> Iterator[bytes]:
    def digests(snapshot: Snapshot) -> list[bytes]:
        rows = rankings.of(snapshot, search).rows(snapshot, 0, top or None)
        return [*map(snapshot.images.digest_of, rows.tolist())]

    return zipped(store, store.read(digests))


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(_BYTES_AT_ONCE), b"")


STREAMS = {"csv": _stream_csv, "zip": _stream_zip}
