"""The front door. Each method imports its job when called, so that a search starts quickly."""

import dataclasses
import functools
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from comparelearn.concepts import listing
from comparelearn.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.index import scan
from comparelearn.index.sources import Images, OneImage, Sources
from comparelearn.paths import PathLike, absolute
from comparelearn.progress import Progress, silent
from comparelearn.results import (
    ConceptInfo,
    Description,
    Evaluation,
    Hit,
    IndexReport,
    PackReport,
    ReclaimReport,
    Relations,
    TeachReport,
)
from comparelearn.search.hits import search
from comparelearn.search.similar import Reference
from comparelearn.store import Store

if TYPE_CHECKING:
    from comparelearn.index.embed_files import Embed

WORKSPACE_VARIABLE = "COMPARELEARN_WORKSPACE"

_Names = str | Collection[str]


class Workspace:
    """An index of images and the concepts taught on it, kept in one folder.

    Args:
        folder: By default `$COMPARELEARN_WORKSPACE`, else `./.comparelearn`. It is created by the
            first method that stores anything.
        backbone: A name of open_clip or transformers, or a folder. A workspace keeps the backbone
            that it started with, and refuses any other.
        device: Where the backbone runs. By default CUDA, MPS or the CPU, as available.
        precision: "int8", "fp16" or "fp32". By default the workspace's own; a new one takes the
            fastest that keeps its answers.
        progress: Called with a task's name, the steps done, and the steps in all.

    Images are files, folders, PIL images, Parquet shards, a `datasets.Dataset` or a pandas
    DataFrame. Those without a file of their own are copied into the workspace.

    Every method raises `ComparelearnError` for a mistake in its input.
    """

    def __init__(
        self,
        folder: PathLike | None = None,
        *,
        backbone: PathLike | None = None,
        device: str | None = None,
        precision: str | None = None,
        progress: Progress = silent,
    ) -> None:
        self.folder = Path(
            absolute(folder or os.environ.get(WORKSPACE_VARIABLE) or ".comparelearn")
        )
        self._store = Store(self.folder, progress)
        name = None if backbone is None else os.fspath(backbone)
        self._context = Context(self._store, name, device, progress, precision)
        self._sources = Sources(self._store, progress)
        if backbone is not None:
            self._context.name()

    def __repr__(self) -> str:
        return f"Workspace({str(self.folder)!r})"

    def index(
        self, *sources: Images, embeddings: PathLike | None = None, ray: str | None = None
    ) -> IndexReport:
        """Embed the new and changed images under folders, or take ready `embeddings` (an .npz).

        Only this decides what `search` ranks. Other folders that were indexed stay so. With
        `ray`, the address of a Ray cluster, its machines do the embedding.
        """
        paths = self._sources.to_scan(sources)
        if bool(paths) == (embeddings is not None):
            raise ComparelearnError("Give either folders to index or --embeddings.")
        if embeddings is None:
            with self._store.same_rows():
                return scan.index(self._context, paths, _on_cluster(ray))
        if ray is not None:
            raise ComparelearnError("Ready embeddings need no cluster. Leave --ray out.")
        from comparelearn.index.import_embeddings import import_embeddings

        return import_embeddings(self._context, Path(absolute(embeddings)))

    def drop(self, *sources: Images) -> int:
        """Take folders or files out of the index, and return how many files left it.

        The files are not touched. Their features stay until `reclaim`, and examples stay.
        """
        if not (paths := self._sources.to_drop(sources)):
            raise ComparelearnError("Give the folders or files to drop from the index.")
        return scan.drop(self._store, paths)

    def reclaim(self, *, missing: bool = False) -> ReclaimReport:
        """Free the space of the images that are neither indexed nor examples.

        Files that were missing at the last scan may be on a drive that is only unplugged, so
        their images go only with `missing`.
        """
        report = scan.reclaim(self._store, missing)
        return dataclasses.replace(report, bytes_freed=report.bytes_freed + self._sources.reclaim())

    def teach(
        self,
        name: str | None = None,
        *,
        like: Images = (),
        unlike: Images = (),
        attribute: str | None = None,
        labels: Any = None,
        attributes: Sequence[str] | None = None,
        split: str | None = None,
        learner: str | None = None,
    ) -> TeachReport:
        """Teach the concept `name` from images `like` and `unlike` it, or a table of `labels`.

        Teaching again adds examples: an image counts once, and its later label wins.

        Args:
            name: The one concept to teach.
            like: Files or folders that show it.
            unlike: Files or folders that do not. Without them, the index is the contrast.
            attribute: Makes the concept one of this attribute's values, which exclude each other.
            labels: A labels file or folder, Parquet shards, a Dataset or a DataFrame.
            attributes: The columns to teach. By default, all.
            split: The rows to teach. By default, all of a file, and a folder's train split.
            learner: By default the attribute's present one, else "discriminant".
        """
        from comparelearn.teach import add_examples

        likes, unlikes = self._sources.files(like), self._sources.files(unlike)
        if labels is not None and name is None and not (likes or unlikes or attribute):
            table = self._sources.table(labels)
            table = table.split(split or table.usual_splits[0])
            with self._store.same_rows():
                return add_examples.teach_from_table(
                    self._context, table, _listed(attributes), learner
                )
        if name is not None and labels is None and not (attributes or split):
            with self._store.same_rows():
                return add_examples.teach_by_comparison(
                    self._context, name, likes, unlikes, attribute, learner
                )
        raise ComparelearnError(
            "Give either a name with --like (and --unlike, --attribute), "
            "or --labels (and --attributes, --split)."
        )

    def search(
        self,
        query: str = "",
        *,
        like: "OneImage | None" = None,
        changes: Mapping[str, str | bool] | None = None,
        top: int = 20,
        threshold: float = 0.5,
    ) -> list[Hit]:
        """The `top` images (0 for all) whose probability is at least `threshold`, best first.

        Args:
            query: A formula or a phrase. With `like`, it may be left out.
            like: An image. The hits are then the nearest to it, itself aside.
            changes: Attribute -> value, as in `{"color": "blue"}`: like that image, but blue.
        """
        if like is None:
            if changes:
                raise ComparelearnError("--set changes an image: give one with --like.")
            return self._sources.with_origins(search(self._context, query, top, threshold))
        from comparelearn.index.embed_files import rows_of

        path = self._sources.file(like)
        with self._store.same_rows():
            image = Reference(path, int(rows_of(self._context, [path])[0]), changes or {})
            hits = search(self._context, query, top, threshold, image)
        return self._sources.with_origins(hits)

    def contact_sheet(self, hits: Sequence[Hit], target: PathLike, *, title: str = "Hits") -> None:
        """Write one HTML page with the hits' thumbnails. It replaces only an earlier sheet."""
        from comparelearn.search.contact_sheet import write_contact_sheet

        write_contact_sheet(hits, Path(absolute(target)), title, self._context.progress)

    def copy(self, hits: Sequence[Hit], folder: PathLike) -> list[Path]:
        """Copy the hits' files into a folder, overwriting nothing. Returns each one's copy."""
        from comparelearn.search.copy_files import copy_hits

        return copy_hits(hits, Path(absolute(folder)), self._context.progress)

    def describe(self, *images: Images) -> list[Description]:
        """The probability of every concept, for files and for the images under folders."""
        from comparelearn.index.embed_files import rows_of

        paths = self._sources.files(images)
        if not paths:
            raise ComparelearnError("Give at least one image to describe.")
        if not self._store.read(lambda snapshot: snapshot.concepts.attributes()):
            raise ComparelearnError(f"Nothing is taught in {self.folder}. Run `teach` first.")
        with self._store.same_rows():
            rows = rows_of(self._context, paths)
            return self._store.read(lambda snapshot: listing.describe(snapshot, paths, rows))

    def concepts(self) -> list[ConceptInfo]:
        return self._store.read(listing.list_concepts)

    def forget(self, name: str, *, example: "Images | None" = None) -> list[ConceptInfo]:
        """Remove a concept, an attribute, or only an `example` of it. Returns what remains."""
        from comparelearn.teach.forget import forget

        paths = [] if example is None else self._sources.files(example)
        if example is not None and not paths:  # A pattern that matched nothing must not mean all.
            raise ComparelearnError(f"No example is given, so nothing of {name!r} was forgotten.")
        forget(self._context, name, paths)
        return self.concepts()

    def evaluate(
        self, labels: Any, *, attributes: Sequence[str] | None = None, split: str | None = None
    ) -> Evaluation:
        """MAR, LPR and retrieval on labelled images. The arguments are those of `teach`."""
        from comparelearn.teach import evaluation

        table = self._sources.table(labels)
        table = table.split(split or table.usual_splits[1])
        with self._store.same_rows():
            return evaluation.evaluate(self._context, table, _listed(attributes))

    def export(self, target: PathLike) -> int:
        """Write the index to an .npz that `index` can take. Returns the number of images."""
        from comparelearn.index.export_embeddings import export_embeddings

        return export_embeddings(self._store, Path(absolute(target)))

    def relations(
        self, *names: _Names, threshold: float = 0.5, out: PathLike | None = None
    ) -> Relations:
        """Which concepts imply, exclude or overlap which, among the indexed images.

        Args:
            names: Concepts or attributes. By default, all.
            threshold: The probability from which a concept holds of an image.
            out: Also write a page with an UpSet plot and the implication lattice.
        """
        from comparelearn.relations import find

        if out is None:
            return self._store.read(lambda now: find.relations(now, _flat(names), threshold))
        from comparelearn.relations import page

        return page.write_page(self._store, _flat(names), threshold, Path(absolute(out)))

    def hypergraph(self, *names: _Names, threshold: float = 0.5) -> Any:
        """A `hypernetx.Hypergraph` whose edges are the concepts. Images with the same concepts
        are one node, and their number is its weight."""
        from comparelearn.relations import find
        from comparelearn.relations.hypergraph import hypergraph

        census = self._store.read(lambda now: find.take_census(now, _flat(names), threshold))
        return hypergraph(census.combinations())

    def save_pack(self, target: PathLike, *names: _Names, public: bool = False) -> PackReport:
        """Save concepts or attributes (by default all) for use on another collection.

        `target` is a folder, or "hf-hub:OWNER/REPOSITORY" to upload. A new repository is private
        unless `public`. A pack holds no image, path or embedding of a single image.
        """
        from comparelearn.packs import save

        return save.save_pack(self._context, os.fspath(target), _flat(names), public)

    def load_pack(self, source: PathLike, *names: _Names, replace: bool = False) -> PackReport:
        """Add concepts or attributes (by default all) from a folder or "hf-hub:OWNER/REPOSITORY".

        Only with `replace` do they take the place of attributes of the same name.
        """
        from comparelearn.packs import load

        return load.load_pack(self._context, os.fspath(source), _flat(names), replace)


def _on_cluster(address: str | None) -> "Embed | None":
    """The function that embeds on the Ray cluster at this address, if one is given."""
    if address is None:
        return None
    from comparelearn.cluster.embedding import embed_files

    return functools.partial(embed_files, address=address)


def _flat(names: Sequence[_Names]) -> list[str]:
    flat = [name for each in names for name in ([each] if isinstance(each, str) else each)]
    if names and not flat:  # A filter that matched nothing must not mean all.
        raise ComparelearnError("The list of names is empty. Leave it out to mean all concepts.")
    return flat


def _listed(attributes: Sequence[str] | None) -> Sequence[str] | None:
    if isinstance(attributes, str):
        return [name for name in attributes.split(",") if name.strip()]
    return attributes
