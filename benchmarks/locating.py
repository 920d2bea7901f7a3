"""Words about one and the same object in photographs, and how often a hit's box is on its subject.

    python -m benchmarks.locating DATA [--validation]

DATA holds grocery/ and voc/, the second with boxes.csv. `comparelearn run binding` has the renders.
"""

import csv
import itertools
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from sklearn.metrics import average_precision_score

from benchmarks.labelled import Labelled, Library, mean_figures, report
from benchmarks.options import data_parser

_MOSAICS, _EXAMPLES, _SIDE = 350, 150, 224
_WHOLE = 0.0, 0.0, 1.0, 1.0
_FORMS = {"CLIP, as text": '"{} {}"', "whole image": "{} and {}", "one region": "{} {}"}


def mosaics(grocery: Labelled, count: int = _MOSAICS) -> dict[str, float]:
    """mAP of a colour and a kind in pictures of four photographs, taught on single ones."""
    rng, tiles, workspace = np.random.default_rng(0), grocery.test, grocery.workspace()
    examples = grocery.train.take(rng.permutation(len(grocery.train.paths))[:_EXAMPLES])
    chosen = np.array([rng.choice(len(tiles.paths), 4, replace=False) for _ in range(count)])
    (folder := workspace.folder.with_name("mosaics")).mkdir(exist_ok=True)
    paths = [folder / f"{number}.jpg" for number in range(count)]
    for path, four in zip(paths, tiles.paths[chosen], strict=True):
        _mosaic(four).save(path, quality=92)
    workspace.drop(tiles.paths.tolist())
    workspace.index(paths)
    workspace.teach(labels=examples.write(folder / "examples.csv"))

    precisions = defaultdict(list)
    for color, kind in itertools.product(*tiles.attributes.values()):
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


def boxes(voc: Labelled, draws: int = 3) -> dict[str, float]:
    """The share of a word's true hits whose centre lies in one of its labelled boxes."""
    labelled = defaultdict(list)
    with (voc.source / "boxes.csv").open(newline="") as file:
        for name, word, *corners, _ in itertools.islice(csv.reader(file), 1, None):
            labelled[Path(name).name, word].append([*map(float, corners)])
    results = []
    for seed in range(draws):
        workspace = voc.taught(5, 0, seed, {word: word for word in voc.words})
        for word in voc.words:
            true = set(voc.test.paths[voc.test.truth[word] == 1])
            found = [
                [
                    _holds(labelled[hit.path.name, word], box, hit.path)
                    for box in (hit.box or _WHOLE, _WHOLE)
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
    parser = data_parser(__doc__, validation=True)
    parser.add_argument("--mosaics", type=int, default=_MOSAICS)
    options = parser.parse_args()
    library = Library.open(options.data, options.backbone)
    figures = mosaics(Labelled(library, "grocery", options.validation), options.mosaics)
    report("Mosaics of groceries, mAP", figures)
    report("VOC, 5 likes: on the subject", boxes(Labelled(library, "voc", options.validation)))


if __name__ == "__main__":
    main()
