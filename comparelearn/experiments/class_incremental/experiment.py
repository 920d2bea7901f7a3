"""Config `class-incremental`: teach each method the classes task by task, in each seed's order."""

from typing import Any

import numpy as np
import pydantic

from comparelearn.arrays import Floats, Ints
from comparelearn.experiments.base import Findings
from comparelearn.experiments.class_incremental import sections
from comparelearn.experiments.class_incremental.classes import as_classes, given_order
from comparelearn.experiments.class_incremental.task_stream import TaskStream, images_by_task
from comparelearn.experiments.datasets import Dataset
from comparelearn.experiments.learners.experiment import LearnerExperiment
from comparelearn.experiments.learners.method import LearnerMethod
from comparelearn.experiments.session import Session, Tree
from comparelearn.experiments.trial import Checkpoint
from comparelearn.learners import Learner, Resources
from comparelearn.logic import Concept, Vocabulary
from comparelearn.metrics.continual import value_forgetting
from comparelearn.training.scenarios import class_tasks


class ClassIncrementalExperiment(LearnerExperiment[LearnerMethod]):
    classes_per_task: int = pydantic.Field(default=10, ge=2)
    """The first task also takes the classes that are left over."""
    order: list[str | pydantic.StrictInt] | None = None
    """The names of all the classes. By default, each seed draws an order."""

    def run(self, session: Session) -> Findings:
        data = as_classes(self.load_data(session))
        self._tasks(data.train.examples.labels.vocabulary, seed=0)  # Refuse a wrong order now.
        results = self.run_trials(session, data, [self.classes_per_task, self.order])
        runs = [run for result in results for run in result["runs"]]
        return Findings(runs, data.description, sections.sections(runs), self.has_text(data))

    def train_and_score(
        self, data: Dataset, method: LearnerMethod, resources: Resources, checkpoint: Checkpoint
    ) -> tuple[Learner, Tree]:
        tests = {name: split.examples for name, split in data.tests.items()}
        tasks = self._tasks(data.train.examples.labels.vocabulary, resources.seed)
        stream = TaskStream(method, tasks, resources)
        stream.run(data.train.examples, tests, checkpoint)
        splits = {
            name: _measures([after[name] for after in stream.right], images_by_task(test, tasks))
            for name, test in tests.items()
        }
        run = method.model_dump(include={"learner", "strategy", "variant"}) | {
            "seed": resources.seed,
            "seconds": round(stream.seconds, 2),
            "tasks": [[each.word for each in task] for task in tasks],
            "splits": splits,
        }
        return stream.learner, {"runs": [run]}

    def _tasks(self, classes: Vocabulary, seed: int) -> list[list[Concept]]:
        if self.order is not None:
            return class_tasks(given_order([*map(str, self.order)], classes), self.classes_per_task)
        return class_tasks(classes.concepts, self.classes_per_task, np.random.default_rng(seed))


def _measures(right: list[list[int]], images: Ints) -> dict[str, Any]:
    """From the right answers on each task so far, after each task, and each task's test images."""
    counts = np.array([row + [np.nan] * (len(images) - len(row)) for row in right], float)
    with np.errstate(invalid="ignore"):  # A task may have no test image.
        matrix, so_far = counts / images, np.nansum(counts, axis=1) / images.cumsum()
    return {
        "average_incremental_accuracy": float(np.nanmean(so_far)),
        "final_accuracy": float(so_far[-1]),
        "forgetting": value_forgetting(matrix),
        "accuracy": _with_nulls(so_far),
        "accuracy_matrix": [*map(_with_nulls, matrix)],
    }


def _with_nulls(shares: Floats) -> list[float | None]:
    return [None if np.isnan(share) else round(float(share), 4) for share in shares]
