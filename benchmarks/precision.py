"""The quality gate: does int8 give the answers of fp32, alone and when the two are mixed?

    python -m benchmarks.precision DATA [--renders FOLDER] [--keep FOLDER]

DATA holds set_cards/ and voc/, and `--renders` is a folder that `comparelearn sola` made.
With `--keep`, the embeddings stay in that folder for the next run.
"""

import argparse
import itertools
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks import everyday
from benchmarks.labelled import Labelled, report
from comparelearn.arrays import FINAL, Features, take, unit_rows
from comparelearn.data.labels import Examples
from comparelearn.engine.context import Context
from comparelearn.engine.index.embed_files import rows_of
from comparelearn.inputs.tables.read import read_table
from comparelearn.inputs.tables.table import Table
from comparelearn.learners import DEFAULT_LEARNER, LEARNERS, Model
from comparelearn.metrics.evaluation import Evaluator
from comparelearn.store import Store
from comparelearn.utils.progress import silent

PRECISIONS = ("fp32", "int8")


def features_of(paths: Sequence[str], context: Context) -> Features:
    rows = rows_of(context, paths)
    return context.store.read(lambda now: now.images.features(rows, now.images.common_layers()))


def figures(table: Table, taught: Features, asked: Features, split: str) -> dict[str, float]:
    """MAR by attribute and mAP on a split, after teaching the rest of the train split."""
    labels, test = table.labels(table.vocabulary()[0]), table.splits[split]
    train = np.setdiff1d(table.splits["train"], test)
    model = Model.fit(
        LEARNERS[DEFAULT_LEARNER](), Examples(take(taught, train), labels.take(train))
    )
    evaluator, seen = Evaluator(labels.take(test)), take(asked, test)
    return evaluator.composed_mar(model.outcomes_if_familiar(seen)) | evaluator.retrieval(
        model.outcomes(seen)
    )


def compare(table: Table, splits: Sequence[str], stores: Path) -> None:
    features = {
        precision: features_of(
            table.paths, Context(Store(stores / precision), None, "cpu", silent, precision, "crop")
        )
        for precision in PRECISIONS
    }
    cosines = np.vecdot(*(unit_rows(each[FINAL]) for each in features.values()))
    print(f"{table.source}: cosine {cosines.mean():.4f}, at worst {cosines.min():.4f}")
    for split, (taught, asked) in itertools.product(
        splits, itertools.product(PRECISIONS, repeat=2)
    ):
        found = figures(table, features[taught], features[asked], split)
        line = "  ".join(f"{name} {value:.4f}" for name, value in found.items())
        print(f"  {split:10} taught in {taught}, asked in {asked}:  {line}", flush=True)


def compare_on_voc(voc: Path, stores: Path) -> None:
    """Through `Workspace`, with regions. The training rows alone are split in two."""
    for precision in PRECISIONS:
        labelled = Labelled(voc, stores / f"voc-{precision}", None, True, precision)
        report(f"VOC in {precision}, the name alone", everyday.name_alone(labelled))
        report(f"VOC in {precision}, 5 likes", everyday.from_examples(labelled, 5, 0))
        report(f"VOC in {precision}, the whole table", everyday.whole_table(labelled))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--renders", type=Path)
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        stores = arguments.keep or Path(scratch)
        compare(read_table(arguments.data / "set_cards"), ["test"], stores)
        compare_on_voc(arguments.data / "voc", stores)
        if arguments.renders:
            compare(read_table(arguments.renders), ["validation", "novel", "variation"], stores)


if __name__ == "__main__":
    main()
