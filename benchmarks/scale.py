"""Search, teaching and indexing at 100,000 and at a million images, each as a whole process.

    python -m benchmarks.scale [--sizes 100000 1000000] [--only vectors|files]

`vectors` takes made-up embeddings of the default backbone's width, and searches them beside a scan
of SQLite. `files` indexes tiny files with a tiny backbone, which leaves all but CLIP's own time.
A million need about 12 GB in the temporary folder.
"""

import argparse
import contextlib
import csv
import io
import os
import sqlite3
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.timing import COMPARELEARN, Cost, timed
from sola_data.vocabulary import ATTRIBUTES
from tests.drawings import save_tiny_clip

_WIDTH, _LABELLED, _PER_FOLDER = 512, 2000, 1000
_QUERY = "red and not (metal or glass)"


def image_path(folder: Path, number: int) -> Path:
    return folder / "images" / f"{number // _PER_FOLDER:04}" / f"{number:07}.bmp"


def make_vectors(folder: Path, count: int) -> None:
    """A vector is noise, plus a direction for each of its image's three words."""
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((count, _WIDTH), np.float32)
    vectors += 2 * rng.standard_normal(_WIDTH, np.float32)
    columns = {}
    for attribute, words in ATTRIBUTES.items():
        values = rng.integers(len(words), size=count)
        vectors += rng.standard_normal((len(words), _WIDTH), np.float32)[values]
        columns[attribute] = np.array(words)[values[:_LABELLED]]
    paths = [str(image_path(folder, number)) for number in range(count)]
    np.savez(folder / "ready.npz", paths=paths, embeddings=vectors)
    with (folder / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [["file", *columns], *zip(paths, *columns.values(), strict=False)]
        )
    with contextlib.closing(sqlite3.connect(folder / "peer.sqlite")) as db, db:
        db.execute("CREATE TABLE images (path TEXT, vector BLOB)")
        db.executemany(
            "INSERT INTO images VALUES (?, ?)", zip(paths, map(bytes, vectors), strict=True)
        )


def make_files(folder: Path, count: int) -> None:
    save_tiny_clip(folder / "backbone", seed=0)
    rng = np.random.default_rng(0)
    Image.new("RGB", (32, 32)).save(blank := io.BytesIO(), "BMP")
    pixels = 32 * 32 * 3
    for number in range(count):
        path = image_path(folder, number)
        if not number % _PER_FOLDER:
            path.parent.mkdir(parents=True)
        path.write_bytes(blank.getvalue()[:-pixels] + rng.bytes(pixels))


def vectors(folder: Path, run: Callable[..., Cost]) -> None:
    likes = [image_path(folder, number) for number in range(5)]
    run("index --embeddings", "index", "--embeddings", folder / "ready.npz")
    run("teach 23 words", "teach", "--labels", folder / "labels.csv")
    run("teach one more concept", "teach", "wanted", "--like", *likes)
    ours = run("search, taught words", "search", _QUERY, repeats=9)
    peer = timed(
        sys.executable, "-m", "benchmarks.peers", "sqlite", folder / "peer.sqlite", repeats=3
    )
    print(f"  {'SQLite, row by row':28}{peer}  {peer.seconds / ours.seconds:.1f} times ours")
    run("search, with free text", "search", 'red and "a dog"', "--threshold", 0, repeats=5)
    run("search --like", "search", "--like", likes[0], repeats=3)


def files(folder: Path, run: Callable[..., Cost]) -> None:
    backbone = "--backbone", folder / "backbone"
    timed(COMPARELEARN, "index", image_path(folder, 0), *backbone, "--workspace", folder / "warm")
    run("index", "index", folder / "images", *backbone)
    run("index, nothing changed", "index", folder / "images", repeats=3)


def measure(make: Callable[[Path, int], None], commands: Callable[..., None], count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()

        def run(name: str, *arguments: object, repeats: int = 1) -> Cost:
            cost = timed(
                COMPARELEARN, *arguments, "--workspace", folder / "workspace", repeats=repeats
            )
            print(f"  {name:28}{cost}", flush=True)
            return cost

        with ProcessPoolExecutor(1) as apart:  # So that its memory counts for no command.
            apart.submit(make, folder, count).result()
        os.sync()  # Or the disk would still be busy with it.
        print(f"{count:,} {commands.__name__}")
        commands(folder, run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--only", choices=["vectors", "files"])
    arguments = parser.parse_args()
    for make, commands in ((make_vectors, vectors), (make_files, files)):
        for count in arguments.sizes if arguments.only in (None, commands.__name__) else []:
            measure(make, commands, count)


if __name__ == "__main__":
    main()
