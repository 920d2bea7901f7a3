"""A labelled data set whose test images are indexed, to be taught and asked through `Workspace`."""

import csv
import itertools
import shutil
import tempfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, f1_score

from comparelearn import Workspace

_LEAST_TOGETHER = 13


@dataclass(frozen=True)
class Split:
    paths: np.ndarray
    truth: dict[str, np.ndarray]
    """Word -> 1, 0, or NaN where it is unknown. A column has yes and no, or several words."""

    @classmethod
    def read(cls, table: Path) -> "Split":
        with table.open(newline="") as file:
            (_, *names), *rows = csv.reader(file)
        files, *columns = np.array(rows).T
        truth = {}
        for name, cells in zip(names, columns, strict=True):
            words = sorted(set(cells.tolist()) - {""})
            for word, cell in ({name: "yes"} if "yes" in words else {w: w for w in words}).items():
                truth[word] = np.where(cells == "", np.nan, cells == cell)
        return cls(np.array([str(table.parent.resolve() / file) for file in files]), truth)

    def take(self, rows: np.ndarray) -> "Split":
        return Split(self.paths[rows], {word: each[rows] for word, each in self.truth.items()})

    def draw(self, word: str, likes: int, unlikes: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows of examples. With the same seed, a larger draw contains a smaller one."""
        rng = np.random.default_rng([seed, zlib.crc32(word.encode())])
        yes, no = (rng.permutation(np.flatnonzero(self.truth[word] == side)) for side in (1, 0))
        return yes[:likes], no[:unlikes]

    def pairs(self) -> list[tuple[str, str]]:
        """The pairs of words that enough images show together."""
        return [
            (first, second)
            for first, second in itertools.combinations(self.truth, 2)
            if np.nansum(self.truth[first] * self.truth[second]) >= _LEAST_TOGETHER
        ]


Answer = Callable[[str, str, str], tuple[np.ndarray, np.ndarray]]
"""(word, "and" or "and not" or "", second word) -> each test image's score, and if it passes."""


class Labelled:
    """Keeps the embeddings in `folder`, for the next run too. Each measurement works on a copy.

    With `validation`, half of the training rows stand in for the test rows.
    """

    def __init__(
        self,
        source: Path,
        folder: Path,
        backbone: str | None = None,
        validation: bool = False,
        precision: str | None = None,
    ) -> None:
        self.train, self.test = Split.read(source / "train.csv"), Split.read(source / "test.csv")
        if validation:
            held_out = np.random.default_rng(0).random(len(self.train.paths)) < 0.5
            self.train, self.test = self.train.take(~held_out), self.train.take(held_out)
        self._copies = tempfile.TemporaryDirectory()
        self._base = Workspace(folder / "base", backbone=backbone, precision=precision)
        # A dropped image keeps its embedding, so teaching needs no backbone for it.
        self._base.index(self.train.paths.tolist(), self.test.paths.tolist())
        self._base.drop(self.train.paths.tolist())

    def workspace(self) -> Workspace:
        copy = tempfile.mkdtemp(dir=self._copies.name)
        return Workspace(shutil.copytree(self._base.folder, copy, dirs_exist_ok=True))

    def taught(self, likes: int, unlikes: int, seed: int, names: dict[str, str]) -> Workspace:
        """A workspace that knows each word, under its name, from one draw of examples."""
        workspace = self.workspace()
        for word, name in names.items():
            rows = self.train.draw(word, likes, unlikes, seed)
            yes, no = (self.train.paths[side].tolist() for side in rows)
            workspace.teach(name, like=yes, unlike=no)
        return workspace

    def searching(self, workspace: Workspace, names: dict[str, str]) -> Answer:
        def answer(word: str, operator: str, other: str) -> tuple[np.ndarray, np.ndarray]:
            query = f'"{names[word]}"' + (f' {operator} "{names[other]}"' if operator else "")
            hits = workspace.search(query, top=0, threshold=0)
            found = {str(hit.path): (-rank, hit.probability) for rank, hit in enumerate(hits)}
            scores, chances = np.array([found[path] for path in self.test.paths]).T
            return scores, chances >= 0.5

        return answer

    def measure(self, answer: Answer, with_pairs: bool = False) -> dict[str, float]:
        """mAP, F1 and the worst recall over the words. AND NOT takes each pair both ways round."""
        truth, rows = self.test.truth, []
        for word, wanted in truth.items():
            known = ~np.isnan(wanted)
            scores, passes = (each[known] for each in answer(word, "", ""))
            found = average_precision_score(wanted[known], scores), f1_score(wanted[known], passes)
            rows.append([*found, passes[wanted[known] == 1].mean()])
        precisions, f1s, recalls = np.array(rows).T
        figures = {"mAP": precisions.mean(), "F1": f1s.mean(), "worst recall": recalls.min()}
        if with_pairs:
            pairs = self.test.pairs()
            figures["AND NOT"] = np.mean(
                [
                    _precision(answer(a, "and not", b)[0], truth[a] * (1 - truth[b]))
                    for a, b in [*pairs, *map(reversed, pairs)]
                ]
            )
            figures["AND"] = np.mean(
                [_precision(answer(a, "and", b)[0], truth[a] * truth[b]) for a, b in pairs]
            )
        return {name: float(value) for name, value in figures.items()}


def mean_figures(results: list[dict[str, float]]) -> dict[str, float]:
    return {key: float(np.mean([result[key] for result in results])) for key in results[0]}


def report(label: str, figures: dict[str, float]) -> None:
    print(f"{label:44}", *(f"{name} {value:.3f} " for name, value in figures.items()), flush=True)


def _precision(scores: np.ndarray, wanted: np.ndarray) -> float:
    known = ~np.isnan(wanted)
    return average_precision_score(wanted[known], scores[known])
