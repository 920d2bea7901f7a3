"""The front door. Each method imports its job when called, so that a search starts quickly."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from comparelearn.data.folders import PathLike, Paths, absolute, absolute_paths, expand, listed
from comparelearn.errors import ComparelearnError
from comparelearn.jobs import indexing, inspecting, searching
from comparelearn.jobs.binding import Binding
from comparelearn.jobs.likeness import Like
from comparelearn.progress import Progress, silent
from comparelearn.results import (
    ConceptInfo,
    Description,
    Evaluation,
    Hit,
    IndexReport,
    ReclaimReport,
    TeachReport,
)
from comparelearn.store import Store

WORKSPACE_VARIABLE = "COMPARELEARN_WORKSPACE"


class Workspace:
    """An index of images and the concepts taught on it, kept in one folder.

    Args:
        folder: By default `$COMPARELEARN_WORKSPACE`, else `./.comparelearn`. It is created by the
            first method that stores anything.
        backbone: An open_clip name or a folder. A workspace keeps the backbone that it started
            with, and refuses any other.
        device: Where the backbone runs. By default CUDA, MPS or the CPU, as available.
        precision: "int8", "fp16" or "fp32". By default the workspace's own; a new one takes the
            fastest that keeps its answers.
        progress: Called with a task's name, the steps done, and the steps in all.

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
        if backbone is not None:
            self._binding.name()

    def __repr__(self) -> str:
        return f"Workspace({str(self.folder)!r})"

    def index(
        self, *sources: Paths, embeddings: PathLike | None = None, ray: str | None = None
    ) -> IndexReport:
        """Embed the new and changed images under folders, or take ready `embeddings` (an .npz).

        Only this decides what `search` ranks. Other folders that were indexed stay so. With
        `ray`, the address of a Ray cluster, its machines do the embedding.
        """
        paths = [path for source in sources for path in absolute_paths(source)]
        if bool(paths) == (embeddings is not None):
            raise ComparelearnError("Give either folders to index or --embeddings.")
        if embeddings is None:
            with self._store.same_rows():
                return indexing.index(self._binding, paths, ray)
        if ray is not None:
            raise ComparelearnError("Ready embeddings need no cluster. Leave --ray out.")
        from comparelearn.jobs import exchanging

        return exchanging.import_embeddings(self._binding, Path(absolute(embeddings)))

    def drop(self, *sources: Paths) -> int:
        """Take folders or files out of the index, and return how many files left it.

        The files are not touched. Their features stay until `reclaim`, and examples stay.
        """
        if not (paths := [path for source in sources for path in listed(source)]):
            raise ComparelearnError("Give the folders or files to drop from the index.")
        return indexing.drop(self._store, paths)

    def reclaim(self, *, missing: bool = False) -> ReclaimReport:
        """Free the space of the images that are neither indexed nor examples.

        Files that were missing at the last scan may be on a drive that is only unplugged, so
        their images go only with `missing`.
        """
        return indexing.reclaim(self._store, missing)

    def teach(
        self,
        name: str | None = None,
        *,
        like: Paths = (),
        unlike: Paths = (),
        attribute: str | None = None,
        labels: PathLike | None = None,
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
            labels: A labels file, a SOLA folder, or a folder with a subfolder for each value.
            attributes: The columns to teach. By default, all.
            split: The rows to teach. By default, all of a file, and a folder's train split.
            learner: By default the attribute's present one, else "discriminant".
        """
        from comparelearn.data.sources import read_table
        from comparelearn.jobs import teaching

        likes, unlikes = expand(like), expand(unlike)
        if labels is not None and name is None and not (likes or unlikes or attribute):
            table = read_table(labels)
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
        like: PathLike | None = None,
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
            return searching.search(self._binding, query, top, threshold)
        from comparelearn.jobs.embedding import rows_of

        (path,) = absolute_paths([like])
        with self._store.same_rows():
            image = Like(path, int(rows_of(self._binding, [path])[0]), changes or {})
            return searching.search(self._binding, query, top, threshold, image)

    def contact_sheet(self, hits: Sequence[Hit], target: PathLike, *, title: str = "Hits") -> None:
        """Write one HTML page with the hits' thumbnails. It replaces only an earlier sheet."""
        from comparelearn.jobs import collecting

        collecting.write_contact_sheet(hits, Path(absolute(target)), title, self._binding.progress)

    def copy(self, hits: Sequence[Hit], folder: PathLike) -> list[Path]:
        """Copy the hits' files into a folder, overwriting nothing. Returns each one's copy."""
        from comparelearn.jobs import collecting

        return collecting.copy_hits(hits, Path(absolute(folder)), self._binding.progress)

    def describe(self, *images: Paths) -> list[Description]:
        """The probability of every concept, for files and for the images under folders."""
        from comparelearn.jobs.embedding import rows_of

        paths = [path for each in images for path in expand(each)]
        if not paths:
            raise ComparelearnError("Give at least one image to describe.")
        if not self._store.read(lambda snapshot: snapshot.concepts.attributes()):
            raise ComparelearnError(f"Nothing is taught in {self.folder}. Run `teach` first.")
        with self._store.same_rows():
            rows = rows_of(self._binding, paths)
            return self._store.read(lambda snapshot: inspecting.describe(snapshot, paths, rows))

    def concepts(self) -> list[ConceptInfo]:
        return self._store.read(inspecting.list_concepts)

    def forget(self, name: str, *, example: Paths | None = None) -> list[ConceptInfo]:
        """Remove a concept, an attribute, or only an `example` of it. Returns what remains."""
        from comparelearn.jobs import teaching

        paths = [] if example is None else expand(example)
        if example is not None and not paths:  # A pattern that matched nothing must not mean all.
            raise ComparelearnError(f"No example is given, so nothing of {name!r} was forgotten.")
        teaching.forget(self._binding, name, paths)
        return self.concepts()

    def evaluate(
        self, labels: PathLike, *, attributes: Sequence[str] | None = None, split: str | None = None
    ) -> Evaluation:
        """MAR, LPR and retrieval on labelled images. The arguments are those of `teach`."""
        from comparelearn.data.sources import read_table
        from comparelearn.jobs import evaluating

        table = read_table(labels)
        table = table.split(split or table.usual_splits[1])
        with self._store.same_rows():
            return evaluating.evaluate(self._binding, table, _listed(attributes))

    def export(self, target: PathLike) -> int:
        """Write `paths`, `embeddings` and `backbone` to an .npz. Returns the number of images."""
        from comparelearn.jobs import exchanging

        return exchanging.export(self._binding, Path(absolute(target)))


def _listed(attributes: Sequence[str] | None) -> Sequence[str] | None:
    if isinstance(attributes, str):
        return [name for name in attributes.split(",") if name.strip()]
    return attributes
