"""`teach` and `evaluate` on our SOLA-style renders, with clean labels and with some wrong ones.

    python -m benchmarks.renders FOLDER [--keep FOLDER]

FOLDER is what `comparelearn sola` made. A wrong label is another value of the same attribute.
"""

import argparse
import csv
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.labelled import report
from comparelearn import Workspace
from comparelearn.inputs.tables.read import read_table
from comparelearn.inputs.tables.table import Table

SPLITS = "novel", "variation"


def write_labels(table: Table, wrong: float, target: Path) -> None:
    rng, columns = np.random.default_rng(0), []
    for cells in table.columns.values():
        words, values = np.unique(cells, return_inverse=True)
        steps = rng.integers(1, len(words), len(values)) * (rng.random(len(values)) < wrong)
        columns.append(words[(values + steps) % len(words)])
    with target.open("w", newline="") as file:
        csv.writer(file).writerows(
            [["file", *table.columns], *zip(table.paths, *columns, strict=True)]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("renders", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for the workspace")
    options = parser.parse_args()
    table = read_table(options.renders)
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace(options.keep or Path(scratch, "workspace"))
        workspace.index(*(table.split(split).paths for split in SPLITS))
        for wrong in (0.0, 0.2):
            write_labels(table.split("train"), wrong, labels := Path(scratch, "labels.csv"))
            workspace.teach(labels=labels)
            for split in SPLITS:
                found = workspace.evaluate(options.renders, split=split)
                figures = found.mar | {"LPR": found.lpr["total"], "mAP": found.retrieval["map"]}
                report(f"{split}, {wrong:.0%} wrong labels", figures)


if __name__ == "__main__":
    main()
