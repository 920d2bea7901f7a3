"""How many flipped labels `audit` finds, beside cleanlab; and how well a chosen threshold holds.

    python -m benchmarks.audit DATA [--sets trashnet grocery] [--seeds 5]

5% of a column's training labels are flipped to another value. The figure is the share of flips
among as many top suspects. cleanlab, from the extra `benchmarks`, gets the same stored features
through a cross-validated logistic regression, and is given the best of its penalties and scores.

For the threshold, half of the training rows teach, the other half choose it, and the test rows
measure it.
"""

import csv
import itertools
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import normalize, scale

from benchmarks.labelled import Labelled, Library, mean_figures, report
from benchmarks.options import data_parser
from comparelearn import Workspace
from comparelearn.engine.index.embed_files import rows_of

_COLUMNS = {"trashnet": "material", "grocery": "kind", "set_cards": "fill", "voc": "person"}
_FLIPPED, _TARGET = 0.05, 0.9


class Column:
    """The labelled training rows of one column."""

    def __init__(self, table: Path, name: str) -> None:
        with table.open(newline="") as file:
            rows = [row for row in csv.DictReader(file) if row[name]]
        self.name = name
        self.paths = np.array([str(table.parent.resolve() / row["file"]) for row in rows])
        self.words, self.values = np.unique([row[name] for row in rows], return_inverse=True)

    def write(self, folder: Path, values: np.ndarray, rows: np.ndarray | slice) -> Path:
        cells = zip(self.paths[rows], self.words[values[rows]], strict=True)
        with (folder / "labels.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("file", self.name), *cells])
        return folder / "labels.csv"


def flips_found(
    workspace: Workspace, column: Column, seed: int, with_peer: bool = True
) -> dict[str, float]:
    rng, count = np.random.default_rng(seed), len(column.words)
    flips = rng.choice(len(column.paths), round(_FLIPPED * len(column.paths)), replace=False)
    values = column.values.copy()
    values[flips] = (values[flips] + rng.integers(1, count, len(flips))) % count
    workspace.teach(labels=column.write(workspace.folder, values, slice(None)))
    suspects = [str(each.path) for each in workspace.audit(top=len(flips))]
    found = {"audit": np.isin(suspects, column.paths[flips]).sum() / len(flips)}
    return found | (_found_by_cleanlab(workspace, column, values, flips) if with_peer else {})


def _found_by_cleanlab(
    workspace: Workspace, column: Column, values: np.ndarray, flips: np.ndarray
) -> dict[str, float]:
    from cleanlab.rank import get_label_quality_scores

    found = {}
    for (layers, inputs), penalty in itertools.product(_inputs(workspace, column), (1, 10, 100)):
        model = LogisticRegression(C=penalty, max_iter=1000)
        chances = cross_val_predict(model, inputs, values, cv=5, method="predict_proba")
        for score in ("self_confidence", "normalized_margin"):
            worst = get_label_quality_scores(values, chances, method=score).argsort()
            found[f"{layers} C={penalty} {score}"] = np.isin(worst[: len(flips)], flips).mean()
    return found


def _inputs(workspace: Workspace, column: Column) -> list[tuple[str, np.ndarray]]:
    rows = rows_of(workspace._context, column.paths.tolist())
    stored = workspace._store.read(
        lambda now: now.images.features(rows, now.images.common_layers())
    )
    layers = stored["final"], stored["middle"], stored["regions"].mean(axis=1)
    together = np.hstack([normalize(scale(normalize(each.astype(float)))) for each in layers])
    return [("embedding", normalize(stored["final"])), ("all layers", normalize(together))]


def threshold_held(data: Labelled, column: Column, seed: int) -> dict[str, float]:
    workspace = data.workspace()
    teaches = np.random.default_rng(seed).permutation(len(column.paths)) % 2 == 0
    workspace.teach(labels=column.write(workspace.folder, column.values, teaches))
    held_out = column.write(workspace.folder, column.values, ~teaches)
    figures = []
    for word, chosen in workspace.evaluate(held_out, precision_target=_TARGET).concepts.items():
        if chosen.threshold is not None:
            hits = workspace.search(f'"{word}"', top=0, threshold=chosen.threshold)
            truth = data.test.truth[word]
            of_hits = truth[np.isin(data.test.paths, [str(hit.path) for hit in hits])]
            figures.append([np.nanmean(of_hits), np.nansum(of_hits) / np.nansum(truth)])
    precision, recall = np.nanmean(figures, axis=0)
    return {"precision": precision, "recall": recall, "concepts": len(figures)}


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--sets", nargs="+", choices=_COLUMNS, default=[*_COLUMNS])
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    seeds = range(arguments.seeds)
    library = Library.open(arguments.data, arguments.backbone)
    for name in arguments.sets:
        data = Labelled(library, name)
        column = Column(arguments.data / name / "train.csv", _COLUMNS[name])
        found = mean_figures([flips_found(data.workspace(), column, seed) for seed in seeds])
        best = {"audit": found.pop("audit")}
        for layers in ("embedding", "all layers"):
            own = [share for setting, share in found.items() if setting.startswith(layers)]
            best[f"cleanlab, {layers}"] = max(own)
        report(f"{name}: flips among the top suspects", best)
        held = mean_figures([threshold_held(data, column, seed) for seed in seeds])
        report(f"{name}: test rows, for a precision of {_TARGET}", held)


if __name__ == "__main__":
    main()
