"""How many marks the browser app needs for a rare concept, against marking random images.

    python -m benchmarks.active_learning DATA SOLA --out DIR

DATA holds set_cards/, and SOLA is the folder that `comparelearn sola` rendered. A simulated user
starts from one image of the concept and marks the suggestions, as the app does. Average
precision is measured on images that are never marked. DIR gets the curves and their plot.
"""

import argparse
import itertools
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from comparelearn import Workspace, metrics
from comparelearn.arrays import Bools, Floats, Ints
from comparelearn.context import Context
from comparelearn.experiments.plots import panels
from comparelearn.index.embed_files import rows_of
from comparelearn.logic import Concept
from comparelearn.progress import silent
from comparelearn.store import Store
from comparelearn.tables.read import read_table
from comparelearn.tables.table import Table
from comparelearn.teach.suggestions import uncertain_rows

TARGET = 0.9
COMMONEST = 0.1
WANTED = Concept("wanted", "wanted")
# The app's rounds, and then larger ones, which save time and can only count against its choice.
ROUNDS = [8] * 6 + [16] * 3 + [32] * 3 + [64] * 2 + [128]
MARKS = np.cumsum([1, *ROUNDS])
ARMS = {"suggested": "The app's choice", "random": "Random choice"}


@dataclass(frozen=True)
class Part:
    """Labelled images."""

    paths: list[str]
    columns: dict[str, np.ndarray]

    @classmethod
    def of(cls, table: Table, rows: Ints | Bools | slice = slice(None)) -> "Part":
        columns = {name: np.array(words)[rows] for name, words in table.columns.items()}
        return cls(np.array(table.paths)[rows].tolist(), columns)

    def shows(self, words: dict[str, str]) -> Bools:
        return np.all([self.columns[name] == word for name, word in words.items()], axis=0)


def set_cards(data: Path, tuning: bool) -> tuple[Part, Part]:
    """-> the images that may be marked, and those held out."""
    train = read_table(data / "set_cards/train.csv")
    if not tuning:
        return Part.of(train), Part.of(read_table(data / "set_cards/test.csv"))
    hours = np.array([Path(path).name[:13] for path in train.paths])
    held_out = np.isin(hours, np.unique(hours)[::3])
    return Part.of(train, ~held_out), Part.of(train, held_out)


def renders(folder: Path, tuning: bool) -> tuple[Part, Part]:
    """The novel split lacks most concepts, so a fifth of the standard scenes is held out."""
    table = read_table(folder)
    standard = np.union1d(table.splits["train"], table.splits["novel"])
    test, validation, *rest = np.array_split(np.random.default_rng(0).permutation(standard), 5)
    if tuning:
        return Part.of(table, np.concatenate(rest)), Part.of(table, validation)
    return Part.of(table, np.concatenate([validation, *rest])), Part.of(table, test)


def rare_concepts(pool: Part, held_out: Part, count: int, seed: int) -> list[dict[str, str]]:
    """A random few of all the words and conjunctions that are rare, yet can be measured."""
    choices = [[None, *np.unique(words).tolist()] for words in pool.columns.values()]
    every = (
        {name: word for name, word in zip(pool.columns, words, strict=True) if word}
        for words in itertools.product(*choices)
    )
    rare = [
        words
        for words in every
        if words and pool.shows(words).mean() <= COMMONEST and held_out.shows(words).sum() >= 10
    ]
    return [rare[n] for n in np.random.default_rng(seed).permutation(len(rare))[:count]]


class Simulation:
    def __init__(self, workspace: Workspace, pool: Part, held_out: Part) -> None:
        self._workspace, self._pool, self._held_out = workspace, pool, held_out
        self._context = Context(Store(workspace.folder), None, None, silent)
        workspace.index(pool.paths)
        self._rows, self._held_rows = (rows_of(self._context, p.paths) for p in (pool, held_out))
        listed = self._context.store.read(lambda now: [each.path for each in now.images.listings()])
        if others := set(listed).difference(pool.paths):
            workspace.drop(sorted(others))

    def curve(self, words: dict[str, str], arm: str, seed: int) -> list[tuple[float, float]]:
        """Average precision, and F1 at the probability 0.5, after each of MARKS."""
        if self._workspace.concepts():
            self._workspace.forget(WANTED.word)
        store, rng = self._context.store, np.random.default_rng(seed)
        truth = dict(zip(self._rows.tolist(), self._pool.shows(words).tolist(), strict=True))
        rows = np.array([rng.choice(self._rows[self._pool.shows(words)])])
        shuffled = iter(rng.permutation(np.setdiff1d(self._rows, rows)))
        curve = []
        for count in [0, *ROUNDS]:
            if count and arm == "random":
                rows = np.fromiter(shuffled, int, count)
            elif count:
                rows = store.read(lambda now, count=count: uncertain_rows(now, WANTED, count))
            ids = store.read(
                lambda now, rows=rows: {r: now.images.digest_of(r).hex() for r in rows.tolist()}
            )
            likes, unlikes = ([ids[r] for r in ids if truth[r] is holds] for holds in (True, False))
            self._workspace.mark(WANTED.word, like=likes, unlike=unlikes)
            curve.append(self._measure(self._held_out.shows(words)))
        return curve

    def _measure(self, relevant: Bools) -> tuple[float, float]:
        yes, no = self._context.store.read(
            lambda now: now.concepts.attributes()[WANTED.attribute].scores.read(self._held_rows)
        ).T.astype(float)
        found = yes >= 0.5
        f1 = 2 * (found & relevant).sum() / (found.sum() + relevant.sum())
        return metrics.average_precision(np.log(yes) - np.log(no), relevant), float(f1)


