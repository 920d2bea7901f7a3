"""Make one lesson, or a stream of them, from examples."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from comparelearn.api.examples import as_formula
from comparelearn.data.labels import Examples
from comparelearn.errors import ComparelearnError
from comparelearn.logic import NO, YES, Formula, families
from comparelearn.logic.grammar import look_up
from comparelearn.metrics.evaluation import values_of
from comparelearn.training import scenarios
from comparelearn.training.lessons import Lesson
from comparelearn.utils.arguments import argument


def make_lesson(formulas: str | Sequence[str | Formula], examples: Examples) -> Lesson:
    """Make a lesson that teaches the given words or formulas.

    Args:
        formulas: One or several, such as "red" or ["red and apple", "not green"].
        examples: The images to learn them from.

    Example:
        model.learn(make_lesson(["red", "green"], train))
    """
    if not (parsed := _parsed(formulas, examples)):
        raise ComparelearnError("A lesson needs at least one word or formula.")
    return Lesson(parsed, examples)


def make_lessons(
    examples: Examples,
    scenario: scenarios.Scenario = "word-by-word",
    *,
    formulas: bool | Sequence[str | Formula] = False,
    seed: int = 0,
) -> list[Lesson]:
    """Make the stream of lessons that an experiment would teach.

    Args:
        examples: The training examples.
        scenario: How the words are divided into lessons.
        formulas: Formulas to teach after the words, twelve in a lesson. True means all that LPR
            asks, if the examples show them both true and false.
        seed: Decides the order.

    Example:
        >>> from comparelearn.api import examples_from_arrays
        >>> examples = examples_from_arrays(np.eye(2), {"color": ["blue", "red"]})
        >>> [str(*lesson.formulas) for lesson in make_lessons(examples)]
        ['blue', 'red']
    """
    if scenario not in (known := get_args(scenarios.Scenario)):
        raise ComparelearnError(
            f"{argument('scenario')} is one of {', '.join(known)}, not {scenario!r}."
        )
    if formulas is True:
        patterns = families.patterns(values_of(examples.labels))
        taught = [each for each in patterns if {YES, NO} <= set(examples.labels.of(each))]
    else:
        taught = _parsed(formulas or [], examples)
    rng = np.random.default_rng(seed)
    words = scenarios.word_lessons(scenario, examples, rng)
    return words + scenarios.formula_lessons(taught, examples, rng)


def make_class_lessons(
    examples: Examples,
    classes_per_task: int,
    *,
    order: Sequence[str] | None = None,
    seed: int = 0,
) -> list[Lesson]:
    """Make a class-incremental stream, in which a lesson holds only its own classes' images.

    Args:
        examples: The training examples. The classes are the values of their one attribute.
        classes_per_task: The classes in a lesson. The first also takes those that are left over.
        order: The classes to teach, in order. By default all, in an order that `seed` decides.
        seed: Decides the order, as it does in an experiment.

    Example:
        >>> from comparelearn.api import examples_from_arrays
        >>> examples = examples_from_arrays(np.eye(4), [*"abcd"])
        >>> lessons = make_class_lessons(examples, 2, order=[*"dcba"])
        >>> [([*map(str, each.formulas)], len(each.examples)) for each in lessons]
        [(['d', 'c'], 2), (['b', 'a'], 2)]
    """
    vocabulary = examples.labels.vocabulary
    classes = vocabulary.concepts
    if order is not None:
        classes = list(dict.fromkeys(look_up(str(name), vocabulary) for name in order))
    if len({each.attribute for each in classes}) != 1:
        raise ComparelearnError(
            f"The classes must be values of one attribute. Load one, with {argument('attributes')}."
        )
    if classes_per_task < 2:
        raise ComparelearnError(f"{argument('classes_per_task')} must be at least 2, to compare.")
    rng = np.random.default_rng(seed) if order is None else None
    tasks = scenarios.class_tasks(classes, classes_per_task, rng)
    return [scenarios.class_lesson(task, examples) for task in tasks]


def _parsed(formulas: str | Sequence[str | Formula], examples: Examples) -> list[Formula]:
    listed = [formulas] if isinstance(formulas, str) else formulas
    return list(dict.fromkeys(as_formula(each, examples.labels.vocabulary) for each in listed))
