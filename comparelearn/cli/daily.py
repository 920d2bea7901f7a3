"""The commands of daily use. Their docstrings are their help."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from comparelearn.cli import show
from comparelearn.cli.app import (
    COMMON,
    DAILY,
    EMBEDDING,
    Common,
    Embedding,
    Flag,
    Many,
    ManyOrNone,
    app,
)
from comparelearn.cli.output import tell
from comparelearn.errors import ComparelearnError
from comparelearn.paths import absolute


@app.command(group=DAILY, sort_key=1)
def index(
    *sources: str,
    embeddings: Path | None = None,
    ray: str | None = None,
    embedding: Embedding = EMBEDDING,
    common: Common = COMMON,
) -> None:
    """Embed the new and changed images under folders.

    `search` ranks the indexed images and no others. Indexing a second folder keeps the first.

    Args:
        sources: Folders, single images, or Parquet shards with their images inside.
        embeddings: Import precomputed embeddings instead, from an .npz such as `export` writes.
        ray: Embed on the Ray cluster at this address, as HOST:PORT.
    """
    with common.open(embedding) as workspace:
        report = workspace.index(sources, embeddings=embeddings, ray=ray)
    show.result(report, common, show.index_report)


@app.command(group=DAILY, sort_key=2)
def teach(
    name: str | None = None,
    /,
    *,
    like: Many = (),
    unlike: Many = (),
    attribute: str | None = None,
    labels: Path | None = None,
    attributes: str | None = None,
    split: str | None = None,
    learner: str | None = None,
    embedding: Embedding = EMBEDDING,
    common: Common = COMMON,
) -> None:
    """Teach one concept by comparison, or all the concepts of a labels file.

    Teaching again adds examples: an image counts once, and its later label wins. With a name
    alone, the concept is fitted again from the examples that it has.

        comparelearn teach rusty --like rusty/ --unlike clean/
        comparelearn teach --labels train.csv

    Args:
        name: The one concept to teach.
        like: Files or folders that show it. Five or more images work best.
        unlike: Files or folders that do not. They are optional, as the other indexed images
            serve as negative examples too.
        attribute: Make it one of this attribute's values, which exclude each other.
        labels: A table with a column `file` and a column for each attribute (CSV, TSV, JSON
            Lines, Parquet or xlsx), a folder with a subfolder for each value, an imagefolder,
            Parquet shards with their images inside, or a SOLA folder.
        attributes: Only these columns, as a,b.
        split: Only the rows of this split.
        learner: discriminant (default), heads, hypernet, skills, orthogonal, or one of the
            baselines zero-shot, linear, contrastive, multi-attribute, nearest-class-mean,
            random-ridge.
    """
    with common.open(embedding) as workspace:
        report = workspace.teach(
            name,
            like=like,
            unlike=unlike,
            attribute=attribute,
            labels=labels,
            attributes=attributes,
            split=split,
            learner=learner,
        )
    show.result(report, common, lambda report: show.concepts(report.concepts))
    for note in report.notes:
        tell(note)


@app.command(group=DAILY, sort_key=3)
def search(
    *query: str,
    like: str | None = None,
    changes: Annotated[tuple[str, ...], Parameter(name="--set", show_default=False)] = (),
    top: int = 20,
    threshold: float = 0.5,
    csv: Flag = False,
    print0: Annotated[bool, Parameter(name="--print0", show_default=False)] = False,
    sheet: str | None = None,
    copy_to: str | None = None,
    embedding: Embedding = EMBEDDING,
    common: Common = COMMON,
) -> None:
    """Rank the indexed images by a query.

    Combine taught words with `not`, `and`, `or` and brackets. Text in quotation marks, or several
    words with no operator, is read by CLIP and needs no teaching.

        comparelearn search 'red and not (metal or glass)'
        comparelearn search 'rusty and not "a bicycle"'
        comparelearn search 'a dog on a beach'
        comparelearn search --like mug.jpg --set color=blue

    Args:
        query: The query. Quote it, so that the shell leaves it alone.
        like: Rank by similarity to this image. A query then narrows the hits.
        changes: Like that image, but with ATTRIBUTE=VALUE. May be repeated.
        top: The most hits to show; 0 for all.
        threshold: The lowest probability of a hit; 0 ranks everything.
        csv: Print the hits as CSV.
        print0: Print only the paths, each ended by NUL, as for `xargs -0`.
        sheet: Also write a contact sheet of the hits to this HTML file.
        copy_to: Also copy the hits into this folder. Nothing in it is overwritten.
    """
    if common.json + csv + print0 > 1:
        raise ComparelearnError("Choose one of --json, --csv and --print0.")
    text = " ".join(query)
    if wrong := [change for change in changes if "=" not in change]:
        raise ComparelearnError(f"--set takes ATTRIBUTE=VALUE, as in color=blue, not {wrong[0]!r}.")
    values = dict(change.split("=", 1) for change in changes)
    with common.open(embedding) as workspace:
        hits = workspace.search(text, like=like, changes=values, top=top, threshold=threshold)
        best = hits or (workspace.search(text, top=1, threshold=0) if text.strip() else [])
        if sheet is not None:
            workspace.contact_sheet(hits, sheet, title=text or f"Like {like}")
        if copy_to is not None:
            workspace.copy(hits, copy_to)
    if csv:
        show.hits_as_csv(hits, [term for hit in best[:1] for term in hit.terms])
    else:
        show.result(hits, common, show.hit_paths if print0 else show.hits)
    if sheet is not None:
        tell(f"Wrote the contact sheet {absolute(sheet)}")
    if copy_to is not None:
        tell(f"Hits copied to {absolute(copy_to)}: {len(hits):,}")
    if best and best[0].untaught:
        tell(f"Untaught, so read by CLIP as text: {', '.join(best[0].untaught)}")
    if best and not hits:
        tell(
            f"No image reaches the probability {threshold:g}; the best has "
            f"{best[0].probability:.2f}. Add --threshold 0 to rank them all."
        )


@app.command(group=DAILY, sort_key=4)
def describe(*images: str, embedding: Embedding = EMBEDDING, common: Common = COMMON) -> None:
    """Say which taught concepts some images show.

    Args:
        images: Files or folders. They need not be indexed.
    """
    with common.open(embedding) as workspace:
        described = workspace.describe(images)
    show.result(described, common, show.descriptions)


@app.command(group=DAILY, sort_key=5)
def concepts(*, common: Common = COMMON) -> None:
    """List the taught concepts."""
    with common.open() as workspace:
        infos = workspace.concepts()
    show.result(infos, common, show.concepts)


@app.command(group=DAILY, sort_key=6)
def forget(name: str, /, *, example: ManyOrNone = None, common: Common = COMMON) -> None:
    """Remove a concept, a whole attribute, or an example, and list what remains.

    Args:
        name: The concept or the attribute.
        example: Remove only this example. The file need not exist any more.
    """
    with common.open() as workspace:
        remaining = workspace.forget(name, example=example)
    show.result(remaining, common, show.concepts)


@app.command(group=DAILY, sort_key=7)
def evaluate(
    *,
    labels: Path,
    attributes: str | None = None,
    split: str | None = None,
    embedding: Embedding = EMBEDDING,
    common: Common = COMMON,
) -> None:
    """Measure the taught concepts on labelled images.

    Prints multi-attribute recognition (MAR), logical pattern recognition (LPR), retrieval mAP and
    the calibration error.

    Args:
        labels: A table or a folder, as for `teach`, of images that were not examples.
        attributes: Only these columns, as a,b.
        split: Only the rows of this split.
    """
    with common.open(embedding) as workspace:
        result = workspace.evaluate(labels, attributes=attributes, split=split)
    show.result(result, common, show.evaluation)
    for note in result.notes:
        tell(note)
    if result.seen:
        tell(f"{result.seen:,} of these images were examples, so the figures are too optimistic.")


@app.command(group=DAILY, sort_key=8)
def export(target: Path, /, *, common: Common = COMMON) -> None:
    """Write the index to an .npz file: paths, embeddings and backbone.

    Args:
        target: The file to write.
    """
    with common.open() as workspace:
        count = workspace.export(target)
    path = absolute(target)
    result = {"path": path, "images": count}
    show.result(result, common, lambda _: tell(f"Wrote {count:,} images to {path}"))


@app.command(group=DAILY, sort_key=9)
def drop(*sources: str, common: Common = COMMON) -> None:
    """Take folders or files out of the index.

    The files are not touched, and examples stay examples. `reclaim` frees the space.

    Args:
        sources: Folders, or single images. They need not exist any more.
    """
    with common.open() as workspace:
        count = workspace.drop(sources)
    show.result({"dropped": count}, common, lambda _: print(f"{count:,} dropped"))


@app.command(group=DAILY, sort_key=10)
def reclaim(*, missing: Flag = False, common: Common = COMMON) -> None:
    """Free the space of the images that are neither indexed nor examples.

    Args:
        missing: Also free the files that were missing at the last scan. By default they are
            kept, since their drive may only be unplugged.
    """
    with common.open() as workspace:
        report = workspace.reclaim(missing=missing)
    show.result(report, common, show.reclaim_report)


@app.command(group=DAILY, sort_key=11)
def reindex(
    *,
    backbone: str | None = None,
    precision: str | None = None,
    device: str | None = None,
    ray: str | None = None,
    drop_missing: Flag = False,
    common: Common = COMMON,
) -> None:
    """Embed every image anew, and teach the concepts again from their examples.

    This gives an old workspace the whole frame and its regions, or moves a workspace to another
    backbone. It answers as before until the last step, and an interrupted run resumes.

    Args:
        backbone: The backbone to move to, named as for `index`. By default, the workspace's own.
        precision: int8, fp16 or fp32. By default the workspace's own, or the fastest accurate one
            of a new backbone.
        device: Where the backbone runs: cpu, cuda, cuda:1, mps. By default the best available.
        ray: Embed on the Ray cluster at this address, as HOST:PORT.
        drop_missing: Drop what cannot be carried over: examples whose files are gone or changed,
            imported embeddings without files, and concepts from packs for the old backbone.
    """
    with common.open(Embedding(device=device)) as workspace:
        report = workspace.reindex(
            backbone=backbone, precision=precision, ray=ray, drop_missing=drop_missing
        )
    show.result(report, common, show.reindex_report)
