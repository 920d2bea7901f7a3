"""Backbones side by side on samples, for accuracy and for speed.

    python -m benchmarks.backbones DATA [NAME...]

DATA holds set_cards/. Each backbone runs at its default precision, unless
`--precision` says otherwise.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.precision import features_of, figures
from comparelearn.backbones import DEFAULT_BACKBONE
from comparelearn.engine.context import Context
from comparelearn.experiments.datasets import unpack_bundle
from comparelearn.inputs.tables.read import read_table
from comparelearn.inputs.tables.table import Table
from comparelearn.store import Store
from comparelearn.utils.progress import silent

NAMES = (
    DEFAULT_BACKBONE,
    "ViT-B-16/openai",
    "google/siglip-base-patch16-224",
    "ViT-B-16-SigLIP2/webli",
)


def sample(table: Table, taught: int, asked: int) -> Table:
    """Some rows of the train split, and some of the usual test split as "test"."""
    rng = np.random.default_rng(0)
    sizes = zip(table.usual_splits, (taught, asked), strict=True)
    train, test = (rng.permutation(table.splits[name or ""])[:n] for name, n in sizes)
    rows, taught = np.concatenate([train, test]), len(train)
    return replace(
        table,
        files=[table.paths[row] for row in rows],
        cells={name: [cells[row] for row in rows] for name, cells in table.cells.items()},
        splits={"train": np.arange(taught), "test": np.arange(taught, len(rows))},
    )


def measure(name: str, precision: str | None, tables: dict[str, Table], store: Path) -> None:
    context = Context(Store(store), name, None, silent, precision)
    print(f"{name}, {context.precision()}")
    for title, table in tables.items():
        start = time.perf_counter()
        features = features_of(table.paths, context)
        speed = len(table.paths) / (time.perf_counter() - start)
        found = figures(table, features, features, "test")
        line = "  ".join(f"{measure} {value:.3f}" for measure, value in found.items())
        print(f"  {title:8} {speed:5.1f} images/s  {line}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--precision")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        tables = {
            "cards": sample(read_table(arguments.data / "set_cards"), 30, 150),
            "renders": sample(read_table(unpack_bundle(Path(scratch, "renders"))), 200, 150),
        }
        for number, name in enumerate(arguments.names):
            measure(name, arguments.precision, tables, Path(scratch, str(number)))


if __name__ == "__main__":
    main()
