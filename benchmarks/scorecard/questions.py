"""The queries that the scorecard asks of a data set, each with its truth as 1, 0 or NaN."""

import csv
import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias, TypeVar

import numpy as np

from benchmarks.labelled import Labelled
from comparelearn.arrays import Floats
from comparelearn.logic import english

Questions: TypeAlias = dict[str, Floats]

_MOST_PAIRS = 20
_LEAST_TRUE = 8
_WITH_PEOPLE = "horse", "bicycle", "motorbike", "car", "dog"
_Item = TypeVar("_Item")


def words(data: Labelled) -> Questions:
    return {word: data.test.truth[word] for word in data.words}


def logic(data: Labelled) -> dict[str, Questions]:
    """AND NOT takes each pair both ways round. Quotation marks keep a pair from being an idiom."""
    truth, pairs = data.test.truth, at_most(_MOST_PAIRS, data.test.pairs(data.words))
    both_ways = [*pairs, *((b, a) for a, b in pairs)]
    return {
        "AND NOT": _answerable(
            {f'"{a}" and not "{b}"': truth[a] * (1 - truth[b]) for a, b in both_ways}
        ),
        "AND": {f'"{a}" and "{b}"': truth[a] * truth[b] for a, b in pairs},
    }


def without_people(data: Labelled) -> Questions:
    truth = data.test.truth
    if not truth.keys() >= {"person", *_WITH_PEOPLE}:
        return {}
    return _answerable(
        {f"{word} without people": truth[word] * (1 - truth["person"]) for word in _WITH_PEOPLE}
    )


def value_and_noun(data: Labelled, attribute: str, least: int = _LEAST_TRUE) -> Questions:
    """Such as "red bus". It is true if one of the image's buses is red, and false if it has no bus
    or all of them have another colour. Otherwise it is unknown."""
    counts, values = _count_objects(data), defaultdict[tuple[str, str], list[str]](list)
    for row in rows_of(data, "attributes.csv"):
        if row[attribute]:
            values[row["class"], row["file"]].append(row[attribute])
    questions = {}
    nouns, every = {noun for noun, _ in values}, {v for own in values.values() for v in own}
    for noun, value in itertools.product(sorted(nouns), sorted(every)):
        labelled = [values.get((noun, path), []) for path in data.test.paths]
        is_complete = np.array([*map(len, labelled)]) == counts[noun]
        is_true = np.array([value in each for each in labelled])
        if value != "other":
            questions[f"{value} {noun}"] = np.where(is_true | is_complete, is_true, np.nan)
    return _answerable(questions, least)


def two_of_a_noun(data: Labelled) -> Questions:
    """Such as "two dogs", among the images that have a dog. Only attributes.csv's nouns count."""
    nouns, counts = {row["class"] for row in rows_of(data, "attributes.csv")}, _count_objects(data)
    questions = {
        f"two {english.plural(noun)}": np.where(counts[noun] > 0, counts[noun] == 2, np.nan)
        for noun in sorted(nouns)
    }
    return _answerable(questions, _LEAST_TRUE)


def kinds(data: Labelled, likes: int) -> list[tuple[str, ...]]:
    """The combinations of a word of each attribute that have enough likes, and a test image."""
    attributes = data.train.attributes.values()
    every = itertools.product(*([w for w in own if w in data.words] for own in attributes))
    return [
        kind
        for kind in (every if len(attributes) > 1 else ())
        if np.prod([data.train.truth[word] for word in kind], axis=0).sum() >= likes
        and np.prod([data.test.truth[word] for word in kind], axis=0).any()
    ]


def at_most(count: int, items: Sequence[_Item]) -> list[_Item]:
    """A choice that is the same in every run."""
    return [items[n] for n in sorted(np.random.default_rng(0).permutation(len(items))[:count])]


def _answerable(questions: Questions, least: int = 1) -> Questions:
    return {query: truth for query, truth in questions.items() if np.nansum(truth) >= least}


def _count_objects(data: Labelled) -> dict[str, Floats]:
    """Noun -> how many boxes of it each test image has."""
    places = {path: place for place, path in enumerate(data.test.paths)}
    counts = defaultdict[str, Floats](lambda: np.zeros(len(places)))
    for row in rows_of(data, "boxes.csv"):
        if row["file"] in places:
            counts[row["class"]][places[row["file"]]] += 1
    return counts


def rows_of(data: Labelled, name: str) -> list[dict[str, str]]:
    if not (data.source / name).exists():
        return []
    with (data.source / name).open(newline="") as file:
        return [row | {"file": str(data.source / row["file"])} for row in csv.DictReader(file)]
