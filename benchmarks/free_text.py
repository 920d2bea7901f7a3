"""Fit the curves that turn a phrase's score into a probability, and count false hits.

    python -m benchmarks.free_text DATA [--backbone NAME] [--keep FOLDER] [--every N]

DATA holds voc/, grocery/, trashnet/ and set_cards/. Only their training rows are used. The curves
in use are those of comparelearn/logic/phrases.py.
"""

import argparse
import tempfile
from importlib import resources
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from benchmarks.labelled import Split
from comparelearn.arrays import FINAL, REGIONS, Features
from comparelearn.engine.context import Context
from comparelearn.engine.index.embed_files import rows_of
from comparelearn.scoring.phrases import curve_for, free_text_log_odds, text_scores
from comparelearn.store import Store
from comparelearn.utils.progress import silent

SETS = "voc", "grocery", "trashnet", "set_cards"
_FITTED_ON = "voc", "grocery", "trashnet"
"""The cards' words, such as "two" and "empty", mean little on their own."""
ABSENT = [
    *("a giraffe", "a penguin", "a volcano", "a submarine", "a violin", "an octopus", "a zebra"),
    *("an astronaut", "a windmill", "a kangaroo", "a chess board", "a hot air balloon", "an igloo"),
    *("a waterfall", "an x-ray", "a microscope", "a jellyfish", "a snowman", "a dinosaur", "sushi"),
]
NONSENSE = [
    *("asdf qwer", "blorf", "qqq", "lorem ipsum", "hjkl", "wibble wobble", "zxcvbnm", "flurbnax"),
    *("12345", "glorp snarf"),
]

# Sample photographs of scikit-image and scikit-learn, with model-written captions.
CAPTIONS = {
    "skimage/data/astronaut.png": "an astronaut",
    "skimage/data/brick.png": "a brick wall",
    "skimage/data/camera.png": "a man with a camera",
    "skimage/data/chelsea.png": "a cat",
    "skimage/data/clock_motion.png": "a clock",
    "skimage/data/coffee.png": "a cup of coffee",
    "skimage/data/coins.png": "coins",
    "skimage/data/grass.png": "grass",
    "skimage/data/gravel.png": "gravel",
    "skimage/data/horse.png": "a horse",
    "skimage/data/hubble_deep_field.jpg": "galaxies",
    "skimage/data/moon.png": "the moon",
    "skimage/data/motorcycle_left.png": "a motorcycle",
    "skimage/data/page.png": "a page of text",
    "skimage/data/retina.jpg": "a retina",
    "skimage/data/rocket.jpg": "a rocket",
    "sklearn/datasets/images/china.jpg": "a pagoda",
    "sklearn/datasets/images/flower.jpg": "a flower",
}


def sample_photographs() -> dict[Path, str]:
    def locate(package: str, _: str, path: str) -> Path:
        return Path(str(resources.files(package) / path)).resolve()

    return {locate(*name.partition("/")): caption for name, caption in CAPTIONS.items()}


def report(context: Context, sets: dict[str, tuple[Split, Features]]) -> None:
    scores, truth = [], []
    for name, (split, features) in sets.items():
        directions = context.text_directions(list(split.truth))
        wanted = np.column_stack(list(split.truth.values()))
        known = ~np.isnan(wanted)
        if name in _FITTED_ON:
            scores.append(text_scores(features, directions)[known])
            truth.append(wanted[known])
        passes = free_text_log_odds(features, directions) > 0
        f1 = np.mean(
            [f1_score(w[k], p[k]) for w, p, k in zip(wanted.T, passes.T, known.T, strict=True)]
        )
        absent, nonsense = (
            1000 * np.mean(free_text_log_odds(features, context.text_directions(texts)) > 0)
            for texts in (ABSENT, NONSENSE)
        )
        print(f"  {name:10} F1 {f1:.2f}; of 1,000: absent {absent:.1f}, nonsense {nonsense:.1f}")
    line = LogisticRegression(C=1e9).fit(np.concatenate(scores)[:, None], np.concatenate(truth))
    print(f"  In use: {curve_for(features)}")
    print(f"  Fitted: slope {line.coef_[0, 0]:.1f}, bias {line.intercept_[0]:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--backbone")
    parser.add_argument("--keep", type=Path, help="a folder for the embeddings")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth image")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        context = Context(Store(options.keep or Path(scratch)), options.backbone, None, silent)
        splits = {name: Split.read(options.data / name / "train.csv") for name in SETS}
        splits = {n: s.take(np.arange(0, len(s.paths), options.every)) for n, s in splits.items()}
        rows = {name: rows_of(context, split.paths.tolist()) for name, split in splits.items()}
        stored = context.store.read(lambda now: now.images.common_layers())
        for layers in filter(set(stored).issuperset, ([FINAL, REGIONS], [FINAL])):
            print(" and ".join(layers))
            read = context.store.read(
                lambda now, layers=layers: {n: now.images.features(rows[n], layers) for n in SETS}
            )
            report(context, {name: (splits[name], read[name]) for name in SETS})


if __name__ == "__main__":
    main()
