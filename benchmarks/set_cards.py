"""Accuracy on photographs of SET cards, through the public API, beside two untaught baselines.

    python -m benchmarks.set_cards DATA

DATA holds set_cards/ (train.csv, test.csv and their images) and mnist5k/mnist5k.npz.
"""

import argparse
import csv
import json
import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from comparelearn import Workspace, backbones, metrics
from comparelearn.arrays import Floats, unit_rows
from comparelearn.inputs.tables.read import read_table
from comparelearn.logic import And, Formula, Not, families
from comparelearn.metrics.evaluation import Evaluator

SEEDS = range(5)


class Cards:
    """The test cards and 300 digits, indexed once. Each measurement works on a copy."""

    def __init__(self, data: Path, scratch: Path) -> None:
        self.train = read_table(data / "set_cards/train.csv")
        self.test = read_table(data / "set_cards/test.csv")
        self.digits = save_digits(data, scratch / "digits")
        self._scratch = scratch
        self._base = Workspace(scratch / "base")
        self._base.index(self.test.paths, self.digits)
        # Teaching embeds the training cards without making them searchable.
        self._base.teach(labels=self.train.source)
        for attribute in self.train.columns:
            self._base.forget(attribute)

    def workspace(self) -> Workspace:
        folder = tempfile.mkdtemp(dir=self._scratch)
        return Workspace(shutil.copytree(self._base.folder, folder, dirs_exist_ok=True))

    def precision(self, workspace: Workspace, query: str, relevant: np.ndarray) -> float:
        """Average precision over the whole index, where `relevant` marks test cards."""
        wanted = set(np.array(self.test.paths)[relevant])
        hits = workspace.search(query, top=0, threshold=0)
        truth = np.array([str(hit.path) in wanted for hit in hits])
        return metrics.average_precision(-np.arange(len(hits), dtype=float), truth)


def save_digits(data: Path, folder: Path, count: int = 300) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    images = np.load(data / "mnist5k/mnist5k.npz")["images"].astype(np.uint8).reshape(-1, 28, 28)
    for number in np.random.default_rng(0).choice(len(images), count, replace=False):
        Image.fromarray(images[number]).save(folder / f"{number}.png")
    return folder


def all_rows(cards: Cards, learner: str = "discriminant") -> dict[str, Any]:
    workspace = cards.workspace()
    workspace.teach(labels=cards.train.source, learner=learner)
    return asdict(workspace.evaluate(cards.test.source)) | none_of_these(cards, workspace)


def sixty_rows(cards: Cards) -> dict[str, float]:
    results = []
    for seed in SEEDS:
        workspace = cards.workspace()
        with (workspace.folder / "sixty.csv").open("w", newline="") as file:
            rows = list(zip(cards.train.paths, *cards.train.columns.values(), strict=True))
            chosen = np.random.default_rng(seed).choice(rows, 60, replace=False)
            csv.writer(file).writerows([["file", *cards.train.columns], *chosen])
        workspace.teach(labels=workspace.folder / "sixty.csv")
        result = workspace.evaluate(cards.test.source)
        scores = {"map": result.retrieval["map"], "calibration_error": result.calibration_error}
        results.append(scores | none_of_these(cards, workspace))
    return _means(results)


def none_of_these(cards: Cards, workspace: Workspace) -> dict[str, float]:
    """At the default threshold: the digits that get any word, and the cards that get their own."""
    digits, recalls = set(), []
    for concept in workspace.concepts():
        found = {hit.path for hit in workspace.search(concept.name, top=0)}
        digits |= {path for path in found if path.parent == cards.digits}
        pairs = zip(cards.test.paths, cards.test.columns[concept.attribute], strict=True)
        recalls.append(np.mean([Path(path) in found for path, w in pairs if w == concept.name]))
    share = len(digits) / len(list(cards.digits.iterdir()))
    return {"digits_passing": share, "worst_recall": float(min(recalls))}


def ten_and_ten(cards: Cards) -> dict[str, float]:
    """Each of the 12 words, from 10 likes and 10 unlikes."""
    results, rng = [], np.random.default_rng(0)
    workspace, paths = cards.workspace(), np.array(cards.train.paths)
    for attribute, words in cards.train.columns.items():
        for word in sorted(set(words)):
            shows = np.array(words) == word
            like, unlike = (rng.choice(paths[side], 10, replace=False) for side in (shows, ~shows))
            workspace.teach(word, like=like.tolist(), unlike=unlike.tolist())
            relevant = np.array(cards.test.columns[attribute]) == word
            results.append(_retrieval(cards, workspace, word, relevant))
    return _means(results)


def five_likes(cards: Cards) -> dict[str, float]:
    """Each of the 81 kinds of card, from five likes alone."""
    train, test = (
        np.array([" ".join(words) for words in zip(*table.columns.values(), strict=True)])
        for table in (cards.train, cards.test)
    )
    results, rng, workspace = [], np.random.default_rng(0), cards.workspace()
    for kind in np.unique(train):
        likes = rng.choice(np.array(cards.train.paths)[train == kind], 5, replace=False)
        workspace.teach("wanted", like=likes.tolist())
        results.append(_retrieval(cards, workspace, "wanted", test == kind))
        workspace.forget("wanted")
    return _means(results)


def untaught(cards: Cards) -> dict[str, float | None]:
    """mAP of the query as one sentence, and of adding and subtracting the words' text vectors."""
    workspace = cards.workspace()
    workspace.export(workspace.folder / "index.npz")
    with np.load(workspace.folder / "index.npz") as file:
        by_path = dict(zip(file["paths"], file["embeddings"], strict=True))
    images = unit_rows(np.array([by_path[path] for path in cards.test.paths]))
    evaluator = Evaluator(cards.test.labels(cards.test.vocabulary()[0]))
    queries = families.two_word_queries(evaluator.words)
    backbone = backbones.load(backbones.DEFAULT_BACKBONE)

    def read(formulas: list[Formula]) -> Floats:
        prompts = [f"a photo of a card with shapes that are {formula}" for formula in formulas]
        return unit_rows(backbone.encode_texts(prompts))

    words = list(evaluator.labels.vocabulary)
    vectors = dict(zip(words, read(words), strict=True))

    def added(query: And) -> Floats:
        return sum(
            -vectors[t.operand] if isinstance(t, Not) else vectors[t] for t in query.operands
        )

    texts = {"sentence": read(queries), "text_arithmetic": np.array([*map(added, queries)])}
    truth = evaluator.truth(queries)
    return {name: metrics.mean_average_precision(images @ t.T, truth) for name, t in texts.items()}


def _retrieval(cards: Cards, workspace: Workspace, word: str, relevant: np.ndarray) -> dict:
    chances = np.array([each.concepts[word] for each in workspace.describe(cards.test.paths)])
    found = chances >= 0.5
    return {
        "map": cards.precision(workspace, word, relevant),
        "f1": 2 * (found & relevant).sum() / (found.sum() + relevant.sum()),
        "calibration_error": metrics.calibration_error(chances, relevant),
    }


def _means(results: list[dict[str, float]]) -> dict[str, float]:
    return {key: float(np.mean([result[key] for result in results])) for key in results[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        cards = Cards(parser.parse_args().data, Path(scratch).resolve())
        for measure in (all_rows, sixty_rows, ten_and_ten, five_likes, untaught):
            print(measure.__name__, json.dumps(measure(cards)), flush=True)
        print("all_rows, heads", json.dumps(all_rows(cards, "heads")))


if __name__ == "__main__":
    main()