def marks_needed(precisions: Floats) -> float:
    """Where the curve first reaches the target, between two rounds. Infinite if it never does."""
    if not (reached := np.flatnonzero(precisions >= TARGET)).size:
        return np.inf
    around = slice(max(0, reached[0] - 1), reached[0] + 1)
    return float(np.interp(TARGET, precisions[around], MARKS[around]))


def summarise(curves: dict[str, Floats]) -> dict[str, object]:
    """Each arm's curves are (concepts, marks, 2)."""
    needed = {arm: np.array([*map(marks_needed, each[..., 0])]) for arm, each in curves.items()}
    # What random choice would need beyond the last round is unknown, so it gets the benefit.
    ratios = needed["suggested"] / np.minimum(needed["random"], MARKS[-1])
    return {
        "median_marks": {arm: float(np.median(each)) for arm, each in needed.items()},
        "median_ratio": float(np.median(ratios)),
        "never_reached": {arm: int(np.isinf(each).sum()) for arm, each in needed.items()},
        "median_ap_and_f1": {
            arm: {int(MARKS[n]): np.median(each[:, n], axis=0).round(2).tolist() for n in (2, 4, 7)}
            for arm, each in curves.items()
        },
    }


def plot(results: dict[str, dict[str, Floats]], target: Path) -> None:
    figure, all_axes = panels(len(results), height=3.2)
    for axes, (name, curves) in zip(all_axes, results.items(), strict=True):
        for arm, each in curves.items():
            low, median, high = np.quantile(each[..., 0], [0.25, 0.5, 0.75], axis=0)
            axes.plot(MARKS, median, label=ARMS[arm])
            axes.fill_between(MARKS, low, high, alpha=0.2)
        axes.axhline(TARGET, color="grey", linestyle=":")
        axes.set(title=name, xscale="log", xlabel="Marks", ylim=(0, 1.02))
        axes.set_xticks(ticks := [1, 3, 10, 30, 100, 300], map(str, ticks))
    all_axes[0].set_ylabel("Average precision, held out")
    all_axes[0].legend(loc="lower right")
    figure.savefig(target, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sola", type=Path)
    parser.add_argument(
        "--out", type=Path, required=True, help="a rerun goes on from what it holds"
    )
    parser.add_argument("--concepts", type=int, default=20, help="of each set")
    parser.add_argument("--tuning", action="store_true", help="hold out validation images")
    options = parser.parse_args()
    sets = {
        "SET cards": set_cards(options.data, options.tuning),
        "SOLA-style renders": renders(options.sola, options.tuning),
    }
    workspace, results = Workspace(options.out / "workspace"), {}
    saved = options.out / ("tuning.json" if options.tuning else "curves.json")
    curves = json.loads(saved.read_text()) if saved.exists() else {}
    for name, (pool, held_out) in sets.items():
        simulation = Simulation(workspace, pool, held_out)
        concepts = rare_concepts(pool, held_out, options.concepts, int(options.tuning))
        runs = {arm: [f"{name}, {arm}: {' '.join(c.values())}" for c in concepts] for arm in ARMS}
        for arm, (seed, words) in itertools.product(ARMS, enumerate(concepts)):
            if runs[arm][seed] not in curves:
                curves[runs[arm][seed]] = simulation.curve(words, arm, seed)
                saved.write_text(json.dumps(curves))
        results[name] = {arm: np.array([curves[run] for run in runs[arm]]) for arm in ARMS}
        print(name, json.dumps(summarise(results[name])), flush=True)
    plot(results, options.out / "marks.png")


if __name__ == "__main__":
    main()
