"""How soon the browser app answers a click on a large index, alone and beside 20 searchers.

    python -m benchmarks.app_load WORKSPACE WORD

The index is made of jittered copies of the features in WORKSPACE, which is only read. The simulated
user likes the images whose file name holds WORD.
"""

import argparse
import contextlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np

from comparelearn import Workspace
from comparelearn.arrays import FINAL
from comparelearn.store import Listing, Store

SEARCHERS = 20
PAGE = 200
QUERIES = ["wanted", "not wanted", "wanted or first", "first and not wanted"]


def build(source: Store, folder: Path, count: int, middle: bool) -> None:
    """Ready embeddings have only the final layer, so both layers go straight into the store."""
    rng, store = np.random.default_rng(0), Store(folder / "workspace")
    listings, backbone = source.read(lambda s: (list(s.images.listings()), s.images.backbone()))
    rows = np.array([each.row for each in listings])
    real = source.read(lambda s: s.images.features(rows, s.images.common_layers()))
    for numbers in np.array_split(np.arange(count), 1 + count // 10_000):
        chosen = rng.integers(len(rows), size=len(numbers))
        names = (os.path.basename(listings[each].path) for each in chosen)
        paths = [str(folder / f"{n}-{name}") for n, name in zip(numbers, names, strict=True)]
        features = {layer: real[layer][chosen] for layer in (real if middle else [FINAL])}
        for layer, values in features.items():
            values += 0.3 * real[layer].std(axis=0) * rng.standard_normal(values.shape, np.float32)
        if not middle:
            ready = {"paths": paths, "embeddings": features[FINAL], "backbone": backbone.name}
            np.savez(folder / "ready.npz", **ready)
            Workspace(store.folder).index(embeddings=folder / "ready.npz")
            continue
        with store.write() as snapshot:
            snapshot.images.set_backbone(backbone)
            snapshot.images.append([rng.bytes(32) for _ in paths], features)
            snapshot.images.put_listings(map(Listing, paths, [None] * count, numbers.tolist()))


@contextlib.contextmanager
def serve(workspace: Path) -> Iterator[httpx.Client]:
    command = [sys.executable, "-m", "comparelearn", "serve", "--port=0", "--workspace", workspace]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = f"{server.stdout.readline().strip()}api/"
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def ask(client: httpx.Client, path: str, **parameters: object) -> object:
    return client.get(path, params=parameters).raise_for_status().json()


def click(client: httpx.Client, name: str, image: dict, word: str) -> float:
    """Seconds from a mark until the first page of the new ranking has arrived."""
    start = time.perf_counter()
    mark = {"name": name, "image": image["id"], "holds": word in image["name"]}
    client.post("lesson/mark", json=mark).raise_for_status()
    ask(client, "search", q=name, threshold=0, limit=PAGE)
    return time.perf_counter() - start


def teach(client: httpx.Client, word: str, rounds: int) -> list[float]:
    """Clicks without a pause, so each meets the estimate that the one before has started."""
    seconds = []
    with ThreadPoolExecutor(1) as pool:
        estimate = None
        for _ in range(rounds):
            for image in ask(client, "lesson/offers", name="wanted"):
                seconds.append(click(client, "wanted", image, word))
                if estimate is None or (estimate.done() and estimate.result()):
                    estimate = pool.submit(ask, client, "lesson/quality", name="wanted")
    return seconds


def under_load(client: httpx.Client, word: str) -> dict[str, object]:
    """Each searcher asks for another page a second after its last answer."""
    seconds, errors = [], []

    def search(number: int) -> None:
        for turn in itertools.takewhile(lambda _: not teaching.done(), itertools.count(number)):
            start, query = time.perf_counter(), QUERIES[turn % len(QUERIES)]
            try:
                ask(client, "search", q=query, threshold=0, offset=turn * PAGE, limit=PAGE)
            except httpx.HTTPError as error:
                errors.append(error)
            seconds.append(time.perf_counter() - start)
            time.sleep(1)

    with ThreadPoolExecutor(SEARCHERS + 1) as pool:
        teaching = pool.submit(teach, client, word, rounds=1)
        list(pool.map(search, range(SEARCHERS)))
    return {"clicks": spread(teaching.result()), "searches": spread(seconds), "errors": len(errors)}


def spread(seconds: list[float]) -> dict[str, float]:
    median, slowest = np.quantile(seconds, [0.5, 1]).round(2)
    return {"count": len(seconds), "median": median, "slowest": slowest}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("word")
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--middle", action="store_true", help="with both layers, as from files")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        build(Store(options.workspace), Path(scratch), options.images, options.middle)
        with serve(Path(scratch) / "workspace") as client:
            images = ask(client, "search", limit=1000)["hits"]
            start = next(image for image in images if options.word in image["name"])
            first = [click(client, name, start, options.word) for name in ("wanted", "first")]
            clicks = spread([first[0], *teach(client, options.word, rounds=6)])
            print("alone", json.dumps(clicks), flush=True)
            print("under load", json.dumps(under_load(client, options.word)))


if __name__ == "__main__":
    main()
