"""Search the index, and take the hits away."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from comparelearn.engine.results.searching import Hit, Interpretation, Region
from comparelearn.engine.search.filters import Date, Filters
from comparelearn.engine.search.matches import Search
from comparelearn.engine.search.query import Query
from comparelearn.engine.search.similar import Reference
from comparelearn.errors import ComparelearnError
from comparelearn.utils.arguments import argument
from comparelearn.utils.paths import PathLike, Paths, absolute
from comparelearn.workspace.arguments import check_changes
from comparelearn.workspace.base import WorkspaceBase

if TYPE_CHECKING:
    from comparelearn.engine.index.sources import OneImage


class Searching(WorkspaceBase):
    def search(
        self,
        query: str = "",
        *,
        like: "OneImage | Region | None" = None,
        changes: Mapping[str, str | bool] | None = None,
        top: int | None = 20,
        threshold: float = 0.5,
        within: Paths | None = None,
        since: Date | None = None,
        until: Date | None = None,
        distinct: bool = False,
    ) -> list[Hit]:
        """Rank the indexed images by a query, or by their similarity to an image.

        The notes that `interpret` gives on the query are logged as warnings.

        Args:
            query: Taught words and free text, combined with `and`, `or`, `not`, brackets and
                `something(...)`. With `like` or a filter, it may be left out.
            like: An image or a `Region`. The hits are then the nearest to it, leaving out that
                file itself, and the query only narrows them.
            changes: Attribute -> value, as in `{"color": "blue"}`: like that image, but blue.
            top: The most hits to return; 0 or None for all.
            threshold: The lowest probability of a hit; 0 ranks everything.
            within: Only the files under these folders.
            since: Only the pictures taken in this year, month, day or time, or later, as in
                "2024-06". One without a date in its EXIF has that of its file.
            until: Only those taken then or earlier. A year, month or day counts to its end.
            distinct: Give only the best hit among copies and near-copies.

        Returns:
            A hit for each file, best first.

        Example:
            >>> hits = ws.search("red cube and not blue sphere", top=50)
            >>> hits = ws.search("dog without leash", within="photos", since=2024, distinct=True)
            >>> hits = ws.search(like="mug.jpg", changes={"color": "blue"})
        """
        filters = Filters.of(within, since, until, distinct)
        return [*self._hits(query, like, changes, top, threshold, filters, boxes=True)]

    def iter_search(
        self,
        query: str = "",
        *,
        like: "OneImage | Region | None" = None,
        changes: Mapping[str, str | bool] | None = None,
        top: int | None = None,
        threshold: float = 0.5,
        within: Paths | None = None,
        since: Date | None = None,
        until: Date | None = None,
        distinct: bool = False,
        boxes: bool = True,
    ) -> Iterator[Hit]:
        """Give the hits of `search` one at a time, in bounded memory. By default it gives all.

        The search ends before this returns, and its hits wait in a temporary file. So the workspace
        may change while you read them.

        Args:
            query: As for `search`.
            like: As for `search`.
            changes: As for `search`.
            top: The most hits to give; 0 or None for all.
            threshold: As for `search`.
            within: As for `search`.
            since: As for `search`.
            until: As for `search`.
            distinct: As for `search`.
            boxes: Whether each hit says where its match is, which means reading its regions.

        Returns:
            An iterator over a hit for each file, best first.

        Example:
            >>> gigabytes = sum(hit.path.stat().st_size for hit in ws.iter_search("red")) / 1e9
        """
        filters = Filters.of(within, since, until, distinct)
        return self._hits(query, like, changes, top, threshold, filters, boxes)

    def interpret(self, query: str) -> Interpretation:
        """Say how `search` reads a query, without searching.

        Args:
            query: As for `search`.

        Returns:
            The query written out in full, its untaught terms, and any notes on it.

        Example:
            >>> reading = ws.interpret("bird without wings").reading  # "bird" and not "wings"
        """
        return self._read(
            lambda now: Query(self._context, now, query, with_boxes=False).interpretation
        )

    def contact_sheet(
        self, hits: Hit | Iterable[Hit], target: PathLike, *, title: str = "Hits"
    ) -> None:
        """Write one HTML page with the hits' thumbnails inside it, and their boxes drawn.

        Args:
            hits: One or more of the hits that `search` returned.
            target: The file to write. It may replace an earlier sheet, but no other file.
            title: The page's heading.
        """
        from comparelearn.engine.search.contact_sheet import write_contact_sheet

        write_contact_sheet(_listed(hits), Path(absolute(target)), title, self._context.progress)

    def copy(self, hits: Hit | Iterable[Hit], folder: PathLike) -> list[Path]:
        """Copy the hits' files into a folder, overwriting nothing.

        Args:
            hits: One or more of the hits that `search` returned.
            folder: Where the copies go. A name that is taken gets a number, as in `a-2.jpg`.

        Returns:
            The path of each hit's copy.
        """
        from comparelearn.engine.search.copy_files import copy_hits

        return copy_hits(_listed(hits), Path(absolute(folder)), self._context.progress)

    def _hits(
        self,
        query: str,
        like: "OneImage | Region | None",
        changes: Mapping[str, str | bool] | None,
        top: int | None,
        threshold: float,
        filters: Filters,
        boxes: bool,
    ) -> Iterator[Hit]:
        check_changes(like, changes)
        if top is not None and top < 0:
            raise ComparelearnError(f"{argument('top')} must be 0 (all) or more, not {top}.")
        self._open()
        if like is None:
            return self._searcher.hits(Search(query, threshold, None, filters), top or None, boxes)
        from comparelearn.engine.index.embed_files import rows_of

        image, box = (like.image, like.box) if isinstance(like, Region) else (like, None)
        path = self._sources.file(image)
        with self._store.same_rows():
            (row,) = self._run(rows_of, self._context, [path]).tolist()
            digest = self._read(lambda now: now.images.digest_of(row)).hex()
            reference = Reference(digest, (*(changes or {}).items(),), path, box)
            search = Search(query, threshold, reference, filters)
            return self._searcher.hits(search, top or None, boxes)


def _listed(hits: Hit | Iterable[Hit]) -> list[Hit]:
    listed = [*hits] if isinstance(hits, Iterable) else [hits]
    if wrong := [each for each in listed if not isinstance(each, Hit)]:
        raise ComparelearnError(
            f"{argument('hits')} takes what `search` returns, not a {type(wrong[0]).__name__}."
        )
    return listed
