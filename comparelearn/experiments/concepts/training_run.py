"""Train one learner on its stream of lessons, resuming from a checkpoint if there is one."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from comparelearn.arrays import Floats
from comparelearn.data.labels import Examples
from comparelearn.experiments.concepts.method import Method
from comparelearn.experiments.trial import Checkpoint
from comparelearn.learners import LEARNERS, Learner, Resources
from comparelearn.learners.per_lesson import new_learner
from comparelearn.logic import NO, UNKNOWN, YES, Concept, Formula, families
from comparelearn.metrics.continual import balanced_accuracy, value_accuracy
from comparelearn.metrics.evaluation import values_of
from comparelearn.training import scenarios
from comparelearn.training.lessons import Lesson
from comparelearn.training.strategies import STRATEGIES


class TrainingRun:
    """The training of one method with one seed."""

    def __init__(
        self, method: Method, train: Examples, resources: Resources, checkpoint: Checkpoint
    ) -> None:
        self.in_sequence = STRATEGIES[method.strategy].in_sequence
        rng = np.random.default_rng(resources.seed)
        formulas, self.withheld = _formulas(method, train, rng)
        words = [] if method.train_on == "formulas" else train.labels.vocabulary.concepts
        self.lessons = [Lesson([*words, *formulas], train)]
        if self.in_sequence:
            self.lessons = scenarios.word_lessons(method.scenario, train, rng) if words else []
            self.lessons += scenarios.formula_lessons(formulas, train, rng)
        resources = replace(resources, checkpoint=self._save_if_due)
        kind, settings = LEARNERS[method.learner], method.learner_settings()
        self.learner: Learner = new_learner(kind, settings, resources, self.in_sequence)
        self.accuracy_matrix: list[list[float]] = []
        """One row for each finished lesson."""
        self.value_accuracies: list[list[float | None]] = []
        """After each finished lesson, the `value_accuracy` of each of `words`, if it has one."""
        self.words = train.labels.vocabulary
        self.seconds = 0.0
        """The time spent in training."""
        self._checkpoint = checkpoint if STRATEGIES[method.strategy].can_resume else None
        if saved := checkpoint.load():
            self.learner.load_tree(saved["learner"])
            self.accuracy_matrix, self.seconds = saved["accuracy_matrix"], saved["seconds"]
            unmeasured = [[None] * len(self.words) for _ in self.accuracy_matrix]
            self.value_accuracies = saved.get("value_accuracies", unmeasured)

    def run(self, test: Examples) -> None:
        """Teach the remaining lessons. In a sequence, measure all lessons on `test` after each."""
        for lesson in self.lessons[len(self.accuracy_matrix) :]:
            self._clock = time.perf_counter()
            self.learner.learn(lesson)
            self.seconds += time.perf_counter() - self._clock
            self.accuracy_matrix.append(self._accuracies(test) if self.in_sequence else [])
            self.value_accuracies.append(self._value_accuracies(test) if self.in_sequence else [])
            self._clock = time.perf_counter()
            self._save_if_due()

    def _accuracies(self, test: Examples) -> list[float]:
        tasks = list(dict.fromkeys(task for lesson in self.lessons for task in lesson.formulas))
        verdicts = np.column_stack([*map(test.labels.of, tasks)])
        answers = self._log_odds(test, tasks) > 0
        accuracies = balanced_accuracy(answers, verdicts == YES, verdicts != UNKNOWN)
        of_task = dict(zip(tasks, accuracies, strict=True))
        return [float(np.mean([of_task[task] for task in each.formulas])) for each in self.lessons]

    def _value_accuracies(self, test: Examples) -> list[float | None]:
        taught = self.learner.vocabulary
        outcomes = self.learner.outcomes(test.features) if len(taught) else {}
        found: dict[Concept, float] = {}
        for attribute, words in taught.attributes.items():
            truth = np.column_stack([test.labels.of(word) == YES for word in words])
            shares = value_accuracy(outcomes[attribute][:, :-1], truth)
            found |= {w: float(s) for w, s in zip(words, shares, strict=True) if not np.isnan(s)}
        return [found.get(word) for word in self.words]

    def _log_odds(self, test: Examples, tasks: list[Formula]) -> Floats:
        scores = self.learner.formula_scores(test.features, tasks).astype(float)
        vocabulary, calibration = self.learner.vocabulary, self.learner.calibration
        for column, task in enumerate(tasks):
            if calibration and isinstance(task, Concept) and task in vocabulary:
                own = vocabulary.column(task)
                scores[:, column] = (
                    scores[:, column] * calibration.scale[own] + calibration.bias[own]
                )
        return scores

    def _save_if_due(self) -> None:
        def state() -> dict[str, Any]:
            return {
                "learner": self.learner.to_tree(),
                "accuracy_matrix": self.accuracy_matrix,
                "value_accuracies": self.value_accuracies,
                "seconds": self.seconds + time.perf_counter() - self._clock,
            }

        if self._checkpoint:
            self._checkpoint.save_if_due(state)


def _formulas(
    method: Method, train: Examples, rng: np.random.Generator
) -> tuple[list[Formula], list[Formula]]:
    """-> the formulas to train on, and the others: those withheld, and those of which the
    training images show no true or no false case."""
    if method.train_on == "words":
        return [], []
    formulas = families.patterns(values_of(train.labels))
    drawn = rng.permutation(len(formulas)) < round(method.withheld * len(formulas))
    taught = [
        formula
        for formula, withheld in zip(formulas, drawn, strict=True)
        if not withheld and {YES, NO} <= set(np.unique(train.labels.of(formula)))
    ]
    return taught, [formula for formula in formulas if formula not in taught]
