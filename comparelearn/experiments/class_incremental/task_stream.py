"""Teach one learner task by task, and count its right answers after each."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from comparelearn.arrays import Ints
from comparelearn.data.labels import Examples
from comparelearn.experiments.learners.method import LearnerMethod
from comparelearn.experiments.trial import Checkpoint
from comparelearn.learners import LEARNERS, Learner, Resources
from comparelearn.learners.per_lesson import new_learner
from comparelearn.logic import YES, Concept
from comparelearn.metrics.continual import is_sole_best
from comparelearn.training.scenarios import class_lesson
from comparelearn.training.strategies import STRATEGIES


class TaskStream:
    """One method with one seed. Under `joint`, a new learner gets all the tasks so far."""

    def __init__(
        self, method: LearnerMethod, tasks: Sequence[Sequence[Concept]], resources: Resources
    ) -> None:
        self._method, self._tasks, self._resources = method, tasks, resources
        self._strategy = STRATEGIES[method.strategy]
        self.learner = self._new_learner(resources)
        self.right: list[dict[str, list[int]]] = []
        """After each finished task: split -> the right answers on each task so far."""
        self.seconds = 0.0
        """The time spent in training."""

    def run(self, train: Examples, tests: Mapping[str, Examples], checkpoint: Checkpoint) -> None:
        """Teach the tasks that the checkpoint has not finished. It is saved between tasks."""
        if saved := checkpoint.load():
            self.learner.load_tree(saved["learner"])
            self.right, self.seconds = saved["right"], saved["seconds"]
        for number in range(len(self.right), len(self._tasks)):
            classes = self._tasks[number]
            if not self._strategy.in_sequence:
                classes = [each for task in self._tasks[: number + 1] for each in task]
                self.learner = self._new_learner(_counting_from(number, self._resources))
            started = time.perf_counter()
            self.learner.learn(class_lesson(classes, train))
            self.seconds += time.perf_counter() - started
            self.right.append({name: self._right(test, number) for name, test in tests.items()})
            if self._strategy.can_resume:
                checkpoint.save_if_due(self._state)

    def _new_learner(self, resources: Resources) -> Learner:
        kind, settings = LEARNERS[self._method.learner], self._method.learner_settings()
        return new_learner(kind, settings, resources, self._strategy.in_sequence)

    def _right(self, test: Examples, latest: int) -> list[int]:
        """The learner chooses among all the classes so far, and is not told an image's task."""
        taught = self.learner.vocabulary
        truth = test.labels.only(taught).truth == YES
        is_right = np.zeros(len(test), bool)
        if (seen := truth.any(axis=1)).any():
            [outcomes] = self.learner.outcomes(test.take(seen).features).values()
            is_right[seen] = (is_sole_best(outcomes[:, :-1]) & truth[seen]).any(axis=1)
        return [*map(int, images_by_task(test.take(is_right), self._tasks[: latest + 1]))]

    def _state(self) -> dict[str, Any]:
        return {"learner": self.learner.to_tree(), "right": self.right, "seconds": self.seconds}


def images_by_task(examples: Examples, tasks: Sequence[Sequence[Concept]]) -> Ints:
    """(tasks,): how many of the images show one of each task's classes."""
    return np.array([sum((examples.labels.of(c) == YES).sum() for c in task) for task in tasks])


def _counting_from(task: int, resources: Resources) -> Resources:
    """Report a new learner's steps under the task's number, since its own lessons start at 0."""
    if (log := resources.on_step) is None:
        return resources
    return replace(resources, on_step=lambda step: log(replace(step, lesson=task)))
