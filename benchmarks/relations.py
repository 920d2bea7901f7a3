"""Time `relations` on a million images with made-up probabilities: python -m benchmarks.relations

Every value is drawn at random, so hardly any two images collapse into one node: the worst case.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from comparelearn import Workspace
from comparelearn.store import Attribute, Listing, Store

ATTRIBUTES, VALUES = 30, 10


def fill(store: Store, images: int) -> None:
    rng, certain = np.random.default_rng(0), np.eye(VALUES + 1, dtype=np.float32)
    with store.write() as snapshot:
        digests = [row.to_bytes(4) for row in range(images)]
        snapshot.images.append(digests, {"final": np.ones((images, 1))})
        snapshot.images.put_listings(Listing(f"/{row}.jpg", None, row) for row in range(images))
        for name in (f"a{number}" for number in range(ATTRIBUTES)):
            attribute = Attribute(name, [f"{name}v{n}" for n in range(VALUES)], "linear")
            snapshot.concepts.put_attribute(attribute, snapshot.concepts.save_model({}))
            outcomes = certain[rng.integers(VALUES + 1, size=images)]
            snapshot.concepts.attributes()[name].scores.write(0, outcomes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1_000_000)
    images = parser.parse_args().images
    with tempfile.TemporaryDirectory() as folder:
        fill(Store(Path(folder)), images)
        for names in (["a0", "a1"], []):
            start = time.perf_counter()
            found = Workspace(folder).relations(*names)
            print(f"{len(found.concepts)} concepts: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
