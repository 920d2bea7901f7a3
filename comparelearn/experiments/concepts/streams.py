"""The report's sections on learning in sequence."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from comparelearn.arrays import Floats
from comparelearn.experiments import plots
from comparelearn.experiments.base import Run
from comparelearn.experiments.concepts.sections import COSTS, by_method, table
from comparelearn.experiments.report import Plot, Section


def sections(runs: Sequence[Run]) -> list[Section]:
    found = []
    if streams := [run for run in runs if "accuracy_matrix" in run]:
        found.append(_forgetting(streams))
    if routed := [run for run in runs if "skill_allocation" in run]:
        *others, last = (_allocation(name, group[0]) for name, group in by_method(routed).items())
        text = "Each word's weights over the skills, scaled so that the largest is darkest."
        found.append(Section("Skill allocation", text, [last], others))
    return found


def _forgetting(runs: Sequence[Run]) -> Section:
    costs = table(
        "Forgetting, transfer and cost",
        runs,
        {
            "forgetting": lambda run: run["forgetting"],
            "value forgetting": lambda run: run["value_forgetting"],
            "backward transfer": lambda run: run["backward_transfer"],
            "forward transfer": lambda run: run["forward_transfer"],
            **COSTS,
            "seconds": lambda run: round(run["seconds"]),
        },
    )
    text = (
        f"Accuracy is each lesson's balanced accuracy on "
        f"{next(iter(runs[0]['splits']))}; 0.5 is chance. Each seed has another order of lessons. "
        "Value accuracy is the share of a word's images in which it beats the other values of its "
        "attribute that are taught so far. Forgetting and value forgetting are the falls from the "
        "best of each to the last."
    )
    methods = by_method(runs)
    return Section(
        "Learning in sequence", text, [costs, _so_far(methods), _bars(methods), _matrices(methods)]
    )


def _so_far(methods: dict[str, list[Run]]) -> Plot:
    def curve(run: Run) -> list[float]:
        return [np.mean(row[: done + 1]) for done, row in enumerate(run["accuracy_matrix"])]

    def value_curve(run: Run) -> Floats:
        return _mean_of_known([*run["value_accuracy"].values()])

    figure, (left, right) = plots.panels(2, width=5)
    lines = {name: np.mean([*map(curve, group)], axis=0) for name, group in methods.items()}
    plots.curves(left, lines, ("lessons taught", "accuracy"), "Yes or no")
    left.set_ylim(0.45, 1.01)
    lines = {name: _mean_of_known([*map(value_curve, group)]) for name, group in methods.items()}
    plots.curves(right, lines, ("lessons taught", "value accuracy"), "Telling values apart")
    plots.add_legend(figure)
    return Plot.of("Accuracy on the lessons so far", figure)


def _mean_of_known(rows: ArrayLike) -> Floats:
    """Each column's mean without its None and NaN, or NaN if it has nothing else."""
    return np.asarray(np.ma.masked_invalid(np.array(rows, float)).mean(axis=0).filled(np.nan))


def _bars(methods: dict[str, list[Run]]) -> Plot:
    measures = ("forgetting", "value_forgetting", "forward_transfer", "seconds")
    figure, panels = plots.panels(len(measures), width=2.7, height=0.8 + 0.22 * len(methods))
    for axes, measure in zip(panels, measures, strict=True):
        means = [_mean_of_known([[run[measure]] for run in group])[0] for group in methods.values()]
        axes.barh([*map(plots.literal, methods)], means)
        axes.invert_yaxis()
        axes.set_title(measure.replace("_", " "), fontsize=10)
        axes.tick_params(labelleft=axes is panels[0], labelsize=8)
    return Plot.of("Forgetting, transfer and time", figure)


def _matrices(methods: dict[str, list[Run]]) -> Plot:
    matrices = {name: run["accuracy_matrix"] for name, (run, *_) in methods.items()}
    figure = plots.accuracy_matrices(matrices, "lesson", lowest=0.5)
    return Plot.of("Accuracy matrices of the first seed", figure)


def _allocation(name: str, run: Run) -> Plot:
    words, weights = list(run["skill_allocation"]), np.array([*run["skill_allocation"].values()])
    figure, panels = plots.panels(weights.shape[1], width=5, height=1 + 0.14 * min(40, len(words)))
    for layer, axes in enumerate(panels):
        scaled = weights[:, layer] / weights[:, layer].max()
        skills = [str(number) for number in range(1, weights.shape[2] + 1)]
        plots.heat_map(axes, scaled, words, skills, f"layer {layer + 1}")
    return Plot.of(name, figure)
