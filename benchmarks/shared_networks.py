"""The shared networks under DER++, word by word, beside the default learner on photographs.

    python -m benchmarks.shared_networks DATA... --out runs/shared

Each DATA is a folder with train.csv and test.csv. A stopped run continues where it was.
"""

import argparse
import functools
import itertools
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from comparelearn.data.labels import Examples, Labels
from comparelearn.experiments.concepts.scoring import SplitScorer
from comparelearn.experiments.datasets import Dataset, load_dataset
from comparelearn.experiments.session import Session
from comparelearn.experiments.trial import TrialContext
from comparelearn.learners import DEFAULT_LEARNER, LEARNERS, Resources
from comparelearn.logic import YES, And, Formula, families
from comparelearn.metrics.evaluation import values_of
from comparelearn.training import scenarios
from comparelearn.training.lessons import Lesson
from comparelearn.utils.progress import silent

NETWORKS = "hypernet", "skills", "orthogonal"
FEW_ROWS = 200
MOST_BELOW_ON_AVERAGE, MOST_BELOW_AT_WORST = 0.03, 0.06


class Trial(NamedTuple):
    seed: int
    """Decides the order of the words, the rows, and the withheld pair."""
    case: str
    """200 rows, all rows, or all but those of one pair of words."""
    learner: str


def withheld_pair(labels: Labels, seed: int) -> Formula:
    """Choose a pair that some images show, and whose words both appear in other pairs too."""
    shown = [
        pair
        for pair in families.pairs(values_of(labels))
        if 0 < (labels.of(And(pair)) == YES).sum() < min((labels.of(w) == YES).sum() for w in pair)
    ]
    return And(shown[np.random.default_rng(0).permutation(len(shown))[seed % len(shown)]])


def splits(data: Dataset, trial: Trial) -> tuple[Examples, Examples]:
    train, test = data.train.examples, next(iter(data.tests.values())).examples
    if trial.case == "seen pairs":
        pair = withheld_pair(train.labels, trial.seed)
        return train.take(train.labels.of(pair) != YES), test.take(test.labels.of(pair) != YES)
    if trial.case == "all rows":
        return train, test
    return train.take(np.random.default_rng(trial.seed).permutation(len(train))[:FEW_ROWS]), test


def measure(data: Dataset, trial: Trial, context: TrialContext) -> dict[str, Any]:
    train, test = splits(data, trial)
    learner = LEARNERS[trial.learner](resources=Resources(trial.seed, context.encode_texts))
    lessons = [Lesson.of(train)]
    if trial.learner in NETWORKS:
        lessons = scenarios.word_lessons("word-by-word", train, np.random.default_rng(trial.seed))
    for lesson in lessons:
        learner.learn(lesson)
    scorer = SplitScorer(learner, test, values_of(train.labels))
    return dict(scorer.score("composed", [], False)["mar"])


def report(name: str, figures: dict[Trial, float]) -> None:
    """Print each mean MAR all, and a network's mean and worst gap to the default learner."""
    for (case, learner), orders in Counter(trial[1:] for trial in figures).items():
        own, default = (
            np.array([figures[Trial(seed, case, each)] for seed in range(orders)])
            for each in (learner, DEFAULT_LEARNER)
        )
        line, gaps = f"{name:10} {case:11} {learner:13} {own.mean():.3f}", own - default
        if learner in NETWORKS:
            holds = gaps.mean() >= -MOST_BELOW_ON_AVERAGE and gaps.min() >= -MOST_BELOW_AT_WORST
            line += f"  gap {gaps.mean():+.3f}  worst {gaps.min():+.3f}  {'' if holds else 'MISS'}"
        print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True, help="keeps the finished trials")
    parser.add_argument("--backbone")
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=NETWORKS)
    parser.add_argument("--orders", type=int, default=5)
    parser.add_argument("--validation", action="store_true", help="test on held-out training rows")
    options = parser.parse_args()
    session = Session(options.out, options.backbone, None, silent)
    for folder in options.data:
        data = load_dataset(session, str(folder), validate=options.validation)
        cases = [f"{FEW_ROWS} rows", "all rows"]
        cases += ["seen pairs"] * (len(data.train.examples.labels.vocabulary.attributes) > 1)
        grid = itertools.product(range(options.orders), cases, [DEFAULT_LEARNER, *options.networks])
        trials, digest = [*itertools.starmap(Trial, grid)], data.digest
        keys = [[digest, list(t), LEARNERS[t.learner].settings_type().model_dump()] for t in trials]
        work = functools.partial(measure, data)
        results = session.once_each(work, list(zip(keys, trials, strict=True)))
        report(folder.name, {t: mar["all"] for t, mar in zip(trials, results, strict=True)})


if __name__ == "__main__":
    main()
