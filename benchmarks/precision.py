"""The quality gate: does int8 give the answers of fp32, alone and when the two are mixed?

    python -m benchmarks.precision DATA [--renders FOLDER] [--keep FOLDER]

DATA holds set_cards/, and `--renders` is a folder that `comparelearn sola` made.
With `--keep`, the embeddings stay in that folder for the next run. For the default
model's answers in each precision, compare two runs of the scorecard.
"""

import itertools
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.options import data_parser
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
    retrieval = {
        name: value or 0.0 for name, value in evaluator.retrieval(model.outcomes(seen)).items()
    }
    return evaluator.composed_mar(model.outcomes_if_familiar(seen)) | retrieval


def compare(table: Table, splits: Sequence[str], stores: Path, backbone: str | None) -> None:
    features = {
        precision: features_of(
            table.paths,
            Context(Store(stores / precision), backbone, "cpu", silent, precision, "crop"),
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


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--renders", type=Path)
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        stores = arguments.keep or Path(scratch)
        compare(read_table(arguments.data / "set_cards"), ["test"], stores, arguments.backbone)
        if arguments.renders:
            compare(
                read_table(arguments.renders),
                ["validation", "novel", "variation"],
                stores,
                arguments.backbone,
            )


if __name__ == "__main__":
    main()
