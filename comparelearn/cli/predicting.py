"""The commands that apply, measure and audit the concepts. Their docstrings are their help."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from comparelearn.cli import show
from comparelearn.cli.app import (
    COMMON,
    DAILY,
    EMBEDDING,
    Common,
    Embedding,
    Flag,
    app,
)
from comparelearn.cli.labels import READING, Reading
from comparelearn.cli.output import print_table, tell
from comparelearn.engine.results.predictions import Description, Evaluation, Suspect
from comparelearn.utils.paths import absolute

_MOST_CONFUSIONS = 10


@app.command(group=DAILY, sort_key=4)
def describe(
    *images: str,
    csv: Flag = False,
    imagefolder: str | None = None,
    embedding: Embedding = EMBEDDING,
    common: Common = COMMON,
) -> None:
    """Say which taught concepts some images show. Nothing of the images is stored.

    Args:
        images: Files or folders. They need not be indexed.
        csv: Print a table, with each attribute's best value, its probability, and every word's.
        imagefolder: Also write the images and answers to this new folder, for `datasets` to load.
    """
    show.check_one_format(common, csv)
    with common.open(embedding) as workspace:
        described = workspace.describe(images, imagefolder=imagefolder)
    if csv:
        show.csv_text(described.to_csv())
    else:
        show.result(described, common, _print_descriptions)
    if imagefolder is not None:
        tell(f"Wrote the data set {absolute(imagefolder)}")


@app.command(group=DAILY, sort_key=7)
def evaluate(
    *,
    labels: Path,
    precision_target: float | None = None,
    report: str | None = None,
    reading: Reading = READING,
    embedding: Embedding = EMBEDDING,
    common: Common = COMMON,
) -> None:
    """Measure the taught concepts on labelled images.

    Prints multi-attribute recognition (MAR), logical pattern recognition (LPR), retrieval mAP and
    the calibration error; then each concept's precision and recall, and the commonest confusions.

    Args:
        labels: A table or a folder, as for `teach`, of images that were not examples.
        precision_target: Also find each concept's threshold that reaches this precision, as 0.9.
        report: Also write an HTML page, with the worst mistakes as pictures.
    """
    with common.open(embedding) as workspace:
        result = workspace.evaluate(
            labels,
            **asdict(reading),
            precision_target=precision_target,
            report=report,
        )
    show.result(result, common, print_evaluation)
    if not common.json:
        _print_concept_figures(result, with_thresholds=precision_target is not None)
        _print_confusions(result)
    for note in result.notes:
        tell(note)
    if result.seen:
        tell(f"{result.seen:,} of these images were examples, so the figures are too optimistic.")
    if report is not None:
        tell(f"Wrote the report {absolute(report)}")


@app.command(group=DAILY, sort_key=7.5)
def audit(
    *names: str, top: int | None = None, sheet: str | None = None, common: Common = COMMON
) -> None:
    """List the examples whose labels are most likely wrong, worst first.

    Each example is predicted from the others, and is listed if that contradicts its label.

    Args:
        names: Concepts or attributes. By default, all.
        top: The most suspects to show. By default, all.
        sheet: Also write their pictures to this HTML file.
    """
    with common.open() as workspace:
        suspects = workspace.audit(*names, top=top, sheet=sheet)
    show.result(suspects, common, _print_suspects)
    if sheet is not None:
        tell(f"Wrote the sheet {absolute(sheet)}")


def _print_descriptions(described: Sequence[Description]) -> None:
    def row(image: Description) -> tuple[object, str]:
        best = [f"{name} {image.concepts[name]:.2f}" for name in image.values.values() if name]
        best += [f"{name} unknown" for name in image.unknown]
        place = f"{image.origin.source} row {image.origin.row}" if image.origin else image.path
        return place, ", ".join(best) or "none of the taught concepts"

    print_table([*map(row, described)])


def _print_suspects(suspects: Sequence[Suspect]) -> None:
    rows = [(each.probability, each.given, each.suggested, each.path) for each in suspects]
    if rows:
        print_table([("probability", "given", "suggested", "path"), *rows])
    else:
        tell("No label disagrees with the other examples.")


def _print_concept_figures(found: Evaluation, with_thresholds: bool) -> None:
    rows: list[list[object]] = [["concept", "images", "precision", "recall", "F1", "AP"]]
    rows[0] += ["threshold", "its precision", "its recall"] * with_thresholds
    for name, each in found.concepts.items():
        row = [name, each.support, each.precision, each.recall, each.f1, each.average_precision]
        threshold = None if each.threshold is None else str(each.threshold)  # Never rounded.
        row += [threshold, each.precision_at_threshold, each.recall_at_threshold] * with_thresholds
        rows.append(row)
    print()
    print_table(rows)


def _print_confusions(found: Evaluation) -> None:
    if confusions := found.commonest_confusions():
        print()
        print_table([("labelled", "taken for", "images"), *confusions[:_MOST_CONFUSIONS]])
    if len(confusions) > _MOST_CONFUSIONS:
        rarer = len(confusions) - _MOST_CONFUSIONS
        tell(f"Not shown: {rarer:,} rarer confusions. Add --json or --report for all.")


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
