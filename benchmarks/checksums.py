"""What checking the checksums adds to a search on taught words.

    python -m benchmarks.checksums [--images 1000000]

The same search runs in turn with and without the checks, in one process, on made-up probabilities.
"""

import argparse
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np

from comparelearn import Workspace
from comparelearn.store import Attribute, Listing, Store
from comparelearn.store.checksums import Checksums
from sola_data.vocabulary import ATTRIBUTES

_QUERY, _REPEATS = "red and not (metal or glass)", 15


def fill(folder: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    with Store(folder).write() as snapshot:
        digests = [row.to_bytes(4) for row in range(count)]
        snapshot.images.append(digests, {"final": np.ones((count, 1))})
        snapshot.images.put_listings(Listing(f"/{row}.jpg", None, row) for row in range(count))
        for name, words in ATTRIBUTES.items():
            attribute = Attribute(name, list(words), "discriminant")
            snapshot.concepts.put_attribute(attribute, snapshot.concepts.save_model({}))
            outcomes = rng.dirichlet(np.full(len(words) + 1, 0.3), count)
            snapshot.concepts.attributes()[name].scores.write(0, outcomes)


def seconds(folder: Path) -> float:
    start = time.perf_counter()
    Workspace(folder).search(_QUERY)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1_000_000)
    count = parser.parse_args().images
    with tempfile.TemporaryDirectory() as scratch:
        fill(folder := Path(scratch), count)
        checked, unchecked = [], []
        for _ in range(_REPEATS):
            checked.append(seconds(folder))
            with mock.patch.object(Checksums, "checked", lambda _, __, read: read()):
                unchecked.append(seconds(folder))
    ours, bare = min(checked), min(unchecked)
    print(
        f"{count:,} images: {ours:.3f} s checked, {bare:.3f} s unchecked, ratio {ours / bare:.2f}"
    )


if __name__ == "__main__":
    main()
