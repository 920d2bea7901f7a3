"""Build and maintain the index."""

import dataclasses
import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING

from comparelearn.engine.concepts.refresh import refit_stale
from comparelearn.engine.index import scan
from comparelearn.engine.index.respell import follow_spellings
from comparelearn.engine.index.scan_plan import Request, scope_ahead
from comparelearn.engine.index.sources import Images
from comparelearn.engine.index.update_codes import update_codes
from comparelearn.engine.results.indexing import IndexReport, ReclaimReport, ReindexReport
from comparelearn.errors import ComparelearnError
from comparelearn.store.privacy import DRAFTS
from comparelearn.utils.arguments import argument
from comparelearn.utils.paths import PathLike, Paths, absolute, listed
from comparelearn.workspace.base import WorkspaceBase

if TYPE_CHECKING:
    from comparelearn.engine.index.embed_files import Embed


class Indexing(WorkspaceBase):
    def index(
        self,
        *sources: Images,
        exclude: Paths = (),
        unexclude: Paths = (),
        embeddings: PathLike | None = None,
        ray: str | None = None,
    ) -> IndexReport:
        """Embed the new and changed images, and make them searchable.

        `search` ranks the indexed images and no others. Folders that were indexed earlier stay so.
        If the index has changed by more than a few percent, the concepts are taught again on it.

        Args:
            sources: Folders, files, data sets or in-memory images. With none, all that were
                indexed before are scanned again.
            exclude: Patterns, as in .gitignore, for what to pass over under these folders, now and
                in later scans: "private", "*.png", "2019/drafts".
            unexclude: Patterns to stop excluding.
            embeddings: In place of sources, an .npz file of precomputed embeddings, such as
                `export` writes.
            ray: The address of a Ray cluster, as "HOST:PORT", whose machines do the embedding.

        Returns:
            How many files were embedded, unchanged or missing, which were skipped, and what was
            passed over.

        Example:
            >>> broken = [each.path for each in ws.index("photos", "scans").skipped]
            >>> videos = ws.index(exclude="screenshots").passed_over.get(".mp4", 0)
        """
        if embeddings is None:
            self._run(follow_spellings, self._store)
            patterns = listed(exclude), listed(unexclude)
            scope_of = functools.partial(scope_ahead, self._store, *patterns)
            places = self._sources.to_scan(
                sources or self._run(scan.known_sources, self._store), scope_of
            )
            if sources and not places:  # A pattern that matched nothing must not mean all.
                raise ComparelearnError("No image is given to index.")
            request = Request(places, not sources, *patterns)
            with self._store.same_rows():
                report = self._run(scan.index, self._context, request, _on_cluster(ray))
        elif sources or exclude or unexclude:
            raise ComparelearnError(f"Give either folders to index or {argument('embeddings')}.")
        elif ray is not None:
            raise ComparelearnError(f"Importing needs no cluster. Leave {argument('ray')} out.")
        else:
            from comparelearn.engine.index.import_embeddings import import_embeddings

            report = self._run(import_embeddings, self._context, Path(absolute(embeddings)))
        self._run(update_codes, self._context)
        return dataclasses.replace(report, taught_again=self._run(refit_stale, self._context))

    def reindex(
        self,
        *,
        backbone: PathLike | None = None,
        precision: str | None = None,
        ray: str | None = None,
        drop_missing: bool = False,
    ) -> ReindexReport:
        """Embed every image anew, and teach the concepts again from their examples.

        This gives an old workspace the whole frame and its regions, or moves a workspace to another
        backbone. It answers as before until the last step, and an interrupted run resumes.

        Args:
            backbone: The backbone to move to. By default, the workspace's own.
            precision: By default the workspace's own, or a new backbone's fastest accurate one.
            ray: The address of a Ray cluster, as "HOST:PORT", whose machines do the embedding.
            drop_missing: Drop what cannot be carried over: examples whose files are gone or
                changed, imported embeddings without files, and concepts from packs for the old
                backbone. Without it, any of those is an error, and nothing changes.

        Returns:
            The counts of `index`, and what was dropped.

        Example:
            >>> report = ws.reindex(backbone="ViT-B-16/openai")
        """
        from comparelearn.engine.index.reindex.run import reindex

        name = None if backbone is None else os.fspath(backbone)
        self._fit_marks()
        report = self._run(reindex, self._context, name, precision, drop_missing, _on_cluster(ray))
        self._run(update_codes, self._context)
        return report

    def drop(self, *sources: Images) -> int:
        """Take folders or files out of the index, until they themselves are given to `index` again.

        The files are not touched, and examples stay examples. `reclaim` frees the space.

        Args:
            sources: What was given to `index`, or a part of it. It need not exist any more.

        Returns:
            The number of files that left the index.
        """
        self._run(follow_spellings, self._store)
        if not (paths := self._sources.to_drop(sources)):
            raise ComparelearnError("Give the folders or files to drop from the index.")
        flat = (
            one for each in sources for one in (each if isinstance(each, list | tuple) else [each])
        )
        given = [os.fspath(each) for each in flat if isinstance(each, str | os.PathLike)]
        dropped = self._run(scan.drop, self._store, paths, given)
        self._run(refit_stale, self._context)
        return dropped

    def reclaim(self, *, missing: bool = False) -> ReclaimReport:
        """Free the space of the images that are neither indexed nor examples.

        Args:
            missing: Also free the files that were missing at the last scan. By default they are
                kept, since their drive may only be unplugged.

        Returns:
            How many images were removed and kept, and the bytes freed.
        """
        self._fit_marks()
        report = self._run(scan.reclaim, self._store, missing)
        if (self.folder / DRAFTS).exists():
            from comparelearn.engine.index.reindex.draft import discard_drafts_of_removed_files

            discard_drafts_of_removed_files(self._store)
        self._run(update_codes, self._context)
        return dataclasses.replace(report, bytes_freed=report.bytes_freed + self._sources.reclaim())

    def export(self, target: PathLike) -> int:
        """Write the index's paths and embeddings to an .npz file that `index` can import.

        Args:
            target: The file to write. It may replace an earlier export, but no other file.

        Returns:
            The number of images.
        """
        from comparelearn.engine.index.export_embeddings import export_embeddings

        return self._run(export_embeddings, self._store, Path(absolute(target)))


def _on_cluster(address: str | None) -> "Embed | None":
    """The function that embeds on the Ray cluster at this address, if one is given."""
    if address is None:
        return None
    from comparelearn.engine.cluster.embedding import embed_files

    return functools.partial(embed_files, address=address)
