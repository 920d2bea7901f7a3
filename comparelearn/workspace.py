"""The front door. Each method imports its job when called, so that a search starts quickly."""

import dataclasses
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from comparelearn.data.folders import PathLike, absolute
from comparelearn.errors import ComparelearnError
from comparelearn.jobs import indexing, inspecting, searching
from comparelearn.jobs.binding import Binding
from comparelearn.jobs.gathering import Gatherer, Images, OneImage
from comparelearn.jobs.likeness import Like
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
from comparelearn.store import Store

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
        self._binding = Binding(self._store, name, device, progress, precision)
        self._gather = Gatherer(self._store, progress)
        if backbone is not None:
            self._binding.name()

    def __repr__(self) -> str:
        return f"Workspace({str(self.folder)!r})"

    def index(
        self, *sources: Images, embeddings: PathLike | None = None, ray: str | None = None
    ) -> IndexReport:
        """Embed the new and changed images under folders, or take ready `embeddings` (an .npz).

        Only this decides what `search` ranks. Other folders that were indexed stay so. With
        `ray`, the address of a Ray cluster, its machines do the embedding.
        """
        paths = self._gather.to_scan(sources)
        if bool(paths) == (embeddings is not None):
            raise ComparelearnError("Give either folders to index or --embeddings.")
        if embeddings is None:
            with self._store.same_rows():
                return indexing.index(self._binding, paths, ray)
        if ray is not None:
            raise ComparelearnError("Ready embeddings need no cluster. Leave --ray out.")
        from comparelearn.jobs import exchanging

        return exchanging.import_embeddings(self._binding, Path(absolute(embeddings)))

    def drop(self, *sources: Images) -> int:
        """Take folders or files out of the index, and return how many files left it.

        The files are not touched. Their features stay until `reclaim`, and examples stay.
        """
        if not (paths := self._gather.to_drop(sources)):
            raise ComparelearnError("Give the folders or files to drop from the index.")
        return indexing.drop(self._store, paths)

    def reclaim(self, *, missing: bool = False) -> ReclaimReport:
        """Free the space of the images that are neither indexed nor examples.

        Files that were missing at the last scan may be on a drive that is only unplugged, so
        their images go only with `missing`.
        """
        report = indexing.reclaim(self._store, missing)
        return dataclasses.replace(report, bytes_freed=report.bytes_freed + self._gather.reclaim())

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
        from comparelearn.jobs import teaching

        likes, unlikes = self._gather.files(like), self._gather.files(unlike)
        if labels is not None and name is None and not (likes or unlikes or attribute):
            table = self._gather.table(labels)
            table = table.split(split or table.usual_splits[0])
            with self._store.same_rows():
                return teaching.teach_from_table(self._binding, table, _listed(attributes), learner)
        if name is not None and labels is None and not (attributes or split):
            with self._store.same_rows():
                return teaching.teach_by_comparison(
                    self._binding, name, likes, unlikes, attribute, learner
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
            return self._gather.with_origins(searching.search(self._binding, query, top, threshold))
        from comparelearn.jobs.embedding import rows_of

        path = self._gather.file(like)
        with self._store.same_rows():
            image = Like(path, int(rows_of(self._binding, [path])[0]), changes or {})
            hits = searching.search(self._binding, query, top, threshold, image)
        return self._gather.with_origins(hits)

    def contact_sheet(self, hits: Sequence[Hit], target: PathLike, *, title: str = "Hits") -> None:
        """Write one HTML page with the hits' thumbnails. It replaces only an earlier sheet."""
        from comparelearn.jobs import collecting

        collecting.write_contact_sheet(hits, Path(absolute(target)), title, self._binding.progress)

    def copy(self, hits: Sequence[Hit], folder: PathLike) -> list[Path]:
        """Copy the hits' files into a folder, overwriting nothing. Returns each one's copy."""
        from comparelearn.jobs import collecting

        return collecting.copy_hits(hits, Path(absolute(folder)), self._binding.progress)

    def describe(self, *images: Images) -> list[Description]:
        """The probability of every concept, for files and for the images under folders."""
        from comparelearn.jobs.embedding import rows_of

        paths = self._gather.files(images)
        if not paths:
            raise ComparelearnError("Give at least one image to describe.")
        if not self._store.read(lambda snapshot: snapshot.concepts.attributes()):
            raise ComparelearnError(f"Nothing is taught in {self.folder}. Run `teach` first.")
        with self._store.same_rows():
            rows = rows_of(self._binding, paths)
            return self._store.read(lambda snapshot: inspecting.describe(snapshot, paths, rows))

    def concepts(self) -> list[ConceptInfo]:
        return self._store.read(inspecting.list_concepts)

    def forget(self, name: str, *, example: "Images | None" = None) -> list[ConceptInfo]:
        """Remove a concept, an attribute, or only an `example` of it. Returns what remains."""
        from comparelearn.jobs import teaching

        paths = [] if example is None else self._gather.files(example)
        if example is not None and not paths:  # A pattern that matched nothing must not mean all.
            raise ComparelearnError(f"No example is given, so nothing of {name!r} was forgotten.")
        teaching.forget(self._binding, name, paths)
        return self.concepts()

    def evaluate(
        self, labels: Any, *, attributes: Sequence[str] | None = None, split: str | None = None
    ) -> Evaluation:
        """MAR, LPR and retrieval on labelled images. The arguments are those of `teach`."""
        from comparelearn.jobs import evaluating

        table = self._gather.table(labels)
        table = table.split(split or table.usual_splits[1])
        with self._store.same_rows():
            return evaluating.evaluate(self._binding, table, _listed(attributes))

    def export(self, target: PathLike) -> int:
        """Write the index to an .npz that `index` can take. Returns the number of images."""
        from comparelearn.jobs import exchanging

        return exchanging.export(self._binding, Path(absolute(target)))

    def relations(
        self, *names: _Names, threshold: float = 0.5, out: PathLike | None = None
    ) -> Relations:
        """Which concepts imply, exclude or overlap which, among the indexed images.

        Args:
            names: Concepts or attributes. By default, all.
            threshold: The probability from which a concept holds of an image.
            out: Also write a page with an UpSet plot and the implication lattice.
        """
        from comparelearn.jobs import relating

        if out is None:
            return self._store.read(lambda now: relating.relations(now, _flat(names), threshold))
        from comparelearn.jobs import relations_page

        return relations_page.write_page(self._store, _flat(names), threshold, Path(absolute(out)))

    def hypergraph(self, *names: _Names, threshold: float = 0.5) -> Any:
        """A `hypernetx.Hypergraph` whose edges are the concepts. Images with the same concepts
        are one node, and their number is its weight."""
        from comparelearn.jobs import hypergraphs, relating

        census = self._store.read(lambda now: relating.take_census(now, _flat(names), threshold))
        return hypergraphs.hypergraph(census.combinations())

    def save_pack(self, target: PathLike, *names: _Names, public: bool = False) -> PackReport:
        """Save concepts or attributes (by default all) for use on another collection.

        `target` is a folder, or "hf-hub:OWNER/REPOSITORY" to upload. A new repository is private
        unless `public`. A pack holds no image, path or embedding of a single image.
        """
        from comparelearn.jobs import packing

        return packing.save_pack(self._binding, os.fspath(target), _flat(names), public)

    def load_pack(self, source: PathLike, *names: _Names, replace: bool = False) -> PackReport:
        """Add concepts or attributes (by default all) from a folder or "hf-hub:OWNER/REPOSITORY".

        Only with `replace` do they take the place of attributes of the same name.
        """
        from comparelearn.jobs import unpacking

        return unpacking.load_pack(self._binding, os.fspath(source), _flat(names), replace)


def _flat(names: Sequence[_Names]) -> list[str]:
    flat = [name for each in names for name in ([each] if isinstance(each, str) else each)]
    if names and not flat:  # A filter that matched nothing must not mean all.
        raise ComparelearnError("The list of names is empty. Leave it out to mean all concepts.")
    return flat


def _listed(attributes: Sequence[str] | None) -> Sequence[str] | None:
    if isinstance(attributes, str):
        return [name for name in attributes.split(",") if name.strip()]
    return attributes
