"""The report's tables."""

from collections.abc import Sequence
from typing import Any

from comparelearn.experiments.base import Run
from comparelearn.experiments.report import Figure, Section, Table

Column = tuple[str, str, int]
"""A heading, the metric's key in results.json, and the digits to show."""

_PREDICTION = [
    ("MAE°", "mae_degrees", 1),
    ("MAE", "mae", 3),
    ("Acc.", "accuracy", 3),
    ("Comp.", "composition", 3),
]


def sections(runs: Sequence[Run]) -> list[Section]:
    splits = list(runs[0]["splits"])

    def tables(caption: str, columns: Sequence[Column], of: Sequence[Run] = runs) -> list[Table]:
        return [_table(f"{caption}, on {split}", of, split, columns) for split in splits]

    return [
        Section(
            "Scored as in the paper",
            "Spearman and V-score take Domain Expansion on each concept's own axes, and the other "
            "methods on the whole vector. That favours Domain Expansion, so read the next tables "
            "too. Comp. is the cosine between a latent composed from labels and the real one.",
            [
                *tables("Representation", _ordering(""), [*map(_as_published, runs)]),
                *tables("Prediction and composition", _PREDICTION),
            ],
        ),
        Section(
            "Scored alike",
            "Every method is read in the same way. Fitted axes come from least squares or Fisher's "
            "discriminant on the training images. An edit changes one concept in a latent, and "
            "succeeds if the nearest other image has the new value and keeps the rest.",
            [
                *tables("On fitted axes", _ordering("_fitted")),
                *tables("On the whole vector", _ordering("_whole")),
                *(_edits(runs, s) for s in splits if runs[0]["splits"][s]["edit_retrieval"]),
            ],
            [_costs(runs)],
        ),
    ]


def title(run: Run) -> str:
    return str(run["method"]) + ("" if run["variant"] == "default" else ", set 1")


def _ordering(suffix: str) -> list[Column]:
    return [("Spearman", f"spearman{suffix}", 3), ("V", f"v_score{suffix}", 3)]


def _as_published(run: Run) -> Run:
    """Replace a baseline's scores with those on the whole vector, as the paper does."""
    if run["method"] == "domain-expansion":
        return run
    splits = {
        name: scores
        | {key.removesuffix("_whole"): scores[key] for key in scores if "_whole" in key}
        for name, scores in run["splits"].items()
    }
    return run | {"splits": splits}


def _by_title(runs: Sequence[Run]) -> dict[str, list[Run]]:
    groups: dict[str, list[Run]] = {}
    for run in runs:
        groups.setdefault(title(run), []).append(run)
    return groups


def _table(caption: str, runs: Sequence[Run], split: str, columns: Sequence[Column]) -> Table:
    def by_target(run: Run, metric: str) -> dict[str, Any]:
        figures = run["splits"][split].get(metric, {})
        return figures if isinstance(figures, dict) else {"": figures}

    cells = [(*column, name) for column in columns for name in by_target(runs[0], column[1])]
    rows = [
        [
            label,
            *(
                Figure.of([by_target(run, metric)[name] for run in group], digits)
                for _, metric, digits, name in cells
            ),
        ]
        for label, group in _by_title(runs).items()
    ]
    header = [f"{heading} {name}".strip() for heading, _, _, name in cells]
    return Table(caption, ["Method", *header], rows)


def _edits(runs: Sequence[Run], split: str) -> Table:
    caption = f"Edits that retrieve a right image, on {split}"
    table, scores = (
        _table(caption, runs, split, [("", "edit_retrieval", 3)]),
        runs[0]["splits"][split],
    )
    chance = [Figure(share) for share in scores["edit_chance"].values()]
    counts = [Figure(scores["edits"][name], digits=0) for name in scores["edit_chance"]]
    return Table(
        caption, table.header, [*table.rows, ["chance", *chance], ["edits tested", *counts]]
    )


def _costs(runs: Sequence[Run]) -> Table:
    keys = "parameters", "seconds", "cpu_seconds"
    rows = [
        [label, *(Figure.of([run[key] for run in group], 0) for key in keys)]
        for label, group in _by_title(runs).items()
    ]
    return Table("Training", ["Method", "Parameters", "Seconds", "CPU seconds"], rows)
