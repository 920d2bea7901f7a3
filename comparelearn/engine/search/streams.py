"""Stream all the hits of a search, as a CSV table or as a zip of their files."""

import tempfile
from collections.abc import Iterator
from typing import IO

from comparelearn.engine.results.spreadsheets import path_cell
from comparelearn.engine.search.csv_records import header, record
from comparelearn.engine.search.pages import Rankings, Search
from comparelearn.engine.search.zip_archive import zipped
from comparelearn.store import Snapshot, Store

_BYTES_AT_ONCE = 1 << 20


def _stream_csv(store: Store, rankings: Rankings, search: Search, top: int) -> Iterator[bytes]:
    """The table goes to a temporary file first, so that teaching cannot change it halfway."""

    def records(snapshot: Snapshot) -> Iterator[str]:
        matches, with_distance = rankings.of(snapshot, search), search.like is not None
        yield record(*header(matches.term_names, with_distance), "rank", "files")
        for rank, match in enumerate(matches.entries(snapshot, 0, top or None), 1):
            numbers = match.probability, *match.terms.values(), *[match.distance] * with_distance
            yield record(path_cell(match.files[0].path), *numbers, rank, len(match.files))

    def write(snapshot: Snapshot) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        file.write("\ufeff".encode())  # Excel needs this byte order mark to read UTF-8.
        file.writelines(f"{each}\r\n".encode(errors="replace") for each in records(snapshot))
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
