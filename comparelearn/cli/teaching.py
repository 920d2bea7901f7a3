"""The commands that teach, list and forget concepts. Their docstrings are their help."""

from pathlib import Path

from comparelearn.cli import show
from comparelearn.cli.app import (
    COMMON,
    DAILY,
    EMBEDDING,
    Common,
    Embedding,
    Many,
    ManyOrNone,
    app,
)
from comparelearn.cli.output import tell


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
