"""The commands of daily use. Their docstrings are their help."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar

from cyclopts import Group, Parameter

from comparelearn.cli import show
from comparelearn.cli.app import COMMON, EMBEDDING, Common, Embedding, Many, app
from comparelearn.cli.output import print_json, tell

_GROUP = Group("Daily use", sort_key=0)
_Result = TypeVar("_Result")


def _print(result: _Result, common: Common, for_people: Callable[[_Result], None]) -> None:
    (print_json if common.json else for_people)(result)


@app.command(group=_GROUP, sort_key=1)
def index(
    *sources: str,
    embeddings: Path | None = None,
    embedding: Embedding = EMBEDDING,
    common: Common = COMMON,
) -> None:
    """Embed the new and changed images under folders.

    Only this decides what `search` ranks. Indexing a second folder keeps the first.

    Args:
        sources: Folders, or single images.
        embeddings: Take ready embeddings instead, from an .npz such as `export` writes.
    """
    with common.open(embedding.backbone, embedding.device) as workspace:
        report = workspace.index(sources, embeddings=embeddings)
    _print(report, common, show.index_report)


@app.command(group=_GROUP, sort_key=2)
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

    Teaching again adds examples: an image counts once, and its later label wins.

        comparelearn teach rusty --like rusty/ --unlike clean/
        comparelearn teach --labels train.csv

    Args:
        name: The one concept to teach.
        like: Files or folders that show it. Five or more images work best.
        unlike: Files or folders that do not. Without them, the index is the contrast.
        attribute: Make it one of this attribute's values, which exclude each other.
        labels: A table with a column `file` and a column for each attribute (CSV, TSV, JSON
            Lines, Parquet or xlsx), a SOLA folder, or a folder with a subfolder for each value.
        attributes: Only these columns, as a,b.
        split: Only the rows of this split.
        learner: discriminant (the default) or heads.
    """
    with common.open(embedding.backbone, embedding.device) as workspace:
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
    _print(report, common, lambda report: show.concepts(report.concepts))
    for note in report.notes:
        tell(note)


@app.command(group=_GROUP, sort_key=3)
def search(
    *query: Annotated[str, Parameter(required=True)],
    top: int = 20,
    threshold: float = 0.5,
    embedding: Embedding = EMBEDDING,
    common: Common = COMMON,
) -> None:
    """Rank the indexed images by a query.

    Combine taught words with `not`, `and`, `or` and brackets. Text in quotation marks, or several
    words with no operator, is read by CLIP and needs no teaching.

        comparelearn search 'red and not (metal or glass)'
        comparelearn search 'rusty and not "a bicycle"'
        comparelearn search 'a dog on a beach'

    Args:
        query: The query. Quote it, so that the shell leaves it alone.
        top: The most hits to show; 0 for all.
        threshold: The least probability of a hit; 0 ranks everything.
    """
    text = " ".join(query)
    with common.open(embedding.backbone, embedding.device) as workspace:
        hits = workspace.search(text, top=top, threshold=threshold)
        best = (hits or workspace.search(text, top=1, threshold=0))[0]
    _print(hits, common, show.hits)
    if best.untaught:
        tell(f"Untaught, so read by CLIP as text: {', '.join(best.untaught)}")
    if not hits:
        tell(
            f"No image reaches the probability {threshold:g}; the best has {best.probability:.2f}. "
            "Add --threshold 0 to rank them all."
        )


@app.command(group=_GROUP, sort_key=4)
def describe(*images: str, embedding: Embedding = EMBEDDING, common: Common = COMMON) -> None:
    """Say which concepts hold of some images.

    Args:
        images: Files or folders. They need not be indexed.
    """
    with common.open(embedding.backbone, embedding.device) as workspace:
        described = workspace.describe(images)
    _print(described, common, show.descriptions)


@app.command(group=_GROUP, sort_key=5)
def concepts(*, common: Common = COMMON) -> None:
    """List the taught concepts."""
    with common.open() as workspace:
        infos = workspace.concepts()
    _print(infos, common, show.concepts)


@app.command(group=_GROUP, sort_key=6)
def forget(name: str, /, *, example: Many = (), common: Common = COMMON) -> None:
    """Remove a concept, a whole attribute, or an example, and list what remains.

    Args:
        name: The concept or the attribute.
        example: Remove only this example. The file need not exist any more.
    """
    with common.open() as workspace:
        remaining = workspace.forget(name, example=example)
    _print(remaining, common, show.concepts)


@app.command(group=_GROUP, sort_key=7)
def evaluate(
    *,
    labels: Path,
    attributes: str | None = None,
    split: str | None = None,
    embedding: Embedding = EMBEDDING,
    common: Common = COMMON,
) -> None:
    """Measure the taught concepts on labelled images: MAR, LPR and retrieval.

    Args:
        labels: A table or a folder, as for `teach`, of images that were not examples.
        attributes: Only these columns, as a,b.
        split: Only the rows of this split.
    """
    with common.open(embedding.backbone, embedding.device) as workspace:
        result = workspace.evaluate(labels, attributes=attributes, split=split)
    _print(result, common, show.evaluation)
    for note in result.notes:
        tell(note)
    if result.seen:
        tell(f"{result.seen:,} of these images were examples, which flatters the figures.")


@app.command(group=_GROUP, sort_key=8)
def export(target: Path, /, *, common: Common = COMMON) -> None:
    """Write the index to an .npz file: paths, embeddings and backbone.

    Args:
        target: The file to write.
    """
    with common.open() as workspace:
        count = workspace.export(target)
    result = {"path": target.absolute(), "images": count}
    _print(result, common, lambda _: tell(f"Wrote {count:,} images to {target.absolute()}"))
