"""Accuracy on everyday photographs, beside plain CLIP and a logistic regression.

    python -m benchmarks.everyday DATA [--backbone NAME] [--keep FOLDER] [--validation]

DATA holds voc/: train.csv and test.csv, with a yes-or-no column for each word, and their images.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegressionCV

from benchmarks.labelled import Answer, Labelled, mean_figures, report
from comparelearn import Workspace, metrics
from comparelearn.arrays import FINAL, unit_rows
from comparelearn.engine.context import Context
from comparelearn.engine.index.embed_files import rows_of
from comparelearn.store import Store
from comparelearn.utils.progress import silent

DRAWS = range(5)


def name_alone(voc: Labelled) -> dict[str, float]:
    names = {word: f"a {word}" for word in voc.test.truth}
    return _measure(voc, voc.workspace(), names)


def from_examples(voc: Labelled, likes: int, unlikes: int) -> dict[str, float]:
    names = {word: word for word in voc.test.truth}
    draws = (voc.taught(likes, unlikes, seed, names) for seed in DRAWS)
    return mean_figures([_measure(voc, workspace, names) for workspace in draws])


def whole_table(voc: Labelled) -> dict[str, float]:
    names, rows = {word: word for word in voc.test.truth}, len(voc.train.paths)
    return _measure(voc, voc.taught(rows, rows, 0, names), names)


def _measure(voc: Labelled, workspace: Workspace, names: dict[str, str]) -> dict[str, float]:
    """Also the calibration error, over the pairs of an image and a word that reach 0.1."""
    chances, truth = [], []
    for word, wanted in voc.test.truth.items():
        hits = workspace.search(f'"{names[word]}"', top=0, threshold=0.1)
        by_path = dict(zip(voc.test.paths, wanted, strict=True))
        known = [hit for hit in hits if not np.isnan(by_path[str(hit.path)])]
        chances += [hit.probability for hit in known]
        truth += [by_path[str(hit.path)] == 1 for hit in known]
    error = metrics.calibration_error(np.array(chances), np.array(truth))
    return voc.measure(voc.searching(workspace, names), with_pairs=True) | {"calibration": error}


class Peers:
    """The usual ways, on the same backbone's embedding of the standard centre crop."""

    def __init__(self, voc: Labelled, folder: Path, backbone: str | None) -> None:
        self._voc = voc
        self._context = Context(Store(folder), backbone, None, silent, view="crop")
        self._train, self._test = map(self._embed, (voc.train.paths, voc.test.paths))

    def plain_clip(self) -> Answer:
        """The cosine with the query as a sentence. It has no threshold."""

        def answer(word: str, operator: str, other: str) -> tuple[np.ndarray, np.ndarray]:
            sentence = f"a photo of a {word}" + (f" {operator} a {other}" if operator else "")
            scores = self._test @ unit_rows(self._context.encode_texts([sentence]))[0]
            return scores, np.zeros(len(scores), bool)

        return answer

    def logistic_regression(self, likes: int, unlikes: int, seed: int) -> Answer:
        """One for each word, with its penalty cross-validated. Probabilities are multiplied."""
        chances = {}
        for word, truth in self._voc.train.truth.items():
            rows = np.concatenate(self._voc.train.draw(word, likes, unlikes, seed))
            model = LogisticRegressionCV(
                Cs=np.logspace(0, 3, 4),
                scoring="neg_log_loss",
                l1_ratios=[0],
                use_legacy_attributes=False,
            )
            chances[word] = model.fit(self._train[rows], truth[rows]).predict_proba(self._test)

        def answer(word: str, operator: str, other: str) -> tuple[np.ndarray, np.ndarray]:
            second = chances[other][:, int(operator == "and")] if operator else 1
            return chances[word][:, 1] * second, chances[word][:, 1] >= 0.5

        return answer

    def _embed(self, paths: np.ndarray) -> np.ndarray:
        rows = rows_of(self._context, paths.tolist())
        features = self._context.store.read(lambda now: now.images.features(rows, [FINAL]))
        return unit_rows(features[FINAL])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--backbone")
    parser.add_argument("--keep", type=Path, help="a folder for the embeddings")
    parser.add_argument("--validation", action="store_true", help="use the training rows alone")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        voc = Labelled(options.data / "voc", folder, options.backbone, options.validation)
        print(f"{len(voc.test.paths):,} images, {len(voc.test.pairs())} pairs")
        report("comparelearn, the name alone", name_alone(voc))
        report("comparelearn, 5 likes", from_examples(voc, 5, 0))
        report("comparelearn, 5 likes and 5 unlikes", from_examples(voc, 5, 5))
        report("comparelearn, the whole table", whole_table(voc))
        if options.no_peers:
            return
        peers, rows = Peers(voc, folder / "crop", options.backbone), len(voc.train.paths)
        report("CLIP, the query as a sentence", voc.measure(peers.plain_clip(), True))
        few = [voc.measure(peers.logistic_regression(5, 5, seed), True) for seed in DRAWS]
        report("Logistic regression, 5 likes and 5 unlikes", mean_figures(few))
        everything = peers.logistic_regression(rows, rows, 0)
        report("Logistic regression, the whole table", voc.measure(everything, True))


if __name__ == "__main__":
    main()
