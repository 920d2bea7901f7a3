"""Searching, and downloading the hits."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from comparelearn import results
from comparelearn.printable import printable
from comparelearn.search.csv_records import csv_records
from comparelearn.search.ranking import Entry
from comparelearn.search.zip_archive import zipped
from comparelearn.store import Snapshot
from comparelearn.web.schemas import Download, Hit, Page, Paging
from comparelearn.web.state import AppState, Served

router = APIRouter(tags=["hits"])


def file_name(path: str) -> str:
    return printable(os.path.basename(path))


def _gives(media_type: str) -> dict[str, Any]:
    return {"response_class": StreamingResponse, "responses": {200: {"content": {media_type: {}}}}}


@router.get("/search")
def search(served: Served, asked: Annotated[Paging, Query()]) -> Page:
    """One page of the indexed images that pass the threshold, best first."""

    def page(snapshot: Snapshot) -> Page:
        found = served.rankings.find(snapshot, asked)
        hits = [
            Hit(
                id=snapshot.images.digest_of(entry.row).hex(),
                name=file_name(entry.paths[0]),
                probability=entry.probability,
                terms=entry.terms,
                distance=entry.distance,
            )
            for entry in found.entries(snapshot, asked.offset, asked.limit)
        ]
        return Page(total=found.total, untaught=found.untaught, hits=hits)

    return served.store.read(page)


@router.get("/hits.csv", **_gives("text/csv"))
def download_table(served: Served, asked: Annotated[Download, Query()]) -> StreamingResponse:
    """A row for each file, as `comparelearn search --csv` prints it."""

    def write(snapshot: Snapshot) -> IO[bytes]:
        first = served.rankings.find(snapshot, asked).entries(snapshot, 0, 1)
        terms = [term for entry in first for term in entry.terms]
        hits = (
            results.Hit(Path(path), entry.probability, entry.terms, [])
            for entry in _entries(served, snapshot, asked)
            for path in entry.paths
        )
        # Written whole before it is sent, so that a lesson cannot change it halfway.
        file = tempfile.TemporaryFile()  # noqa: SIM115
        file.write("\ufeff".encode())  # Excel reads UTF-8 only after this mark.
        file.writelines(os.fsencode(f"{record}\r\n") for record in csv_records(hits, terms))
        return file

    return _attachment(_blocks(served.store.read(write)), "hits.csv", "text/csv")


@router.get("/hits.zip", **_gives("application/zip"))
def download_images(served: Served, asked: Annotated[Download, Query()]) -> StreamingResponse:
    """The files themselves, with their rank in front of their names."""
    digests = served.store.read(
        lambda now: [now.images.digest_of(entry.row) for entry in _entries(served, now, asked)]
    )
    return _attachment(zipped(served.store, digests), "hits.zip", "application/zip")


def _entries(served: AppState, snapshot: Snapshot, asked: Download) -> Iterator[Entry]:
    found = served.rankings.find(snapshot, asked)
    return found.entries(snapshot, 0, asked.top or found.total)


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(1 << 20), b"")


def _attachment(content: Iterator[bytes], name: str, media_type: str) -> StreamingResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    return StreamingResponse(content, media_type=media_type, headers=headers)
