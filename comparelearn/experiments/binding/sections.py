"""The report of the binding experiment."""

import random
from collections.abc import Sequence
from fractions import Fraction

from PIL import ImageDraw

from comparelearn import Workspace
from comparelearn.engine.results.searching import Hit
from comparelearn.experiments.base import Run
from comparelearn.experiments.binding.scenes import Scenes
from comparelearn.experiments.report import Figure, Gallery, Picture, Section, Table
from comparelearn.inputs.images.decode import decode

_COLUMNS = {
    "map": "red cube",
    "among_both_words": "among scenes with both words",
    "and_not": "red cube and not blue sphere",
}
_ABOUT = (
    "Mean average precision over the pairs of a colour and a shape. sentence is CLIP's cosine with "
    "the query as a sentence, and free-text is the untaught phrase. whole-image is 'red and cube', "
    "anywhere is 'something(red) and something(cube)', and one-region is 'red cube'."
)
_QUERIES, _HITS = 4, 6


def shape_name(size: tuple[int, int]) -> str:
    """A picture's proportions, as in 16:9."""
    ratio = Fraction(*size).limit_denominator(16)
    return f"{ratio.numerator}:{ratio.denominator}"


def sections(runs: Sequence[Run], shown: Sequence[Gallery]) -> list[Section]:
    by_method: dict[str, list[Run]] = {}
    for run in runs:
        by_method.setdefault(run["method"], []).append(run["splits"]["scenes"])
    shapes = sorted({shape for run in runs for shape in run["splits"]["scenes"]["by_picture"]})
    overall = Table(
        "mAP by kind of query",
        ["method", *_COLUMNS.values()],
        [
            [method, *(Figure.of([seed[key] for seed in seeds]) for key in _COLUMNS)]
            for method, seeds in by_method.items()
        ],
    )
    by_shape = Table(
        "mAP of a colour and a shape, among the pictures of one proportion",
        ["method", *shapes],
        [
            [method, *(Figure.of([seed["by_picture"].get(s) for seed in seeds]) for s in shapes)]
            for method, seeds in by_method.items()
        ],
    )
    return [
        Section("Accuracy", _ABOUT, [overall, by_shape]),
        Section("The first hits", "With the box that each hit gives.", shown),
    ]


def galleries(workspace: Workspace, scenes: Scenes) -> list[Gallery]:
    pairs, found = scenes.pairs(), []
    for pair in random.Random(0).sample(pairs, min(_QUERIES, len(pairs))):
        truth = dict(zip(scenes.paths, scenes.show(*pair).tolist(), strict=True))
        hits = workspace.search(" ".join(pair), top=_HITS, threshold=0)
        found.append(Gallery(" ".join(pair), [_boxed(hit, truth[hit.path]) for hit in hits]))
    return found


def _boxed(hit: Hit, is_right: bool) -> Picture:
    picture = decode(hit.path)
    if hit.box:
        corners = [share * side for share, side in zip(hit.box, picture.size * 2, strict=True)]
        ImageDraw.Draw(picture).rectangle(corners, outline="gold", width=max(picture.size) // 64)
    return Picture.of(picture, f"{hit.probability:.2f}", is_right)
