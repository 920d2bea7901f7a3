"""Search the index, and take the hits away."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from comparelearn.index.sources import OneImage
from comparelearn.paths import PathLike, absolute
from comparelearn.results.searching import Hit
from comparelearn.search.hits import search
from comparelearn.search.similar import Reference
from comparelearn.workspace.base import WorkspaceBase
from comparelearn.workspace.checks import check_changes


class Searching(WorkspaceBase):
    def search(
        self,
        query: str = "",
        *,
        like: "OneImage | None" = None,
        changes: Mapping[str, str | bool] | None = None,
        top: int = 20,
        threshold: float = 0.5,
    ) -> list[Hit]:
        """Rank the indexed images by a query, or by their similarity to an image.

        Args:
            query: Taught words and quoted phrases, combined with `and`, `or`, `not` and brackets;
                or one plain phrase. With `like`, it may be left out, and only narrows the hits.
            like: An image. The hits are then the nearest to it, leaving out that file itself.
            changes: Attribute -> value, as in `{"color": "blue"}`: like that image, but blue.
            top: The most hits to return; 0 for all.
            threshold: The lowest probability of a hit; 0 ranks everything.

        Returns:
            A hit for each file, best first.

        Example:
            >>> hits = ws.search("red and not (metal or glass)", top=50)
            >>> hits = ws.search(like="mug.jpg", changes={"color": "blue"})
        """
        check_changes(like, changes)
        if like is None:
            return self._sources.with_origins(search(self._context, query, top, threshold))
        from comparelearn.index.embed_files import rows_of

        path = self._sources.file(like)
        with self._store.same_rows():
            image = Reference(path, int(rows_of(self._context, [path])[0]), changes or {})
            hits = search(self._context, query, top, threshold, image)
        return self._sources.with_origins(hits)

    def contact_sheet(self, hits: Sequence[Hit], target: PathLike, *, title: str = "Hits") -> None:
        """Write one HTML page with the hits' thumbnails inside it.

        Args:
            hits: What `search` returned.
            target: The file to write. It may replace an earlier sheet, but no other file.
            title: The page's heading.
        """
        from comparelearn.search.contact_sheet import write_contact_sheet

        write_contact_sheet(hits, Path(absolute(target)), title, self._context.progress)

    def copy(self, hits: Sequence[Hit], folder: PathLike) -> list[Path]:
        """Copy the hits' files into a folder, overwriting nothing.

        Args:
            hits: What `search` returned.
            folder: Where the copies go. A name that is taken gets a number, as in `a-2.jpg`.

        Returns:
            The path of each hit's copy.
        """
        from comparelearn.search.copy_files import copy_hits

        return copy_hits(hits, Path(absolute(folder)), self._context.progress)
