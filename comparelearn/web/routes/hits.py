"""Searching, and downloading the hits."""

from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from comparelearn import Region, Workspace
from comparelearn.errors import ComparelearnError
from comparelearn.utils.boxes import as_box
from comparelearn.utils.printable import printable
from comparelearn.web.folders import folders_named
from comparelearn.web.schemas import Download, Hit, Note, Page, Paging, Search
from comparelearn.web.state import Fitted

router = APIRouter(tags=["hits"])

_MOST_PATHS = 20


def _gives(media_type: str) -> dict[str, Any]:
    return {"response_class": StreamingResponse, "responses": {200: {"content": {media_type: {}}}}}


@router.get("/search")
def search(served: Fitted, asked: Annotated[Paging, Query()]) -> Page:
    """One page of the indexed images that pass the threshold, best first."""
    arguments = _arguments(served.workspace, asked)
    page = served.workspace.page(
        **arguments, offset=asked.offset, limit=asked.limit, estimate=asked.estimate
    )
    hits = [
        Hit(
            id=hit.id,
            name=printable(hit.paths[0].name),
            files=len(hit.paths),
            paths=[*map(printable, hit.paths[:_MOST_PATHS])],
            probability=hit.probability,
            terms=hit.terms,
            distance=hit.distance,
            box=hit.box,
        )
        for hit in page.hits
    ]
    read = page.interpretation
    notes = [Note(text=note.text, query=note.query) for note in read.notes]
    return Page(
        total=page.total,
        reading=read.reading,
        notes=notes,
        untaught=read.untaught,
        hits=hits,
        list_id=page.list_id,
        is_total_exact=page.is_total_exact,
    )


@router.get("/hits.csv", **_gives("text/csv"))
def download_table(served: Fitted, asked: Annotated[Download, Query()]) -> StreamingResponse:
    """A row for each image: the columns of `comparelearn search --csv`, `rank` and `files`."""
    table = served.workspace.stream_hits(
        "csv", **_arguments(served.workspace, asked), top=asked.top
    )
    return _attachment(table, "hits.csv", "text/csv")


@router.get("/hits.zip", **_gives("application/zip"))
def download_images(served: Fitted, asked: Annotated[Download, Query()]) -> StreamingResponse:
    """The files themselves, with their rank in front of their names."""
    archive = served.workspace.stream_hits(
        "zip", **_arguments(served.workspace, asked), top=asked.top
    )
    return _attachment(archive, "hits.zip", "application/zip")


def _arguments(workspace: Workspace, search: Search) -> dict[str, Any]:
    """The request's search, as arguments of `Workspace.page`."""
    if (search.set or search.box) and search.like is None:
        raise ComparelearnError("`set` and `box` are for an image: give one with `like`.")
    changes = dict(_split(workspace, change) for change in search.set)
    return {
        "query": search.q,
        "like": Region(search.like, as_box(search.box)) if search.box else search.like,
        "list_id": search.list_id,
        "changes": changes,
        "threshold": search.threshold,
        "within": folders_named(workspace, search.within),
        "since": search.since,
        "until": search.until,
        "distinct": search.distinct,
        "showing": search.showing,
    }


def _split(workspace: Workspace, change: str) -> tuple[str, str]:
    """Split ATTRIBUTE=VALUE, either of which may itself contain an equals sign."""
    attribute = change.partition("=")[0]
    if change.count("=") > 1:
        taught = (each.attribute for each in workspace.concepts())
        attribute = max(
            (a for a in taught if change.startswith(f"{a}=")), key=len, default=attribute
        )
    return attribute, change[len(attribute) + 1 :]


def _attachment(content: Iterator[bytes], name: str, media_type: str) -> StreamingResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    return StreamingResponse(content, media_type=media_type, headers=headers)
