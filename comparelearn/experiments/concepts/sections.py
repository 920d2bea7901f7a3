"""The report's tables and plots of MAR and LPR."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from comparelearn.data.labels import Labels
from comparelearn.experiments import plots
from comparelearn.experiments.base import Run
from comparelearn.experiments.report import Figure, Plot, Section, Table
from comparelearn.logic import Concept
from comparelearn.metrics.evaluation import values_of

_SMALL_K = 10
_TRAINED_ON = {"formulas": "trained on formulas", "both": "trained on words and formulas"}


def by_method(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """Each method's runs, one for each seed, under its name in the report."""
    show_strategy = any(run["strategy"] != "joint" for run in runs)
    grouped: dict[str, list[Run]] = {}
    for run in runs:
        strategy = f", {run['strategy']}" if show_strategy else ""
        notes = [run["variant"], _TRAINED_ON.get(run.get("train_on", "words"), "default")]
        remark = "; ".join(note for note in notes if note != "default")
        name = run["learner"] + strategy + (f" ({remark})" if remark else "")
        grouped.setdefault(name, []).append(run)
    return grouped


def table(caption: str, runs: Sequence[Run], columns: dict[str, Callable[[Run], Any]]) -> Table:
    """A row for each method. A column whose values are whole numbers shows them so."""

    def cell(values: list[Any]) -> Figure | None:
        if all(isinstance(value, int) for value in values):
            return Figure(float(np.mean(values)), digits=0)
        return Figure.of(values)

    rows = [
        [name, *(cell([*map(column, group)]) for column in columns.values())]
        for name, group in by_method(runs).items()
    ]
    return Table(caption, ["method", *columns], rows)


def sections(runs: Sequence[Run], labels: Labels) -> list[Section]:
    splits = list(runs[0]["splits"])
    recognising = [run for run in runs if "mar" in run["splits"][splits[0]]]
    found = [_lpr(runs, splits)]
    if recognising:
        found = [_mar(recognising, splits), *found, _confusion(recognising, splits[0], labels)]
    if beyond := [each for split in splits for each in _untrained_formulas(runs, split)]:
        text = (
            "Formulas that nothing was trained on, ranked among themselves. For LPR, k is the "
            "number that are true of each image; mAP ranks the images for each formula."
        )
        found.insert(len(found) - bool(recognising), Section("Untrained formulas", text, beyond))
    return found


def at(*keys: str | int) -> Callable[[Run], Any]:
    """A column that looks up nested keys in a run, and is None where they are absent."""

    def look_up(node: Any) -> Any:
        try:
            for key in keys:
                node = node[key]
        except (KeyError, IndexError):
            return None
        return node

    return look_up


COSTS = {
    "parameters": at("parameters"),
    "stored images": at("buffer_images"),
    "share of training": at("buffer_share"),
    "stored bytes": at("buffer_bytes"),
}
"""The columns of what a method keeps for later lessons."""


def _mar(runs: Sequence[Run], splits: list[str]) -> Section:
    def of_split(split: str) -> Table:
        columns = {
            name: at("splits", split, "mar", name) for name in runs[0]["splits"][split]["mar"]
        }
        costs = {"parameters": at("parameters"), "seconds": lambda run: round(run["seconds"])}
        return table(f"MAR on {split}", runs, columns | (costs if split == splits[0] else {}))

    text = (
        "How often the true word is among an image's top words, taking as many as there are "
        "attributes. Figures are the mean ± the standard deviation over seeds. Calibrated "
        "rankings use the knowledge that an attribute's values exclude each other; raw ones do not."
    )
    return Section("Recognising words", text, [*map(of_split, splits)])


def _lpr(runs: Sequence[Run], splits: list[str]) -> Section:
    blocks: list[Table | Plot] = []
    folded = []
    for split in splits:
        first = runs[0]["splits"][split]
        k, names = first["lpr"]["k"], list(first["lpr_by_k"])
        chance: list[str | Figure] = ["chance", *(Figure(first["lpr_chance"][n]) for n in names)]
        full = table(
            f"LPR on {split}, k = {k}", runs, {n: at("splits", split, "lpr", n) for n in names}
        )
        blocks += [Table(full.caption, full.header, [*full.rows, chance]), _against_k(runs, split)]
        if k > _SMALL_K:
            columns = {n: at("splits", split, "lpr_by_k", n, _SMALL_K - 1) for n in names}
            folded.append(table(f"LPR on {split}, k = {_SMALL_K}", runs, columns))
    text = (
        "All formulas of one operator (not a, a and b, a or b) are ranked for each image. LPR is "
        "the share of the top k that is true, in total and within each operator."
    )
    return Section("Recognising formulas", text, blocks, folded)


def _against_k(runs: Sequence[Run], split: str) -> Plot:
    first = runs[0]["splits"][split]
    figure, panels = plots.panels(len(first["lpr_by_k"]), width=2.7, height=2.8)
    for axes, (name, curve) in zip(panels, first["lpr_by_k"].items(), strict=True):
        lines = {
            method: np.array([run["splits"][split]["lpr_by_k"][name] for run in group], float).mean(
                0
            )
            for method, group in by_method(runs).items()
        }
        lines["chance"] = np.full(len(curve), first["lpr_chance"][name])
        plots.curves(axes, lines, ("k", "LPR" if axes is panels[0] else ""), name)
    plots.add_legend(figure)
    return Plot.of(f"LPR against k on {split}", figure)


def _untrained_formulas(runs: Sequence[Run], split: str) -> list[Table]:
    sets = {
        "Withheld formulas": ("lpr_withheld",),
        "Formulas of three words": ("long_formulas", "3"),
        "Formulas of four words": ("long_formulas", "4"),
    }
    columns = {"formulas": "formulas", "LPR": "total", "chance": "chance", "mAP": "map"}
    return [
        table(
            f"{title} on {split}",
            having,
            {k: at("splits", split, *keys, v) for k, v in columns.items()},
        )
        for title, keys in sets.items()
        if (having := [run for run in runs if at("splits", split, *keys)(run)])
    ]


def _confusion(runs: Sequence[Run], split: str, labels: Labels) -> Section:
    def plot(name: str, group: list[Run]) -> Plot:
        figure, panels = plots.panels(len(values_of(labels)), width=3.5, height=3.3)
        attributes = labels.vocabulary.attributes
        for axes, attribute, words in zip(panels, attributes, values_of(labels), strict=True):
            counts = np.sum([run["splits"][split]["confusion"][attribute] for run in group], axis=0)
            names = [word.word if isinstance(word, Concept) else "(none)" for word in words]
            shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
            plots.heat_map(axes, shares, names, names, attribute)
        return Plot.of(name, figure)

    first, *others = (plot(name, group) for name, group in by_method(runs).items())
    text = f"On {split}. Rows are the true words, and columns each attribute's best-scoring word."
    return Section("Confusion", text, [first], others)
