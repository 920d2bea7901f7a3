"""Words about one and the same object in photographs, and how often a hit's box is on its subject.

    python -m benchmarks.locating DATA [--keep FOLDER] [--validation]

DATA holds grocery/ and voc/, the second with boxes.csv. `comparelearn run binding` has the renders.
"""

import argparse
import csv
import itertools
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from sklearn.metrics import average_precision_score

from benchmarks.labelled import Labelled, Split, mean_figures, report
from comparelearn import Workspace

_MOSAICS, _EXAMPLES, _SIDE = 350, 150, 224
_FORMS = {"CLIP, as text": '"{} {}"', "whole image": "{} and {}", "one region": "{} {}"}


def mosaics(source: Path, folder: Path, validation: bool = False) -> dict[str, float]:
    """mAP of a colour and a kind in pictures of four photographs, taught on single ones."""
    rng = np.random.default_rng(0)
    with (source / "train.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    order, train = rng.permutation(len(rows)), Split.read(source / "train.csv")
    tiles = train.take(order[_EXAMPLES:]) if validation else Split.read(source / "test.csv")
    chosen = np.array([rng.choice(len(tiles.paths), 4, replace=False) for _ in range(_MOSAICS)])
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder.resolve() / f"{number}.jpg" for number in range(_MOSAICS)]
    for path, four in zip(paths, tiles.paths[chosen], strict=True):
        _mosaic(four).save(path, quality=92)
    with (folder / "examples.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [header, *([train.paths[n], *rows[n][1:]] for n in order[:_EXAMPLES])]
        )
    workspace = Workspace(folder / "workspace")
    workspace.index(paths)
    workspace.teach(labels=folder / "examples.csv")

    precisions = defaultdict(list)
    for color, kind in itertools.product(*({row[n] for row in rows} for n in (1, 2))):
        truth = (tiles.truth[color] * tiles.truth[kind])[chosen].any(axis=1)
        for name, form in _FORMS.items() if truth.any() else ():
            hits = workspace.search(form.format(color, kind), top=0, threshold=0)
            ranks = {hit.path: -rank for rank, hit in enumerate(hits)}
            precisions[name].append(average_precision_score(truth, [ranks[p] for p in paths]))
    return {name: float(np.mean(each)) for name, each in precisions.items()}


def _mosaic(files: np.ndarray) -> Image.Image:
    picture = Image.new("RGB", (2 * _SIDE, 2 * _SIDE))
    for place, file in enumerate(files):
        tile = ImageOps.fit(Image.open(file), (_SIDE, _SIDE))
        picture.paste(tile, (place % 2 * _SIDE, place // 2 * _SIDE))
    return picture


def boxes(voc: Labelled, source: Path, draws: int = 3) -> dict[str, float]:
    """The share of a word's true hits whose centre lies in one of its labelled boxes."""
    labelled = defaultdict(list)
    with (source / "boxes.csv").open(newline="") as file:
        for name, word, *corners, _ in itertools.islice(csv.reader(file), 1, None):
            labelled[Path(name).name, word].append([*map(float, corners)])
    results = []
    for seed in range(draws):
        workspace = voc.taught(5, 0, seed, {word: word for word in voc.test.truth})
        for word, truth in voc.test.truth.items():
            true = set(voc.test.paths[truth == 1])
            found = [
                [
                    _holds(labelled[hit.path.name, word], box, hit.path)
                    for box in (hit.box, (0, 0, 1, 1))
                ]
                for hit in workspace.search(word, top=0)
                if str(hit.path) in true
            ]
            if found:
                shares = np.mean(found, axis=0)
                results.append({"the box's centre": shares[0], "the image's centre": shares[1]})
    return mean_figures(results)


def _holds(labelled: list[list[float]], box: tuple[float, ...], path: Path) -> bool:
    with Image.open(path) as picture:
        x, y = np.add(box[:2], box[2:]) / 2 * picture.size
    return any(left <= x <= right and top <= y <= bottom for left, top, right, bottom in labelled)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for VOC's embeddings")
    parser.add_argument("--validation", action="store_true", help="use the training rows alone")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        figures = mosaics(options.data / "grocery", Path(scratch, "mosaics"), options.validation)
        report("Mosaics of groceries, mAP", figures)
        voc = Labelled(
            options.data / "voc", options.keep or Path(scratch), None, options.validation
        )
        report("VOC, 5 likes: on the subject", boxes(voc, options.data / "voc"))


if __name__ == "__main__":
    main()
