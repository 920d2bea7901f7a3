"""How soon the browser app stores a mark on a large index, and how soon the ranking follows.

    python -m benchmarks.app_load DATA [--images 100000]

The index is made of jittered copies of the features of DATA/voc's test images, with their regions.
The simulated user teaches "bird".
"""

import contextlib
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import httpx
import numpy as np

from benchmarks.labelled import Labelled, Library, Split
from benchmarks.options import data_parser
from comparelearn.arrays import FINAL, MIDDLE
from comparelearn.store import Listing, Store

WORD = "bird"
SEARCHERS = 20
PAGE = 200
QUICK_SECONDS = 0.05


def build(source: Store, images: Split, folder: Path, count: int) -> None:
    """Ready embeddings have no regions, so the features go straight into the store."""
    rng, store = np.random.default_rng(0), Store(folder / "workspace")
    listed = source.read(lambda now: now.images.listings_at(images.paths.tolist()))
    rows = np.array([listed[path].row for path in images.paths])
    real = source.read(lambda now: now.images.features(rows, now.images.matrices()))
    backbone = source.read(lambda now: now.images.backbone())
    assert backbone is not None
    for numbers in np.array_split(np.arange(count), 1 + count // 10_000):
        chosen = rng.integers(len(rows), size=len(numbers))
        names = np.where(images.truth[WORD][chosen] == 1, WORD, "other")
        paths = [str(folder / f"{n}-{name}.jpg") for n, name in zip(numbers, names, strict=True)]
        features = {layer: values[chosen] for layer, values in real.items()}
        for layer in (FINAL, MIDDLE):
            noise = rng.standard_normal(features[layer].shape, np.float32)
            features[layer] += 0.3 * real[layer].std(axis=0) * noise
        with store.write() as snapshot:
            snapshot.images.set_backbone(backbone)
            snapshot.images.append([rng.bytes(32) for _ in paths], features)
            snapshot.images.put_listings(map(Listing, paths, [None] * count, numbers.tolist()))


@contextlib.contextmanager
def serve(workspace: Path) -> Iterator[httpx.Client]:
    command = [sys.executable, "-m", "comparelearn", "serve", "--port=0", "--json"]
    with subprocess.Popen([*command, "--workspace", workspace], stdout=subprocess.PIPE) as server:
        assert server.stdout is not None
        try:
            printed = json.loads(server.stdout.readline())
            url = urljoin(printed["url"], "/api/")
            headers = {"Authorization": f"Bearer {printed['token']}"}
            with httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as http:
                yield http
        finally:
            server.terminate()


def ask(client: httpx.Client, path: str, **parameters: str | int) -> Any:
    return client.get(path, params=parameters).raise_for_status().json()


def mark(client: httpx.Client, image: dict[str, Any]) -> float:
    """Seconds until the server says that the mark is stored."""
    start = time.perf_counter()
    body = {"name": WORD, "image": image["id"], "holds": WORD in image["name"]}
    client.post("lesson/mark", json=body).raise_for_status()
    return time.perf_counter() - start


def ranking(client: httpx.Client) -> float:
    """Seconds until every mark is fitted, and the first page of the new ranking has arrived."""
    start = time.perf_counter()
    while ask(client, "status")["queued_marks"]:
        time.sleep(0.01)
    ask(client, "search", q=WORD, threshold=0, limit=PAGE)
    return time.perf_counter() - start


def one_by_one(client: httpx.Client, rounds: int) -> dict[str, object]:
    """Each mark follows as soon as the ranking has."""
    offered = (each for _ in range(rounds) for each in ask(client, "lesson/offers", name=WORD))
    stored, ranked = np.array([(mark(client, each), ranking(client)) for each in offered]).T
    return {"stored": spread(stored), "ranked": spread(stored + ranked)}


def quickly(client: httpx.Client, count: int) -> dict[str, object]:
    """Each mark meets the fit of those before it."""
    stored = []
    for image in ask(client, "search", offset=PAGE, limit=count)["hits"]:
        time.sleep(QUICK_SECONDS)
        stored.append(mark(client, image))
    return {"stored": spread(stored), "ranked after the last": round(ranking(client), 3)}


def under_load(client: httpx.Client) -> dict[str, object]:
    """Each searcher asks for another page a second after its last answer."""

    def search(number: int) -> int:
        for turn in itertools.takewhile(lambda _: not teaching.done(), itertools.count(number)):
            query = [WORD, f"not {WORD}"][turn % 2]
            ask(client, "search", q=query, threshold=0, offset=turn * PAGE, limit=PAGE)
            time.sleep(1)
        return turn + 1 - number

    with ThreadPoolExecutor(SEARCHERS + 1) as pool:
        teaching = pool.submit(one_by_one, client, rounds=1)
        searches = sum(pool.map(search, range(SEARCHERS)))
    return teaching.result() | {"searches": searches}


def spread(seconds: Sequence[float]) -> dict[str, float]:
    median, slowest = np.quantile(seconds, [0.5, 1]).round(3)
    return {"count": len(seconds), "median": median, "slowest": slowest}


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="of eight marks, one by one")
    parser.add_argument("--images", type=int, default=100_000)
    options = parser.parse_args()
    voc = Labelled(Library.open(options.data, options.backbone), "voc")
    with tempfile.TemporaryDirectory() as scratch:
        build(Store(voc.workspace().folder), voc.test, Path(scratch), options.images)
        with serve(Path(scratch) / "workspace") as client:
            offered = ask(client, "search", q=WORD, threshold=0, limit=PAGE)["hits"]
            first = mark(client, next(each for each in offered if WORD in each["name"]))
            print(f"the first mark: stored {first:.3f}, ranked {first + ranking(client):.3f}")
            print("one by one", json.dumps(one_by_one(client, options.rounds)), flush=True)
            print("50 ms apart", json.dumps(quickly(client, 40)), flush=True)
            print(f"beside {SEARCHERS} searchers", json.dumps(under_load(client)))


if __name__ == "__main__":
    main()
