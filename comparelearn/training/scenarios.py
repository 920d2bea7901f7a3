"""Ways to turn a training set into a stream of lessons. The seed decides the order."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, TypeAlias, TypeVar

import numpy as np

from comparelearn.data.labels import Examples
from comparelearn.logic import NO, YES, Concept, Formula, Vocabulary
from comparelearn.training.lessons import Lesson

Scenario: TypeAlias = Literal[
    "word-by-word",
    "attribute-by-attribute",
    "known-then-new",
    "refine",
    "disjoint",
    "separate-attributes",
]

_KNOWN_SHARE = 0.75
_FIRST_LESSON_SHARE = 0.05
_FORMULAS_IN_A_LESSON = 12
_Item = TypeVar("_Item")


def word_lessons(scenario: Scenario, examples: Examples, rng: np.random.Generator) -> list[Lesson]:
    vocabulary = examples.labels.vocabulary
    attributes = list(vocabulary.attributes.values())
    if scenario == "word-by-word":
        return [Lesson([word], examples) for word in _shuffled(vocabulary.concepts, rng)]
    if scenario == "attribute-by-attribute":
        return [Lesson(words, examples) for words in _shuffled(attributes, rng)]
    if scenario == "disjoint":
        return _disjoint(examples, rng)
    if scenario == "separate-attributes":
        return _separate_attributes(examples, rng)
    if scenario == "known-then-new":
        return _known_then_new(examples, rng)
    return _refine(examples, rng)


def formula_lessons(
    formulas: Sequence[Formula], examples: Examples, rng: np.random.Generator
) -> list[Lesson]:
    order, size = _shuffled(formulas, rng), _FORMULAS_IN_A_LESSON
    return [Lesson(order[start : start + size], examples) for start in range(0, len(order), size)]


def class_tasks(
    classes: Sequence[Concept], size: int, rng: np.random.Generator | None = None
) -> list[list[Concept]]:
    """Divide classes into tasks of `size`, in the given order or in one drawn with `rng`.

    The first task also takes those that are left over, so that no task has a single class.
    """
    order = list(classes) if rng is None else _shuffled(classes, rng)
    first = size + len(order) % size
    return [order[:first], *(order[n : n + size] for n in range(first, len(order), size))]


def class_lesson(classes: Sequence[Concept], examples: Examples) -> Lesson:
    """The lesson of a class-incremental task. It holds no image or name of any other class."""
    labels = examples.labels.only(Vocabulary(classes))
    own = replace(examples, labels=labels, collection=None, places_in_collection=None, names=None)
    return Lesson(classes, own.take((labels.truth == YES).any(axis=1)))


def _disjoint(examples: Examples, rng: np.random.Generator) -> list[Lesson]:
    """Each image is in one lesson, with all its labels.

    The attribute with the most values divides the images. A lesson has two of its values, or as
    many more as it takes for each word that the lesson shows to be false of some image.
    """
    labels = examples.labels
    attributes = labels.vocabulary.attributes
    values = labels.values(max(attributes, key=lambda name: len(attributes[name])))

    def can_compare(group: list[int]) -> bool:
        truth = labels.truth[np.isin(values, group)]
        shown = truth[:, (truth == YES).any(axis=0)]
        return bool(shown.size and (shown == NO).any(axis=0).all())

    groups: list[list[int]] = [[]]
    for value in rng.permutation(np.unique(values)):
        groups[-1].append(value)
        if can_compare(groups[-1]):
            groups.append([])
    while len(groups) > 1 and not can_compare(groups[-1]):
        groups[-2:] = [groups[-2] + groups[-1]]
    parts = [examples.take(np.isin(values, group)) for group in groups]
    return [
        Lesson([word for word in labels.vocabulary if YES in part.labels.of(word)], part)
        for part in parts
    ]


def _separate_attributes(examples: Examples, rng: np.random.Generator) -> list[Lesson]:
    """Each attribute has a lesson of its own images, which have no other label.

    An image that is labelled for several attributes is dealt to one of them. So attributes that
    come from different data sets keep their images, and those of one set share its images out.
    """
    labels = examples.labels
    names = _shuffled([*labels.vocabulary.attributes], rng)
    values = np.column_stack([labels.values(name) for name in names])
    chances = rng.random(values.shape) * (values >= 0)
    for column, own in enumerate(values.T):  # Each value keeps an image, if it can.
        for value in np.unique(own[own >= 0]):
            rows = np.flatnonzero(own == value)
            chances[rows[chances[rows].max(axis=1).argmin()], column] += 1
    owners = np.where(chances.any(axis=1), chances.argmax(axis=1), -1)
    return [
        Lesson.of(examples.take(owners == column).only(labels.vocabulary.only([name])))
        for column, name in enumerate(names)
    ]


def _known_then_new(examples: Examples, rng: np.random.Generator) -> list[Lesson]:
    """The two lessons of Bao, Lattimer and Chai: most of the words, and then the rest.

    On SOLA the first has 6 colours, 3 materials and 8 shapes, and the images that show no other
    word. The second has the remaining words, and only the remaining images.
    """
    vocabulary = examples.labels.vocabulary
    new = [
        word
        for words in vocabulary.attributes.values()
        for word in _shuffled(words, rng)[max(2, math.floor(_KNOWN_SHARE * len(words))) :]
    ]
    known = [word for word in vocabulary if word not in new]
    if not new:
        return [Lesson(known, examples)]
    shows_new = np.any([examples.labels.of(word) == YES for word in new], axis=0)
    return [Lesson(known, examples.take(~shows_new)), Lesson(new, examples.take(shows_new))]


def _refine(examples: Examples, rng: np.random.Generator) -> list[Lesson]:
    """Teach every word from a twentieth of the images, and then each again from the rest."""
    vocabulary = examples.labels.vocabulary
    first = rng.random(len(examples)) < _FIRST_LESSON_SHARE
    for word in vocabulary:
        first[rng.choice(np.flatnonzero(examples.labels.of(word) == YES))] = True
    rest = examples.take(~first)
    refined = [Lesson([word], rest) for word in _shuffled(vocabulary.concepts, rng)]
    return [Lesson(vocabulary.concepts, examples.take(first)), *refined]


def _shuffled(items: Sequence[_Item], rng: np.random.Generator) -> list[_Item]:
    return [items[index] for index in rng.permutation(len(items))]
