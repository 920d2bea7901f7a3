"""The commands that teach, list, rename and forget concepts. Their docstrings are their help."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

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
from comparelearn.cli.labels import READING, Reading
from comparelearn.cli.output import print_table, tell
from comparelearn.cli.regions import Boxes, with_boxes
from comparelearn.engine.concepts.recording import with_way_back
from comparelearn.engine.results.teaching import ConceptList, ExampleInfo
from comparelearn.utils.boxes import to_text


@app.command(group=DAILY, sort_key=2)
def teach(
    name: str | None = None,
    /,
    *,
    like: Many = (),
    box: Boxes = (),
    unlike: Many = (),
    attribute: str | None = None,
    labels: Path | None = None,
    replace: Flag = False,
    learner: str | None = None,
    strategy: str | None = None,
    settings: Annotated[Many, Parameter(name="--set")] = (),
    seed: int | None = None,
    reading: Reading = READING,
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
        box: The part of a like that shows it, as LEFT,TOP,RIGHT,BOTTOM in fractions of the image.
            Give one for each like, or one for all.
        unlike: Files or folders that do not. They are optional, as the other indexed images
            serve as negative examples too.
        attribute: Make it one of this attribute's values, which exclude each other.
        labels: A table with a column `file` and a column for each attribute (CSV, TSV, JSON
            Lines, Parquet or xlsx), a folder with a subfolder for each value, an imagefolder,
            Parquet shards with their images inside, or a SOLA folder.
        replace: Take the labels as the whole truth for their columns, and remove those
            attributes' other examples.
        learner: discriminant (default), heads, hypernet, skills, orthogonal, or one of the
            baselines zero-shot, linear, contrastive, multi-attribute, nearest-class-mean,
            random-ridge.
        strategy: How a network keeps its earlier lessons: der++ (default), replay, even-replay,
            er-ace, lwf, sequential or joint.
        settings: A setting of the learner, as KEY=VALUE, such as memory.buffer=500.
        seed: Seeds a network's weights and batches.
    """
    chosen: dict[str, Any] = {}
    for each in settings:
        from comparelearn.utils.overrides import apply_override  # Importing YAML takes time.

        apply_override(chosen, each)
    with common.open(embedding) as workspace:
        report = workspace.teach(
            name,
            like=with_boxes(like, box),
            unlike=unlike,
            attribute=attribute,
            labels=labels,
            **asdict(reading),
            replace=replace,
            learner=learner,
            strategy=strategy,
            settings=chosen or None,
            seed=seed,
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


@app.command(group=DAILY, sort_key=5.5)
def examples(*names: str, csv: Flag = False, common: Common = COMMON) -> None:
    """List the examples, or print them as a labels file.

        comparelearn examples --csv > examples.csv
        comparelearn teach --labels examples.csv --workspace other

    Args:
        names: Concepts or attributes. By default, all.
        csv: Print a labels file, from which `teach --labels` makes the same concepts.
    """
    show.check_one_format(common, csv)
    with common.open() as workspace:
        if csv:
            show.csv_text(workspace.examples_csv(*names))
        else:
            show.result(workspace.examples(*names), common, _print_examples)
        loaded = dict.fromkeys(each.attribute for each in workspace.concepts() if each.loaded)
    if loaded and not names:
        tell(f"From packs, and so without examples: {', '.join(loaded)}")


@app.command(group=DAILY, sort_key=6)
def forget(
    *names: str, example: ManyOrNone = None, keep_as_unlikes: Flag = False, common: Common = COMMON
) -> None:
    """Remove concepts, whole attributes, or some examples, and list what remains.

    `undo` takes it back.

    Args:
        names: The concepts or attributes.
        example: Remove only these examples. The files need not exist any more.
        keep_as_unlikes: Keep a forgotten value's images as unlikes of the other values.
    """
    with common.open() as workspace:
        remaining = workspace.forget(names, example=example, keep_as_unlikes=keep_as_unlikes)
    _report(remaining, common)


@app.command(group=DAILY, sort_key=6.2)
def rename(old: str, new: str, /, *, common: Common = COMMON) -> None:
    """Rename a concept or an attribute, merge it into another, or move it to an attribute.

        comparelearn rename rsuty rusty
        comparelearn rename dogs dog
        comparelearn rename rusty finish:rusty

    Args:
        old: A concept or an attribute.
        new: Its new name. If that is taken, the two are merged. ATTRIBUTE:WORD makes a concept a
            value of that attribute.
    """
    with common.open() as workspace:
        taught = workspace.rename(old, new)
    _report(taught, common)


def _report(taught: ConceptList, common: Common) -> None:
    show.result(taught, common, show.concepts)
    if taught.change:
        tell(with_way_back(taught.change))


def _print_examples(found: Sequence[ExampleInfo]) -> None:
    if not found:
        tell("There is no example.")
    rows = [(e.concept, "like" if e.holds else "unlike", e.path, to_text(e.boxes)) for e in found]
    print_table(rows if any(each.boxes for each in found) else [row[:-1] for row in rows])
