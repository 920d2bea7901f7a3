"""The report of a class-incremental experiment."""

from collections.abc import Sequence

import numpy as np

from comparelearn.experiments import plots
from comparelearn.experiments.base import Run
from comparelearn.experiments.concepts.sections import COSTS, at, by_method, table
from comparelearn.experiments.report import Plot, Section, Table

_MEASURES = {
    "average incremental accuracy": "average_incremental_accuracy",
    "final accuracy": "final_accuracy",
    "forgetting": "forgetting",
}


def sections(runs: Sequence[Run]) -> list[Section]:
    splits, tasks = list(runs[0]["splits"]), runs[0]["tasks"]
    text = (
        f"Classes in each task: {', '.join(str(len(task)) for task in tasks)}. "
        "After each, a method chooses among all the classes so far, for the test images of those "
        "classes. Average incremental accuracy is the mean of these accuracies, and final accuracy "
        "the last. Figures are the mean ± the standard deviation over seeds. The strategy joint is "
        "a reference that keeps every earlier image, and trains afresh on all of them."
    )
    blocks = [each for split in splits for each in (_table(runs, split), _curves(runs, split))]
    by_task = "Each task's accuracy after each later one, with the first seed."
    return [
        Section("Class-incremental accuracy", text, blocks),
        Section("Accuracy by task", by_task, [_matrices(runs, splits[0])]),
    ]


def _table(runs: Sequence[Run], split: str) -> Table:
    columns = {heading: at("splits", split, key) for heading, key in _MEASURES.items()}
    columns |= COSTS
    columns["seconds"] = lambda run: round(run["seconds"])
    return table(f"Accuracy on {split}", runs, columns)


def _curves(runs: Sequence[Run], split: str) -> Plot:
    figure, (axes,) = plots.panels(1, width=9)
    lines = {
        name: np.array([run["splits"][split]["accuracy"] for run in group], float).mean(axis=0)
        for name, group in by_method(runs).items()
    }
    lines["chance"] = 1 / np.cumsum([*map(len, runs[0]["tasks"])])
    plots.curves(axes, lines, ("tasks taught", "accuracy"), "")
    plots.add_legend(figure)
    return Plot.of(f"Accuracy on the classes so far, on {split}", figure)


def _matrices(runs: Sequence[Run], split: str) -> Plot:
    firsts = {name: run["splits"][split] for name, (run, *_) in by_method(runs).items()}
    matrices = {name: each["accuracy_matrix"] for name, each in firsts.items()}
    figure = plots.accuracy_matrices(matrices, "task", lowest=0)
    return Plot.of(f"Accuracy matrices on {split}", figure)
