"""How many images a second the driver of a cluster can store, and in how much memory.

    python -m benchmarks.cluster_driver [--images 100000]

It needs no cluster: made-up results, of the backbone's width, are unpickled and committed
as a worker's are. So Ray's own transport is left out.
"""

import argparse
import os
import pickle
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from comparelearn.arrays import BOXES, REGIONS, Features
from comparelearn.backbones import Backbone
from comparelearn.backbones.regions import region_count
from comparelearn.engine.context import Context
from comparelearn.engine.index.committer import Committer
from comparelearn.engine.index.file_features import ImageFile
from comparelearn.store import Stamp, Store
from comparelearn.utils.progress import silent

IN_A_TASK = 250


def made_up(rng: np.random.Generator, backbone: Backbone) -> Features:
    count = region_count(widths := backbone.widths, bool(backbone.region_head))
    return {layer: rng.random(width, np.float32) for layer, width in widths.items()} | {
        REGIONS: rng.integers(-9, 9, (count, widths["final"]), np.int8),
        BOXES: rng.integers(0, 255, (count, 4), np.uint8),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--backbone")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        context = Context(Store(Path(folder, "workspace")), options.backbone, None, silent)
        images = (made_up(rng, context.backbone()) for _ in range(IN_A_TASK))
        result = pickle.dumps([ImageFile("", Stamp("0"), features={"frame": f}) for f in images])
        committer = Committer(context, lambda now, listings: now.images.put_listings(listings))
        start = time.perf_counter()
        for first in range(0, options.images, IN_A_TASK):
            for number, file in enumerate(pickle.loads(result), first + 1):
                file.path, file.digest = f"/photos/{number:09}.jpg", os.urandom(32)
                committer.add(file)
        seconds = time.perf_counter() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        size = context.store.size() / options.images
    rate = options.images / seconds
    print(f"{rate:,.0f} images/s, {peak:,.0f} MB at most, {size:,.0f} bytes an image")


if __name__ == "__main__":
    main()
