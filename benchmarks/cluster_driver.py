"""How many images a second the driver of a cluster can store, and in how much memory.

    python -m benchmarks.cluster_driver

It needs no cluster: made-up results, of the default backbone's width, are unpickled and committed
as a worker's are. So Ray's own transport is left out.
"""

import os
import pickle
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from comparelearn.arrays import BOXES, REGIONS, Features
from comparelearn.backbones.regions import region_count
from comparelearn.engine.context import Context
from comparelearn.engine.index.committer import Committer
from comparelearn.engine.index.file_features import ImageFile
from comparelearn.store import Stamp, Store
from comparelearn.utils.progress import silent

IMAGES, IN_A_TASK = 100_000, 250
WIDTHS = {"final": 512, "middle": 1536}


def made_up(rng: np.random.Generator) -> Features:
    count = region_count(WIDTHS)
    return {layer: rng.random(width, np.float32) for layer, width in WIDTHS.items()} | {
        REGIONS: rng.integers(-9, 9, (count, WIDTHS["final"]), np.int8),
        BOXES: rng.integers(0, 255, (count, 4), np.uint8),
    }


def main() -> None:
    rng = np.random.default_rng(0)
    files = [ImageFile("", Stamp("0"), features={"frame": made_up(rng)}) for _ in range(IN_A_TASK)]
    result = pickle.dumps(files)
    with tempfile.TemporaryDirectory() as folder:
        context = Context(Store(Path(folder, "workspace")), None, None, silent)
        context.backbone()
        committer = Committer(context, lambda now, listings: now.images.put_listings(listings))
        start = time.perf_counter()
        for first in range(0, IMAGES, IN_A_TASK):
            for number, file in enumerate(pickle.loads(result), first + 1):
                file.path, file.digest = f"/photos/{number:09}.jpg", os.urandom(32)
                committer.add(file)
        seconds = time.perf_counter() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        size = context.store.size() / IMAGES
    print(f"{IMAGES / seconds:,.0f} images/s, {peak:,.0f} MB at most, {size:,.0f} bytes an image")


if __name__ == "__main__":
    main()
