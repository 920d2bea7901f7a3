"""Fit the curves that turn a phrase's score into a probability, and count false hits.

    python -m benchmarks.free_text DATA [--backbone NAME] [--keep FOLDER] [--every N]

DATA holds voc/, grocery/, trashnet/ and set_cards/. Only their training rows are used. The curves
in use are those of comparelearn/scoring/phrases.py.
"""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from benchmarks.labelled import Split
from benchmarks.options import data_parser
from benchmarks.samples import ABSENT, NONSENSE
from comparelearn.arrays import FINAL, REGIONS, Bools, Features, Floats
from comparelearn.engine.context import Context
from comparelearn.engine.index.embed_files import rows_of
from comparelearn.scoring.phrases import curve_for, free_text_log_odds, text_scores
from comparelearn.scoring.projections import Exact
from comparelearn.store import Store
from comparelearn.utils.progress import silent

SETS = "voc", "grocery", "trashnet", "set_cards"
_FITTED_ON = "voc", "grocery", "trashnet"
"""The cards' words, such as "two" and "empty", mean little on their own."""


def passing(features: Features, directions: Floats) -> Bools:
    """(images, texts): whether each reaches 0.5 as a typed phrase."""
    images = Exact(features)
    regions = images.regions(directions.T) if REGIONS in features else None
    return free_text_log_odds(images.whole(directions.T), regions) > 0


def report(context: Context, sets: dict[str, tuple[Split, Features]]) -> None:
    scores, truth = [], []
    for name, (split, features) in sets.items():
        directions = context.text_directions(list(split.truth))
        wanted = np.column_stack(list(split.truth.values()))
        known = ~np.isnan(wanted)
        if name in _FITTED_ON:
            scores.append(text_scores(features, directions)[known])
            truth.append(wanted[known])
        passes = passing(features, directions)
        f1 = np.mean(
            [f1_score(w[k], p[k]) for w, p, k in zip(wanted.T, passes.T, known.T, strict=True)]
        )
        absent, nonsense = (
            1000 * np.mean(passing(features, context.text_directions(texts)))
            for texts in (ABSENT, NONSENSE)
        )
        print(f"  {name:10} F1 {f1:.2f}; of 1,000: absent {absent:.1f}, nonsense {nonsense:.1f}")
    line = LogisticRegression(C=1e9).fit(np.concatenate(scores)[:, None], np.concatenate(truth))
    print(f"  In use: {curve_for(features)}")
    print(f"  Fitted: slope {line.coef_[0, 0]:.1f}, bias {line.intercept_[0]:.2f}")


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--keep", type=Path, help="a folder for the embeddings")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth image")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        context = Context(Store(options.keep or Path(scratch)), options.backbone, None, silent)
        splits = {name: Split.read(options.data / name / "train.csv") for name in SETS}
        splits = {n: s.take(np.arange(0, len(s.paths), options.every)) for n, s in splits.items()}
        rows = {name: rows_of(context, split.paths.tolist()) for name, split in splits.items()}
        stored = context.store.read(lambda now: now.images.common_layers())
        read = context.store.read(
            lambda now: {n: now.images.features(rows[n], stored) for n in SETS}
        )
        for layers in filter(set(stored).issuperset, ([FINAL, REGIONS], [FINAL])):
            print(" and ".join(layers))
            report(context, {n: (splits[n], {e: read[n][e] for e in layers}) for n in SETS})


if __name__ == "__main__":
    main()
