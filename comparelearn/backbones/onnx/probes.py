"""Synthetic inputs that calibrate and check an export.

With these, an export holds nothing of the user's images and does not depend on them.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from comparelearn.backbones.preprocess import Preprocess

TEXTS = (
    "a photo of a dog",
    "  Don't SHOUT,\tplease: 3.5kg of snake_case &amp; more!",
    "un café crème, “犬” 🐕",
    "far too long " * 40,
)


def dead_leaves(count: int, preprocess: Preprocess) -> NDArray[np.uint8]:
    """Draw (count, height, width, 3) "dead leaves" pictures: overlapping shapes of all sizes.

    They share many statistics with photographs, and range from nearly blank to cluttered.
    """
    rng, size = np.random.default_rng(0), (preprocess.width, preprocess.height)
    return np.stack([_draw_leaves(rng, size) for _ in range(count)])


def _draw_leaves(rng: np.random.Generator, size: tuple[int, int]) -> NDArray[np.uint8]:
    tint, saturation = rng.uniform(0, 75, 3), rng.uniform(6, 60)

    def colour() -> tuple[int, ...]:
        levels = tint + rng.uniform(0, 180) + rng.normal(0, saturation, 3)
        return tuple(levels.clip(0, 255).astype(int).tolist())

    picture = Image.new("RGB", size, colour())
    pen = ImageDraw.Draw(picture)
    for leaf in range(1, int(2 ** rng.uniform(1, 9)) + 1):
        centre, radii = rng.uniform(0, size), rng.uniform(0.1, 0.5, 2) * size / np.sqrt(leaf)
        shape = (pen.ellipse, pen.rectangle, pen.line)[rng.integers(3)]
        shape([*(centre - radii), *(centre + radii)], fill=colour())
    blurred = np.asarray(picture.filter(ImageFilter.GaussianBlur(rng.uniform(0, 2))))
    grainy = blurred + rng.normal(0, rng.uniform(0, 8), blurred.shape)
    return np.asarray(grainy.clip(0, 255), np.uint8)
