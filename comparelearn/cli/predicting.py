"""The commands that apply the concepts to given images. Their docstrings are their help."""

from collections.abc import Sequence
from pathlib import Path

from comparelearn.cli import show
from comparelearn.cli.app import (
    COMMON,
    DAILY,
    EMBEDDING,
    Common,
    Embedding,
    app,
)
from comparelearn.cli.output import print_table, tell
from comparelearn.results.predictions import Description, Evaluation


@app.command(group=DAILY, sort_key=4)
def describe(*images: str, embedding: Embedding = EMBEDDING, common: Common = COMMON) -> None:
    """Say which taught concepts some images show.

    Args:
        images: Files or folders. They need not be indexed.
    """
    with common.open(embedding) as workspace:
        described = workspace.describe(images)
    show.result(described, common, _print_descriptions)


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
    show.result(result, common, print_evaluation)
    for note in result.notes:
        tell(note)
    if result.seen:
        tell(f"{result.seen:,} of these images were examples, so the figures are too optimistic.")


def _print_descriptions(described: Sequence[Description]) -> None:
    def holding(description: Description) -> str:
        likely = [f"{name} {p:.2f}" for name, p in description.concepts.items() if p >= 0.5]
        return ", ".join(likely) or "none of the taught concepts"

    print_table([(description.path, holding(description)) for description in described])


def print_evaluation(found: Evaluation) -> None:
    lpr = {name: share for name, share in found.lpr.items() if name != "k"}
    print_table(
        [
            (
                "images",
                f"{found.images:,}" + f" ({found.left_out:,} left out)" * bool(found.left_out),
            ),
            *((f"MAR {name}", share) for name, share in found.mar.items()),
            *((f"LPR {name} (k = {found.lpr['k']})", share) for name, share in lpr.items()),
            ("retrieval mAP", found.retrieval["map"]),
            ("calibration error", found.calibration_error),
        ]
    )
