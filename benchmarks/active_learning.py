"""How good a concept is after some marks in the browser app, against marking random images.

    python -m benchmarks.active_learning DATA --out DIR

DATA holds voc/ and set_cards/. Their training images are indexed, and a simulated user marks the
app's suggestions without error. The figures are measured on the test images, which are never
marked. DIR gets the embeddings, the curves and their plot.
"""

import argparse
import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, f1_score

from benchmarks.labelled import Split
from benchmarks.options import data_parser
from comparelearn import Workspace
from comparelearn.experiments.plots import panels
from comparelearn.store import Snapshot, Store

ROUND = 8
MARKS = (8, 16, 24, 30)
"""The ends of the app's rounds. The user stops within the fourth."""
ARMS = {"suggested": "The app's choice", "random": "Random choice"}
CONCEPTS = 20
NO_NAME = "wanted"


@dataclass(frozen=True)
class Goal:
    """What one user teaches: the images that show all these words."""

    words: tuple[str, ...]
    is_named: bool
    """Whether they type the word. Otherwise they start from one image, under a name that says
    nothing."""

    @property
    def name(self) -> str:
        return " ".join(self.words) if self.is_named else NO_NAME

    def truth(self, split: Split) -> np.ndarray:
        return np.asarray(np.prod([split.truth[word] for word in self.words], axis=0))


def rare_conjunctions(pool: Split, held_out: Split, seed: int) -> list[Goal]:
    """Those that at most a tenth of the images show, yet that can be measured, shuffled."""
    every = (Goal(words, False) for n in (2, 3) for words in itertools.combinations(pool.truth, n))
    rare = [
        each
        for each in every
        if 0 < each.truth(pool).mean() <= 0.1 and each.truth(held_out).sum() >= 10
    ]
    return [rare[n] for n in np.random.default_rng(seed).permutation(len(rare))]


class Simulation:
    def __init__(self, source: Path, folder: Path, options: argparse.Namespace) -> None:
        """With `--validation`, half of the training rows stand in for the test rows."""
        self.pool, self.held_out = (Split.read(source / f"{n}.csv") for n in ("train", "test"))
        self._workspace = Workspace(folder, backbone=options.backbone)
        self._forget()
        every = [*self.pool.paths.tolist(), *self.held_out.paths.tolist()]
        if options.validation:
            aside = np.random.default_rng(0).random(len(self.pool.paths)) < 0.5
            self.pool, self.held_out = self.pool.take(~aside), self.pool.take(aside)
        # A dropped image keeps its embedding, and gets each new concept's probability.
        self._workspace.index(every)
        listed = Store(folder).read(lambda now: now.images.listings_at(every))
        self._held = np.array([listed[path].row for path in self.held_out.paths])
        self._workspace.drop(sorted(set(every).difference(self.pool.paths)))

    def curve(self, goal: Goal, arm: str, seed: int) -> list[tuple[float, float]]:
        """Average precision, and F1 at the probability 0.5, after each of MARKS."""
        truth = dict(zip(self.pool.paths.tolist(), goal.truth(self.pool), strict=True))
        unsure = [path for path, shows in truth.items() if np.isnan(shows)]
        shuffled = np.random.default_rng(seed).permutation(sorted(truth.keys() - unsure)).tolist()
        marked = [] if goal.is_named else [next(path for path in shuffled if truth[path])]
        for path in marked:
            self._workspace.queue_mark(goal.name, path, True)
        curve = []
        for total in MARKS:
            self._workspace.fit_marks()
            if arm == "random":
                offered = [path for path in shuffled if path not in marked]
            else:
                suggested = self._workspace.suggest(goal.name, skip=unsure, count=ROUND)
                offered = [str(each.path) for each in suggested]
            for path in offered[: total - len(marked)]:
                self._workspace.queue_mark(goal.name, path, bool(truth[path]))
                marked.append(path)
            self._workspace.fit_marks()
            curve.append(self._measure(goal))
        self._forget(goal.name)
        return curve

    def _measure(self, goal: Goal) -> tuple[float, float]:
        """Without a like there is no concept, which counts as 0."""
        if not self._workspace.concepts():
            return 0.0, 0.0
        known = ~np.isnan(wanted := goal.truth(self.held_out))
        chances = Store(self._workspace.folder).read(lambda now: _chances(now, self._held[known]))
        precision = average_precision_score(wanted[known], chances)
        return float(precision), float(f1_score(wanted[known], chances >= 0.5))

    def _forget(self, name: str = NO_NAME) -> None:
        for concept in self._workspace.concepts():
            self._workspace.forget(concept.name)
        if waiting := self._workspace.marks(name).unlikes:
            self._workspace.mark(name, clear=waiting)


def _chances(snapshot: Snapshot, rows: np.ndarray) -> np.ndarray:
    """The stored probabilities of the workspace's one concept."""
    (attribute,) = snapshot.concepts.attributes().values()
    return attribute.scores.read(rows)[:, 0]


def settings(options: argparse.Namespace) -> Iterator[tuple[str, Simulation, list[Goal]]]:
    data, out = options.data, options.out
    voc = Simulation(data / "voc", out / "voc", options)
    yield "VOC, from the name", voc, [Goal((word,), True) for word in voc.pool.truth]
    yield "VOC, from one image", voc, [Goal((word,), False) for word in voc.pool.truth]
    cards = Simulation(data / "set_cards", out / "set_cards", options)
    rare = rare_conjunctions(cards.pool, cards.held_out, int(options.validation))
    yield "SET cards, from one image", cards, rare


def plot(results: dict[str, dict[str, np.ndarray]], target: Path) -> None:
    """Each arm's curves are (concepts, marks, 2)."""
    figure, all_axes = panels(len(results), width=3.3, height=3.0)
    for axes, (name, curves) in zip(all_axes, results.items(), strict=True):
        for arm, each in curves.items():
            axes.plot(MARKS, each[..., 1].mean(axis=0), "o-", label=ARMS[arm])
            axes.fill_between(MARKS, *np.quantile(each[..., 1], [0.25, 0.75], axis=0), alpha=0.2)
        axes.set(title=name, xlabel="Marks", xticks=MARKS, ylim=(0, 1.02))
    all_axes[0].set_ylabel("F1 at 0.5, held out")
    all_axes[0].legend(loc="lower right")
    figure.savefig(target, dpi=100)


def main() -> None:
    parser = data_parser(__doc__, validation=True)
    parser.add_argument("--out", type=Path, required=True, help="a rerun goes on from its curves")
    parser.add_argument("--concepts", type=int, default=CONCEPTS, help="the most in each setting")
    options = parser.parse_args()
    saved = options.out / ("validation.json" if options.validation else "curves.json")
    curves = json.loads(saved.read_text()) if saved.exists() else {}
    results: dict[str, dict[str, np.ndarray]] = {}
    for name, simulation, goals in settings(options):
        if not (goals := goals[: options.concepts]):
            continue
        results[name] = {}
        for arm in ARMS:
            runs = [f"{name}, {arm}: {' '.join(goal.words)}" for goal in goals]
            for seed, (run, goal) in enumerate(zip(runs, goals, strict=True)):
                if run not in curves:
                    curves[run] = simulation.curve(goal, arm, seed)
                    saved.write_text(json.dumps(curves))
            results[name][arm] = np.array([curves[run] for run in runs])
            precisions, f1s = results[name][arm].mean(axis=0).round(3).T
            print(f"{name}, {arm}: after {MARKS} marks, mAP {precisions}, F1 {f1s}", flush=True)
    plot(results, options.out / "marks.png")


if __name__ == "__main__":
    main()
