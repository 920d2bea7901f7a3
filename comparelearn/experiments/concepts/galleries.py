"""The report's pictures: the top hits of some queries, and the worst mistakes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from comparelearn.arrays import Floats, sigmoid
from comparelearn.experiments.concepts.sections import by_method
from comparelearn.experiments.datasets import Dataset, Split
from comparelearn.experiments.report import Gallery, Picture, Section
from comparelearn.logic import YES, And, Formula, Not, Or
from comparelearn.metrics.evaluation import compose

_PICTURES = 8


def sections(
    results: Sequence[dict[str, Any]], data: Dataset, queries: Sequence[Formula]
) -> list[Section]:
    """Show the config's first method that learned single words, on the first test split."""
    result = next((each for each in results if each["outcomes"]), None)
    if result is None:
        return []
    split_name, split = next(iter(data.tests.items()))
    outcomes = dict(
        zip(split.examples.labels.vocabulary.attributes, result["outcomes"], strict=True)
    )
    whose = f"By {next(iter(by_method(result['runs'])))}, on {split_name}."
    hits = [_hits(query, outcomes, split) for query in queries or _example_queries(split)]
    text = f"{whose} These are the images whose true word got the lowest probability."
    return [
        Section("Example queries", f"{whose} The top hits, with their probability.", hits),
        Section("Worst mistakes", text, [_mistakes(outcomes, split)]),
    ]


def _example_queries(split: Split) -> list[Formula]:
    """Build queries from the words of real images, so that each has an answer."""
    labels = split.examples.labels
    rows = np.random.default_rng(0).integers(len(labels), size=4)
    shown = [[word for word in labels.vocabulary if labels.of(word)[row] == YES] for row in rows]
    one, two, three, four = (words or labels.vocabulary.concepts[:1] for words in shown)
    if len(labels.vocabulary.attributes) == 1:
        return list(dict.fromkeys([one[0], two[0], Not(three[0])]))
    absent = [w for w in labels.vocabulary if w not in two and w.attribute != two[0].attribute]
    return [
        And((one[0], one[-1])),
        And((two[0], Not(Or(tuple(absent[:2])) if absent else two[-1]))),
        And((Or((three[-1], four[-1])), three[len(three) // 2 - 1])),
    ]


def _hits(query: Formula, outcomes: dict[str, Floats], split: Split) -> Gallery:
    labels = split.examples.labels
    log_odds = compose([query], outcomes, labels.vocabulary)[:, 0]
    is_true = labels.of(query) == YES
    pictures = [
        Picture.of(split.paths[row], f"{sigmoid(log_odds[row]):.2f}", bool(is_true[row]))
        for row in np.argsort(-log_odds)[:_PICTURES]
    ]
    return Gallery(f"{query} (true of {is_true.sum():,} of {len(is_true):,})", pictures)


def _mistakes(outcomes: dict[str, Floats], split: Split) -> Gallery:
    labels = split.examples.labels
    mistakes = []
    for attribute, concepts in labels.vocabulary.attributes.items():
        words = [*(concept.word for concept in concepts), f"no {attribute}"]
        table, values = outcomes[attribute], labels.values(attribute)
        for row in np.flatnonzero(table.argmax(axis=1) != values):
            label = (
                f"{words[table[row].argmax()]} {table[row].max():.2f}\ntrue: {words[values[row]]}"
            )
            mistakes.append((table[row, values[row]], split.paths[row], label))
    worst = sorted(mistakes)[: 2 * _PICTURES]
    pictures = [Picture.of(path, label, is_right=False) for _, path, label in worst]
    return Gallery(f"The worst {len(worst)} of {len(mistakes):,} wrong answers", pictures)
