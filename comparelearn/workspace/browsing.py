"""Browse the index from a user interface. Identical files are one image."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

from comparelearn.engine.results.indexing import Skipped
from comparelearn.engine.results.searching import ImageInfo, Page, Region, Status
from comparelearn.engine.results.teaching import ConceptDetails
from comparelearn.engine.search.filters import Date, Filters
from comparelearn.engine.search.matches import Search
from comparelearn.engine.search.similar import Reference
from comparelearn.errors import ComparelearnError
from comparelearn.utils.arguments import argument
from comparelearn.utils.paths import PathLike, Paths
from comparelearn.workspace.arguments import Names, check_at_least, check_changes, listed_names
from comparelearn.workspace.base import WorkspaceBase


class Browsing(WorkspaceBase):
    def status(self) -> Status:
        """Count the indexed images, and give a revision that is cheap to poll for changes."""
        from comparelearn.engine.search.status import status

        queued = len(self._store.marks.queued())
        return self._read(lambda now: status(now, queued))

    def skipped(self, *, most: int = 100) -> list[Skipped]:
        """List the files that `index` could not use, by path.

        Args:
            most: The most to list.

        Returns:
            Each file, with the reason.
        """
        check_at_least(1, most=most)
        files = self._read(lambda now: [*itertools.islice(now.images.skipped(), most)])
        return [Skipped(Path(each.path), each.problem or "") for each in files]

    def folders(self, *, most: int = 500) -> list[Path]:
        """List the folders that hold indexed images, directly or further down.

        Args:
            most: The most to list. Of more, the deepest are left out.

        Returns:
            Their paths, in order, from the one that holds them all down.
        """
        from comparelearn.engine.search.folders import indexed_folders

        check_at_least(1, most=most)
        return self._read(lambda now: indexed_folders(now, most))

    def concept_details(self) -> list[ConceptDetails]:
        """List the taught concepts, each with its spelling in a query and a few of its likes."""
        from comparelearn.engine.concepts.details import concept_details

        return self._read(concept_details)

    def page(
        self,
        query: str = "",
        *,
        like: PathLike | Region | None = None,
        changes: Mapping[str, str | bool] | None = None,
        threshold: float = 0.5,
        within: Paths | None = None,
        since: Date | None = None,
        until: Date | None = None,
        distinct: bool = False,
        showing: Names = (),
        offset: int = 0,
        limit: int = 100,
        list_id: str | None = None,
        estimate: bool = False,
    ) -> Page:
        """Return one page of a search. The ranking is cached, so further pages are quick.

        Args:
            query: As for `search`. Without it and `like`, every image is listed.
            like: The id or path of an indexed image, or a `Region` of one. The hits are then the
                nearest other images.
            changes: Attribute -> value: like that image, but with these values.
            threshold: The lowest probability of a hit; 0 ranks everything.
            within, since, until, distinct: As for `search`.
            showing: Concepts, each of which must reach 0.5 by itself, as `relations` counts them.
            offset: The number of hits to skip.
            limit: The most hits to return.
            list_id: That of an earlier page of the same search. This page is then from the same
                list, whatever was taught or added since. The latest eight lists are kept, until
                an image leaves the index. After that, the page has a new `list_id`.
            estimate: Search a large index coarse to fine, as `search` does, and estimate the total.

        Returns:
            The page's images, the total number of hits, and how the query was read.

        Example:
            >>> ids = [hit.id for hit in ws.page("rusty", offset=100, limit=100).hits]
        """
        check_at_least(0, offset=offset, limit=limit)
        filters = Filters.of(within, since, until, distinct)
        search = _search(query, like, changes, threshold, filters, showing)
        self._open()
        return self._searcher.page(search, list_id, offset, limit, estimate)

    def stream_hits(
        self,
        kind: Literal["csv", "zip"],
        query: str = "",
        *,
        like: PathLike | Region | None = None,
        changes: Mapping[str, str | bool] | None = None,
        threshold: float = 0.5,
        within: Paths | None = None,
        since: Date | None = None,
        until: Date | None = None,
        distinct: bool = False,
        showing: Names = (),
        top: int = 0,
        list_id: str | None = None,
    ) -> Iterator[bytes]:
        """Stream all the hits of a search as one file.

        Args:
            kind: "csv" for a table with a row for each image, and the columns `path`,
                `probability`, each `P(term)`, its box, `rank`, and the number of its identical
                `files`.
                "zip" for the files, with their rank in front of their names; `left-out.txt` in it
                names those that are gone or changed.
            query, like, changes, threshold, within, since, until, distinct, showing: As for `page`.
            top: The most images to include; 0 for all.
            list_id: That of a page, to get exactly its list. It is refused if that is not kept.

        Returns:
            The file's content, in chunks.
        """
        check_at_least(0, top=top)
        if kind not in ("csv", "zip"):
            raise ComparelearnError(f"{argument('kind')} must be 'csv' or 'zip', not {kind!r}.")
        filters = Filters.of(within, since, until, distinct)
        search = _search(query, like, changes, threshold, filters, showing)
        self._open()
        stream = self._searcher.table if kind == "csv" else self._searcher.archive
        return stream(search, list_id, top or None)

    def image(self, image: PathLike) -> ImageInfo:
        """Look up a stored image, without reading its file.

        Args:
            image: Its id, or the path of an indexed file.

        Returns:
            Its id, its indexed files, its date, and its probability of every concept.
        """
        from comparelearn.engine.search.image_ids import image_info

        return self._read(lambda now: image_info(now, image))

    def thumbnail(self, image: PathLike, *, side: int = 400) -> bytes:
        """Encode an indexed image or an example as a JPEG, if its file still has that content.

        Args:
            image: Its id or path.
            side: The greatest width and height, in pixels.

        Returns:
            The JPEG, which has no metadata.
        """
        from comparelearn.engine.search.image_ids import thumbnail

        check_at_least(1, side=side)
        return self._run(thumbnail, self._store, image, side)


def _search(
    query: str,
    like: PathLike | Region | None,
    changes: Mapping[str, str | bool] | None,
    threshold: float,
    filters: Filters,
    showing: Names,
) -> Search:
    check_changes(like, changes)
    filters = dataclasses.replace(filters, showing=tuple(listed_names(showing)))
    image, box = (like.image, like.box) if isinstance(like, Region) else (like, None)
    reference = None if image is None else Reference(image, (*(changes or {}).items(),), box=box)
    return Search(query, threshold, reference, filters)
