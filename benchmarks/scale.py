"""How each command's time grows from 100,000 images to a million, as whole processes.

    python -m benchmarks.scale DATA [--sizes 100000 1000000] [--only vectors|files] [--keep FOLDER]

`vectors` takes made-up images with the default backbone's layers. `files` indexes tiny files with a
tiny backbone that has no regions, so that growth elsewhere shows. A million need 15 GB of disk.
"""

import functools
import io
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.large import Inputs, apart, options
from benchmarks.searching import BOUND, PHRASE, TAUGHT
from benchmarks.timing import COMPARELEARN, Cost, timed
from tests.drawings import save_tiny_clip

_PER_FOLDER = 1000


def image_path(folder: Path, number: int) -> Path:
    return folder / "images" / f"{number // _PER_FOLDER:04}" / f"{number:07}.bmp"


def make_files(folder: Path, count: int) -> None:
    save_tiny_clip(folder / "backbone", seed=0, resnet=True)
    rng = np.random.default_rng(0)
    Image.new("RGB", (32, 32)).save(blank := io.BytesIO(), "BMP")
    pixels = 32 * 32 * 3
    for number in range(count):
        path = image_path(folder, number)
        if not number % _PER_FOLDER:
            path.parent.mkdir(parents=True)
        path.write_bytes(blank.getvalue()[:-pixels] + rng.bytes(pixels))


def run(workspace: Path, *arguments: object, repeats: int = 1) -> Cost:
    return timed(COMPARELEARN, *arguments, "--workspace", workspace, repeats=repeats)


def vectors(inputs: Inputs, count: int) -> Iterator[tuple[str, Cost]]:
    with tempfile.TemporaryDirectory() as empty:
        yield (
            "index --embeddings",
            run(Path(empty), "index", "--embeddings", inputs.embeddings(count)),
        )
    with inputs.copy(inputs.with_regions(count)) as workspace:
        here, likes = functools.partial(run, workspace), [*map(inputs.image, range(5))]
        yield "teach 23 words", here("teach", "--labels", inputs.words())
        yield "teach one more concept", here("teach", "wanted", "--like", *likes)
        for query, repeats in ((TAUGHT, 5), (PHRASE, 3), (BOUND, 1)):
            yield f"search {query}", here("search", query, repeats=repeats)
        yield "search --like", here("search", "--like", likes[0], repeats=3)
        yield "search, all as CSV", here("search", "red", "--top", 0, "--threshold", 0, "--csv")
        yield "relations", here("relations")
        yield "undo", here("undo")


def files(_: Inputs, count: int) -> Iterator[tuple[str, Cost]]:
    with tempfile.TemporaryDirectory() as scratch:
        apart(make_files, folder := Path(scratch).resolve(), count)
        backbone = "--backbone", folder / "backbone"
        run(folder / "warm", "index", image_path(folder, 0), *backbone)
        yield "index", run(folder / "workspace", "index", folder / "images", *backbone)
        yield "index, nothing changed", run(folder / "workspace", "index", folder / "images")


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--only", choices=["vectors", "files"])
    arguments = parser.parse_args()
    smallest: dict[str, Cost] = {}
    with Inputs.of(arguments, min(arguments.sizes)) as inputs:
        for commands in (vectors, files):
            for count in arguments.sizes if arguments.only in (None, commands.__name__) else []:
                print(f"{count:,} {commands.__name__}")
                for name, cost in commands(inputs, count):
                    growth = cost.seconds / smallest.setdefault(name, cost).seconds
                    print(f"  {name:36}{cost} {growth:5.1f} times", flush=True)


if __name__ == "__main__":
    main()
