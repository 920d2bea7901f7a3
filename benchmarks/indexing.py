"""`index` beside plain open_clip and onnxruntime in fp32, each as a whole process.

    python -m benchmarks.indexing DATA [--images 1000] [--large 250]

DATA holds set_cards/. The 12-megapixel files take 4 MB each of the temporary folder.
"""

import io
import itertools
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.options import data_parser
from benchmarks.samples import sample_photographs
from benchmarks.timing import COMPARELEARN, timed
from comparelearn.backbones import DEFAULT_BACKBONE, PAPERS_BACKBONE, resolve
from comparelearn.utils.parallel import cores

_PEER = (sys.executable, "-m", "benchmarks.peers")


def copy_cards(data: Path, folder: Path, count: int) -> None:
    for card in sorted((data / "set_cards/images").iterdir())[:count]:
        shutil.copy(card, folder)


def save_twelve_megapixels(_: Path, folder: Path, count: int) -> None:
    """Enlarged photographs, with the grain to be as large and slow to decode as a phone's."""
    rng, originals = np.random.default_rng(0), []
    for path in list(sample_photographs())[: min(count, 10)]:
        enlarged = np.asarray(ImageOps.fit(Image.open(path).convert("RGB"), (4000, 3000)))
        grainy = (enlarged + rng.integers(-7, 8, (3000, 4000, 1), np.int16)).clip(0, 255)
        Image.fromarray(grainy.astype(np.uint8)).save(file := io.BytesIO(), "JPEG", quality=92)
        originals.append(file.getvalue())
    for number, jpeg in zip(range(count), itertools.cycle(originals)):
        # Bytes after the picture make each file a content of its own.
        (folder / f"{number}.jpg").write_bytes(jpeg + str(number).encode())


def compare(folder: Path, model: Path, backbone: str) -> None:
    ours = timed(
        COMPARELEARN, "index", folder, "--backbone", backbone, "--workspace", f"{folder}.workspace"
    ).seconds
    print(f"  {'comparelearn index':32} {ours:6.1f} s", flush=True)
    peers = {
        "open_clip": ("open_clip", backbone, folder, 0),
        f"open_clip, {cores()} DataLoader workers": ("open_clip", backbone, folder, cores()),
        "open_clip on ViT-B/32": ("open_clip", PAPERS_BACKBONE, folder, cores()),
        "onnxruntime, fp32": ("onnxruntime", folder, model),
    }
    if backbone != DEFAULT_BACKBONE:
        del peers["open_clip on ViT-B/32"]
    for name, arguments in peers.items():
        seconds = timed(*_PEER, *arguments).seconds
        print(f"  {name:32} {seconds:6.1f} s  {seconds / ours:.1f} times ours", flush=True)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--images", type=int, default=1000)
    parser.add_argument("--large", type=int, default=250, help="how many of 12 megapixels")
    arguments = parser.parse_args()
    backbone = resolve(arguments.backbone or DEFAULT_BACKBONE)
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        # Downloads and exports happen once, and are timed for nobody.
        timed(
            COMPARELEARN,
            "index",
            *sample_photographs(),
            "--backbone",
            backbone,
            "--workspace",
            scratch / "warm",
        )
        timed(*_PEER, "export", backbone, model := scratch / "fp32.onnx")
        for fill, count in (
            (copy_cards, arguments.images),
            (save_twelve_megapixels, arguments.large),
        ):
            (folder := scratch / fill.__name__).mkdir()
            fill(arguments.data, folder, count)
            sizes = [path.stat().st_size for path in folder.iterdir()]
            print(f"{len(sizes):,} JPEGs of {np.mean(sizes) / 1000:,.0f} KB")
            compare(folder, model, backbone)


if __name__ == "__main__":
    main()
