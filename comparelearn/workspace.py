"""`Workspace`, the public API. Its methods check their arguments, and delegate the work.

Most import their implementation only when called, so that a search starts quickly.
"""

import dataclasses
import functools
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from comparelearn.arguments import argument, method
from comparelearn.concepts import listing
from comparelearn.concepts.refresh import refit_stale
from comparelearn.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.index import scan
from comparelearn.index.sources import Images, OneImage, Sources
from comparelearn.paths import PathLike, Paths, absolute, listed
from comparelearn.progress import Progress, silent
from comparelearn.results import (
    ConceptDetails,
    ConceptInfo,
    Description,
    Evaluation,
    Hit,
    ImageInfo,
    IndexReport,
    MarkReport,
    Marks,
    PackReport,
    Page,
    QualityEstimate,
    ReclaimReport,
    ReindexReport,
    Relations,
    Status,
    Suggestion,
    TeachReport,
)
from comparelearn.search.hits import search
from comparelearn.search.similar import Reference
from comparelearn.store import Store

if TYPE_CHECKING:
    from comparelearn.index.embed_files import Embed
    from comparelearn.search.pages import Rankings, Search

WORKSPACE_VARIABLE = "COMPARELEARN_WORKSPACE"

_Names = str | Collection[str]


class Workspace:
    """An index of images and the concepts taught on it, kept in one folder.

    Args:
        folder: By default `$COMPARELEARN_WORKSPACE`, else `./.comparelearn`. It is created by the
            first method that stores anything.
        backbone: A name of open_clip or transformers, or a folder. A workspace keeps the backbone
            that it started with, and refuses any other. `reindex` moves it to another.
        device: Where the backbone runs. By default CUDA, MPS or the CPU, as available.
        precision: "int8", "fp16" or "fp32". By default the workspace's own; a new one takes the
            fastest one that passes an accuracy check against fp32.
        progress: Called with a task's name, the steps done, and the total steps (None if unknown).

    Images are files, folders, PIL images, Parquet shards, a `datasets.Dataset` or a pandas
    DataFrame. Those without a file of their own are copied into the workspace.

    Every method raises `ComparelearnError` for a mistake in its input. Threads may share a
    workspace.

    Attributes:
        folder: The workspace's absolute path.

    Example:
        >>> ws = Workspace(".comparelearn")
        >>> report = ws.index("photos")
        >>> report = ws.teach("rusty", like="rusty/", unlike="clean/")
        >>> paths = [hit.path for hit in ws.search('rusty and not "a bicycle"')]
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

    @functools.cached_property
    def _rankings(self) -> "Rankings":
        from comparelearn.search.pages import Rankings

        return Rankings(self._context)

    def __repr__(self) -> str:
        return f"Workspace({str(self.folder)!r})"

    def index(
        self, *sources: Images, embeddings: PathLike | None = None, ray: str | None = None
    ) -> IndexReport:
        """Embed the new and changed images, and make them searchable.

        `search` ranks the indexed images and no others. Folders that were indexed earlier stay so.
        If the index has changed by more than a few percent, the concepts are taught again on it.

        Args:
            sources: Folders, files, data sets or in-memory images.
            embeddings: In place of sources, an .npz file of precomputed embeddings, such as
                `export` writes.
            ray: The address of a Ray cluster, as "HOST:PORT", whose machines do the embedding.

        Returns:
            How many files were embedded, unchanged or missing, and which were skipped.

        Example:
            >>> broken = [each.path for each in ws.index("photos", "scans").skipped]
        """
        paths = self._sources.to_scan(sources)
        if bool(paths) == (embeddings is not None):
            raise ComparelearnError(f"Give either folders to index or {argument('embeddings')}.")
        if embeddings is None:
            with self._store.same_rows():
                report = scan.index(self._context, paths, _on_cluster(ray))
        elif ray is not None:
            raise ComparelearnError(f"Importing needs no cluster. Leave {argument('ray')} out.")
        else:
            from comparelearn.index.import_embeddings import import_embeddings

            report = import_embeddings(self._context, Path(absolute(embeddings)))
        return dataclasses.replace(report, taught_again=refit_stale(self._context))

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
        from comparelearn.index.reindex.run import reindex

        name = None if backbone is None else os.fspath(backbone)
        return reindex(self._context, name, precision, drop_missing, _on_cluster(ray))

    def drop(self, *sources: Images) -> int:
        """Take folders or files out of the index.

        The files are not touched, and examples stay examples. `reclaim` frees the space.

        Args:
            sources: What was given to `index`, or a part of it. It need not exist any more.

        Returns:
            The number of files that left the index.
        """
        if not (paths := self._sources.to_drop(sources)):
            raise ComparelearnError("Give the folders or files to drop from the index.")
        dropped = scan.drop(self._store, paths)
        refit_stale(self._context)
        return dropped

    def reclaim(self, *, missing: bool = False) -> ReclaimReport:
        """Free the space of the images that are neither indexed nor examples.

        Args:
            missing: Also free the files that were missing at the last scan. By default they are
                kept, since their drive may only be unplugged.

        Returns:
            How many images were removed and kept, and the bytes freed.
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
            like: Images that show it. Five or more work best.
            unlike: Images that do not. They are optional, as the other indexed images serve as
                negative examples too. With a taught name alone, it is fitted again.
            attribute: Makes the concept one of this attribute's values, which exclude each other.
            labels: A labels file or folder, Parquet shards, a Dataset or a DataFrame.
            attributes: The columns to teach. By default, all.
            split: The rows to teach. By default, all of a file, and a folder's train split.
            learner: By default the attribute's present one, else "discriminant".

        Returns:
            The concepts that were taught, and any warnings.

        Example:
            >>> report = ws.teach("red", attribute="color", like=["a.jpg", "reds/"])
            >>> report = ws.teach(labels="train.csv", attributes=["color", "shape"])
        """
        from comparelearn.teach import add_examples

        likes, unlikes = self._sources.files(like), self._sources.files(unlike)
        if labels is not None and name is None and not (likes or unlikes or attribute):
            table = self._sources.table(labels)
            table = table.split(split or table.usual_splits[0])
            with self._store.same_rows():
                return add_examples.teach_from_table(
                    self._context, table, _column_names(attributes), learner
                )
        if name is not None and labels is None and not (attributes or split):
            with self._store.same_rows():
                return add_examples.teach_by_comparison(
                    self._context, name, likes, unlikes, attribute, learner
                )
        raise ComparelearnError(
            f"Give either a name with {argument('like')} (and {argument('unlike')}, "
            f"{argument('attribute')}), or {argument('labels')} (and {argument('attributes')}, "
            f"{argument('split')})."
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
        _check_changes(like, changes)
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

    def describe(self, *images: Images) -> list[Description]:
        """Give some images' probability of every taught concept.

        Args:
            images: Files, folders, data sets or in-memory images. They need not be indexed.

        Returns:
            A description for each image, in order.

        Example:
            >>> probability = ws.describe("new.jpg")[0].concepts["rusty"]
        """
        from comparelearn.index.embed_files import rows_of

        paths = self._sources.files(images)
        if not paths:
            raise ComparelearnError("Give at least one image to describe.")
        if not self._store.read(lambda snapshot: snapshot.concepts.attributes()):
            raise ComparelearnError(
                f"Nothing is taught in {self.folder}. Run `{method('teach')}` first."
            )
        with self._store.same_rows():
            rows = rows_of(self._context, paths)
            return self._store.read(lambda snapshot: listing.describe(snapshot, paths, rows))

    def concepts(self) -> list[ConceptInfo]:
        """List the taught concepts, with their numbers of examples."""
        return self._store.read(listing.list_concepts)

    def forget(
        self, name: str, *, example: "Images | None" = None, attribute: str | None = None
    ) -> list[ConceptInfo]:
        """Remove a concept, a whole attribute, or only some examples.

        The images of a forgotten value stay as negative examples of the attribute's other values.

        Args:
            name: The concept or the attribute.
            example: Remove only these examples. Their files need not exist any more. A concept is
                removed with its last like, which is refused while it still has unlikes.
            attribute: The concept's attribute, if `name` alone is ambiguous.

        Returns:
            The concepts that remain.

        Example:
            >>> remaining = ws.forget("rusty", example="wrong.jpg")
        """
        from comparelearn.teach.forget import forget

        paths = [] if example is None else self._sources.files(example)
        if example is not None and not paths:  # A pattern that matched nothing must not mean all.
            raise ComparelearnError(f"No example is given, so nothing of {name!r} was forgotten.")
        forget(self._context, name, attribute, paths)
        return self.concepts()

    def evaluate(
        self, labels: Any, *, attributes: Sequence[str] | None = None, split: str | None = None
    ) -> Evaluation:
        """Measure the taught concepts on labelled images.

        Args:
            labels: A labels file or folder, Parquet shards, a Dataset or a DataFrame.
            attributes: The columns to evaluate. By default, all that are taught.
            split: The rows to use. By default, all of a file, and a folder's test split.

        Returns:
            Recognition, retrieval and calibration figures.

        Example:
            >>> accuracy = ws.evaluate("test.csv").mar["all"]
        """
        from comparelearn.teach import evaluation

        table = self._sources.table(labels)
        table = table.split(split or table.usual_splits[1])
        with self._store.same_rows():
            return evaluation.evaluate(self._context, table, _column_names(attributes))

    def export(self, target: PathLike) -> int:
        """Write the index's paths and embeddings to an .npz file that `index` can import.

        Args:
            target: The file to write. It may replace an earlier export, but no other file.

        Returns:
            The number of images.
        """
        from comparelearn.index.export_embeddings import export_embeddings

        return export_embeddings(self._store, Path(absolute(target)))

    def relations(
        self, *names: _Names, threshold: float = 0.5, out: PathLike | None = None
    ) -> Relations:
        """Find which concepts imply, exclude or overlap which, among the indexed images.

        Args:
            names: Concepts or attributes. By default, all.
            threshold: The probability from which an image counts as showing a concept.
            out: Also write an HTML page there, with an UpSet plot and the implication lattice.

        Returns:
            The relations, strongest first.

        Example:
            >>> rules = [(each.first, each.second) for each in ws.relations().implications]
        """
        from comparelearn.relations import find

        if out is None:
            return self._store.read(lambda now: find.relations(now, _flat(names), threshold))
        from comparelearn.relations import page

        return page.write_page(self._store, _flat(names), threshold, Path(absolute(out)))

    def hypergraph(self, *names: _Names, threshold: float = 0.5) -> Any:
        """Build a hypergraph whose edges are the concepts, and whose nodes are the images.

        Args:
            names: Concepts or attributes. By default, all.
            threshold: The probability from which an image counts as showing a concept.

        Returns:
            A `hypernetx.Hypergraph`. Images with the same concepts are one node, and their number
            is its weight.
        """
        from comparelearn.relations import find
        from comparelearn.relations.hypergraph import hypergraph

        census = self._store.read(lambda now: find.take_census(now, _flat(names), threshold))
        return hypergraph(census.combinations())

    def save_pack(self, target: PathLike, *names: _Names, public: bool = False) -> PackReport:
        """Save concepts as a pack, for use on another collection.

        A pack holds no image, path or embedding of a single image.

        Args:
            target: A folder, or "hf-hub:OWNER/REPOSITORY" to upload to the Hugging Face Hub.
            names: Concepts or attributes. By default, all.
            public: Let everyone see a new Hub repository, which is otherwise private.

        Returns:
            The concepts that were saved, and any warnings.

        Example:
            >>> report = ws.save_pack("colors", "color")
            >>> report = Workspace("other").load_pack("colors")
        """
        from comparelearn.packs import save

        return save.save_pack(self._context, os.fspath(target), _flat(names), public)

    def load_pack(self, source: PathLike, *names: _Names, replace: bool = False) -> PackReport:
        """Add the concepts of a pack to the workspace.

        Args:
            source: A folder, or "hf-hub:OWNER/REPOSITORY", optionally with "@REVISION".
            names: Concepts or attributes. By default, all.
            replace: Forget the workspace's own attributes of the same names, with their examples.
                Without it, such a clash is an error.

        Returns:
            The concepts that were loaded, and any warnings.
        """
        from comparelearn.packs import load

        return load.load_pack(self._context, os.fspath(source), _flat(names), replace)

    # Teaching by marks. An image is named by its id, or by the path of an indexed file.

    def suggest(
        self,
        name: str,
        *,
        attribute: str | None = None,
        start: str | None = None,
        skip: Paths = (),
        count: int = 8,
    ) -> list[Suggestion]:
        """Suggest the unmarked indexed images whose marks would teach a concept most.

        They are those that the concept is least sure of, chosen to differ from each other.

        Args:
            name: The concept, which need not be taught yet.
            attribute: The attribute that it is a value of.
            start: A phrase or a query, whose best hits are suggested until the concept's first
                like. By default the name, read as a phrase.
            skip: The ids or paths of images not to suggest.
            count: The most images to suggest.

        Returns:
            The images, each with its id and path.

        Example:
            >>> first, second, *rest = ws.suggest("rusty", start="a rusty piece of metal")
            >>> report = ws.mark("rusty", like=first.id, unlike=second.id)
        """
        from comparelearn.teach.suggestions import suggest

        _check_at_least(1, count=count)
        skipped = listed(skip)
        return self._store.read(
            lambda now: suggest(now, self._rankings, name, attribute, start, skipped, count)
        )

    def mark(
        self,
        name: str,
        *,
        like: Paths = (),
        unlike: Paths = (),
        clear: Paths = (),
        attribute: str | None = None,
    ) -> MarkReport:
        """Mark indexed images as showing a concept or not, and refit the concept.

        A mark is an example, as from `teach`, but it reads no file and can be undone.

        Args:
            name: The concept. A new one needs at least one like.
            like: The ids or paths of images that show it.
            unlike: Those of images that do not.
            clear: Those of images whose mark is to be removed. A concept is removed with its last
                like, which is refused while it still has unlikes.
            attribute: Makes the concept one of this attribute's values, which exclude each other.

        Returns:
            What changed, which `undo` takes.

        Example:
            >>> report = ws.mark("rusty", unlike=ws.search("rusty")[0].path)
            >>> ws.undo(report)
        """
        from comparelearn.teach.marks import mark

        return mark(self._context, name, attribute, {True: like, False: unlike, None: clear})

    def undo(self, report: MarkReport) -> None:
        """Reverse a call of `mark`. Whatever was taught from other images since then stays.

        Args:
            report: What `mark` returned, in this process.

        Raises:
            CannotUndoError: If its images have been labelled again since.
        """
        from comparelearn.teach.marks import undo

        undo(self._context, report)

    def marks(self, name: str, *, attribute: str | None = None, start: str | None = None) -> Marks:
        """List a concept's likes and unlikes, whether they came from `mark` or from `teach`.

        Args:
            name: The concept, which need not be taught yet.
            attribute: The attribute that it is a value of.
            start: As for `suggest`. It decides the result's `query` until the first like.

        Returns:
            The images' ids, and the query that ranks the index for the concept.
        """
        from comparelearn.teach.marks import list_marks

        return self._store.read(lambda now: list_marks(now, name, attribute, start))

    def estimate_quality(self, name: str, *, attribute: str | None = None) -> QualityEstimate:
        """Estimate how well a concept is learned, by five-fold cross-validation on its examples.

        Args:
            name: The concept.
            attribute: The attribute that it is a value of.

        Returns:
            The estimate. Its `quality` is None with fewer than five likes or five unlikes, and for
            any learner but the default.

        Example:
            >>> if quality := ws.estimate_quality("rusty").quality:
            ...     accuracy = quality.balanced_accuracy
        """
        from comparelearn.teach.quality import estimate_quality

        return self._store.read(lambda now: estimate_quality(self._context, now, name, attribute))

    # Browsing, for a user interface. Identical files are one image.

    def status(self) -> Status:
        """Count the indexed images, and give a revision that is cheap to poll for changes."""
        from comparelearn.search.status import status

        return self._store.read(status)

    def concept_details(self) -> list[ConceptDetails]:
        """List the taught concepts, each with its spelling in a query and a few of its likes."""
        from comparelearn.concepts.details import concept_details

        return self._store.read(concept_details)

    def page(
        self,
        query: str = "",
        *,
        like: PathLike | None = None,
        changes: Mapping[str, str | bool] | None = None,
        threshold: float = 0.5,
        offset: int = 0,
        limit: int = 100,
    ) -> Page:
        """Return one page of a search. The ranking is cached, so further pages are quick.

        Args:
            query: As for `search`. Without it and `like`, every image is listed.
            like: The id or path of an indexed image. The hits are then the nearest other images.
            changes: Attribute -> value: like that image, but with these values.
            threshold: The lowest probability of a hit; 0 ranks everything.
            offset: The number of hits to skip.
            limit: The most hits to return.

        Returns:
            The page's images, and the total number of hits.

        Example:
            >>> ids = [hit.id for hit in ws.page("rusty", offset=100, limit=100).hits]
        """
        _check_at_least(0, offset=offset, limit=limit)
        search = _search(query, like, changes, threshold)
        return self._store.read(lambda now: self._rankings.page(now, search, offset, limit))

    def stream_hits(
        self,
        kind: Literal["csv", "zip"],
        query: str = "",
        *,
        like: PathLike | None = None,
        changes: Mapping[str, str | bool] | None = None,
        threshold: float = 0.5,
        top: int = 0,
    ) -> Iterator[bytes]:
        """Stream all the hits of a search as one file.

        Args:
            kind: "csv" for a table with a row for each file, and the columns `path`, `probability`
                and each `P(term)`. "zip" for the files, with their rank in front of their names;
                `left-out.txt` in it names those that are gone or changed.
            query, like, changes, threshold: The search, as for `page`.
            top: The most images to include; 0 for all.

        Returns:
            The file's content, in chunks.
        """
        from comparelearn.search.streams import STREAMS

        _check_at_least(0, top=top)
        if kind not in STREAMS:
            raise ComparelearnError(f"{argument('kind')} must be 'csv' or 'zip', not {kind!r}.")
        search = _search(query, like, changes, threshold)
        return STREAMS[kind](self._store, self._rankings, search, top)

    def image(self, image: PathLike) -> ImageInfo:
        """Look up a stored image, without reading its file.

        Args:
            image: Its id, or the path of an indexed file.

        Returns:
            Its id, its indexed files, and its probability of every concept.
        """
        from comparelearn.search.image_ids import image_info

        return self._store.read(lambda now: image_info(now, image))

    def thumbnail(self, image: PathLike, *, side: int = 400) -> bytes:
        """Encode an indexed image as a JPEG, provided that its file still has the same content.

        Args:
            image: Its id or path.
            side: The greatest width and height, in pixels.

        Returns:
            The JPEG, which has no metadata.
        """
        from comparelearn.search.image_ids import thumbnail

        _check_at_least(1, side=side)
        return thumbnail(self._store, image, side)


def _on_cluster(address: str | None) -> "Embed | None":
    """The function that embeds on the Ray cluster at this address, if one is given."""
    if address is None:
        return None
    from comparelearn.cluster.embedding import embed_files

    return functools.partial(embed_files, address=address)


def _check_changes(like: object, changes: Mapping[str, str | bool] | None) -> None:
    if changes and like is None:
        raise ComparelearnError(
            f"{argument('changes')} changes an image: give one with {argument('like')}."
        )


def _check_at_least(least: int, **numbers: int) -> None:
    for name, number in numbers.items():
        if number < least:
            raise ComparelearnError(f"{argument(name)} must be {least} or more, not {number}.")


def _search(
    query: str, like: PathLike | None, changes: Mapping[str, str | bool] | None, threshold: float
) -> "Search":
    from comparelearn.search.pages import Search

    _check_changes(like, changes)
    return Search(query, threshold, like, changes)


def _flat(names: Sequence[_Names]) -> list[str]:
    flat = [name for each in names for name in ([each] if isinstance(each, str) else each)]
    if names and not flat:  # A filter that matched nothing must not mean all.
        raise ComparelearnError("The list of names is empty. Leave it out to mean all concepts.")
    return flat


def _column_names(attributes: Sequence[str] | None) -> Sequence[str] | None:
    if isinstance(attributes, str):
        return [name for name in attributes.split(",") if name.strip()]
    return attributes
