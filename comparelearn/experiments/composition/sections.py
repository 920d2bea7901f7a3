"""The report of the composition experiment."""

from collections.abc import Sequence
from typing import Any

from comparelearn.arrays import Bools, Ints
from comparelearn.experiments.datasets import Dataset
from comparelearn.experiments.report import Figure, Gallery, Picture, Section, Table

_ABOUT = {
    "editing": (
        "Editing an image",
        "An image, minus one word, plus another. Figures are how often the nearest other test "
        "image has the new word and all the other words unchanged. one-attribute is the "
        "orthogonal latent, taught only the attribute that it edits.",
    ),
    "generating": (
        "Generating a pair of words",
        "Real images are ranked by their nearness to two words put together: pairs that no "
        "training image shows, if there are any. first is how often the top image is right.",
    ),
}


def sections(results: Sequence[dict[str, Any]], data: Dataset) -> list[Section]:
    by_method: dict[str, list[dict[str, Any]]] = {}
    for result in results:
        by_method.setdefault(result["run"]["method"], []).append(result)
    found = []
    for task, (title, text) in _ABOUT.items():
        tables = [_table(task, split, by_method) for split in data.tests]
        pictures = _edits if task == "editing" else _pairs
        first, *others = (pictures(name, group[0], data) for name, group in by_method.items())
        found.append(Section(title, text, [*tables, *first], [g for each in others for g in each]))
    return found


def _table(task: str, split: str, by_method: dict[str, list[dict[str, Any]]]) -> Table:
    measured = {m: [each["run"]["splits"][split][task] for each in g] for m, g in by_method.items()}
    names = [
        name for name, value in next(iter(measured.values()))[0].items() if isinstance(value, float)
    ]
    rows: list[list[str | Figure | None]] = [
        [method, *(Figure.of([seed[name] for seed in seeds]) for name in names)]
        for method, seeds in measured.items()
    ]
    return Table(f"{task.capitalize()} on {split}", ["method", *names], rows)


def _ranked(paths: list[str], rows: Ints, verdicts: Bools) -> list[Picture]:
    return [
        Picture.of(paths[row], f"rank {rank}", bool(verdict))
        for rank, (row, verdict) in enumerate(zip(rows, verdicts, strict=True), 1)
    ]


def _edits(method: str, result: dict[str, Any], data: Dataset) -> list[Gallery]:
    name, split = next(iter(data.tests.items()))
    words = split.examples.labels.vocabulary.concepts
    return [
        Gallery(
            f"{method}: minus {words[old]}, plus {words[new]}",
            [Picture.of(split.paths[source], "the source"), *_ranked(split.paths, top, verdicts)],
        )
        for source, old, new, top, verdicts in result["hits"][name]["edits"]
    ]


def _pairs(method: str, result: dict[str, Any], data: Dataset) -> list[Gallery]:
    name, split = next(iter(data.tests.items()))
    words, paths = split.examples.labels.vocabulary.concepts, split.paths + data.train.paths
    return [
        Gallery(f"{method}: {words[first]} {words[second]}", _ranked(paths, top, verdicts))
        for (first, second), top, verdicts in result["hits"][name]["pairs"]
    ]
