"""Time the matching of labels to files, and a rescan, as ratios to plain walks of the same folder.

    python -m benchmarks.libraries

The files are empty and their embeddings random, so no model is needed. Times are CPU seconds.
"""

import argparse
import logging
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from comparelearn import Workspace
from comparelearn.inputs.tables.read import read_table

_FILES_IN_A_FOLDER = 200
_CELLS: dict[str, Callable[[str], str]] = {
    "its path": lambda path: path,
    "an id": lambda path: Path(path).stem,
    "a server's path": lambda path: f"/data/upload/{path}",
}


def best_seconds(job: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def make_files(folder: Path, count: int, names_repeat: bool) -> list[str]:
    paths = []
    for number in range(count):
        album, place = divmod(number, _FILES_IN_A_FOLDER)
        if not place:
            (folder / f"album{album}").mkdir(parents=True)
        paths.append(f"album{album}/c{place if names_repeat else number}.jpg")
        (folder / paths[-1]).touch()
    return paths


def walk(folder: Path) -> list[os.stat_result]:
    return [os.stat(f"{parent}/{name}") for parent, _, names in os.walk(folder) for name in names]


def measure(folder: Path, count: int, names_repeat: bool, runs: int) -> None:
    paths = make_files(photos := folder / "photos", count, names_repeat)
    peer = best_seconds(lambda: walk(photos), runs)

    def report(job: str, seconds: float) -> None:
        print(f"{count:,} files, {job}: {seconds:.2f} s, {seconds / peer:.1f} x a walk with stat")

    table, expected = photos / "labels.csv", [str(photos / path) for path in paths]
    for kind, spell in [*_CELLS.items()][2 * names_repeat :]:
        table.write_text(
            "id,kind\n" + "".join(f"{spell(p)},{n % 2}\n" for n, p in enumerate(paths))
        )
        assert read_table(table).paths == expected
        seconds = best_seconds(lambda: read_table(table).paths, runs)
        report(f"cells with {kind}{', names repeating' * names_repeat}", seconds)
    if not names_repeat:
        vectors = np.random.default_rng(0).standard_normal((count, 512), np.float32)
        np.savez(folder / "ready.npz", paths=expected, embeddings=vectors)
        workspace = Workspace(folder / "workspace", backbone="fast")
        workspace.index(embeddings=folder / "ready.npz")
        assert workspace.index(photos).unchanged == count
        report("rescan", best_seconds(lambda: workspace.index(photos), runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[20_000, 200_000])
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    logging.getLogger("comparelearn").setLevel(logging.ERROR)
    for count in arguments.files:
        for names_repeat in (False, True):
            with tempfile.TemporaryDirectory() as folder:
                measure(Path(folder).resolve(), count, names_repeat, arguments.runs)


if __name__ == "__main__":
    main()
