"""Fit the curve that turns a phrase's cosine into a probability (comparelearn/logic/phrases.py).

    python -m benchmarks.free_text DATA [--backbone NAME]

DATA is as for benchmarks.set_cards. Only its training cards are used.
"""

import argparse
import tempfile
from importlib import resources
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.set_cards import save_digits
from comparelearn import Workspace, backbones
from comparelearn.arrays import unit_rows
from comparelearn.logic.prompts import phrase_prompt
from comparelearn.tables.read import read_table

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
_OF_EACH_KIND = 20


def sample_photographs() -> dict[Path, str]:
    def locate(package: str, _: str, path: str) -> Path:
        return Path(str(resources.files(package) / path)).resolve()

    return {locate(*name.partition("/")): caption for name, caption in CAPTIONS.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--backbone", default=backbones.DEFAULT_BACKBONE)
    arguments = parser.parse_args()
    data = arguments.data
    cards = read_table(data / "set_cards/train.csv").paths
    with tempfile.TemporaryDirectory() as scratch:
        digits = save_digits(data, Path(scratch).resolve() / "digits", _OF_EACH_KIND)
        captions = sample_photographs() | dict.fromkeys(digits.iterdir(), "a handwritten digit")
        for path in np.random.default_rng(0).choice(cards, _OF_EACH_KIND, replace=False):
            captions[Path(path)] = "a playing card"
        workspace = Workspace(Path(scratch, "workspace"), backbone=arguments.backbone)
        workspace.index(captions)
        workspace.export(Path(scratch, "index.npz"))
        with np.load(Path(scratch, "index.npz")) as file:
            own = np.array([captions[Path(path)] for path in file["paths"]])
            images = unit_rows(file["embeddings"])
    phrases = np.unique(own)
    backbone = backbones.load_text_encoder(arguments.backbone)
    cosines = images @ unit_rows(backbone.encode_texts([*map(phrase_prompt, phrases)])).T
    matches = own[:, None] == phrases
    curve = LogisticRegression(C=1e9, class_weight="balanced", tol=1e-8)
    curve.fit(cosines.reshape(-1, 1), matches.ravel())
    slope, midpoint = curve.coef_[0, 0], -curve.intercept_[0] / curve.coef_[0, 0]
    print(f"{matches.size} pairs: midpoint {midpoint:.3f}, slope {slope:.0f}")
    print(f"With the curve in use, {backbone.phrase_curve}:")
    for name, pairs in (("matching", matches), ("other", ~matches)):
        print(
            f"  {np.mean(cosines[pairs] > backbone.phrase_curve.midpoint):.1%} of {name} pairs pass"
        )


if __name__ == "__main__":
    main()
