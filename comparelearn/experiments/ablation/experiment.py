"""Config `ablation`: train each comparison's two methods with the same seeds, and pair them up."""

import time
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pydantic
import scipy.stats

from comparelearn.experiments.ablation import studies
from comparelearn.experiments.ablation.method import AblationMethod, Comparison, Measure
from comparelearn.experiments.base import Findings, Run
from comparelearn.experiments.concepts.scoring import SplitScorer
from comparelearn.experiments.concepts.training_run import TrainingRun
from comparelearn.experiments.datasets import Dataset
from comparelearn.experiments.learners.experiment import LearnerExperiment
from comparelearn.experiments.report import Figure, Section, Table
from comparelearn.experiments.session import Session, Tree
from comparelearn.experiments.trial import Checkpoint
from comparelearn.learners import LEARNERS, Learner, Resources
from comparelearn.metrics.continual import value_forgetting
from comparelearn.metrics.evaluation import values_of

_HEADINGS: dict[Measure, str] = {
    "mar": "MAR",
    "disturbance": "value forgetting",
    "edits": "right edits",
    "withheld_lpr": "LPR",
    "new_auc": "AUC",
    "new_map": "mAP",
    "parameters": "parameters",
    "skills_used": "skills in use",
}
_CONFIDENCE = 0.95


class AblationExperiment(LearnerExperiment[AblationMethod]):
    methods: dict[str, AblationMethod] = pydantic.Field(default={}, max_length=0)
    comparisons: dict[str, Comparison] = pydantic.Field(min_length=1)
    save_models: bool = False

    @pydantic.model_validator(mode="after")
    def _check_names(self) -> Self:
        if set(self.only or []) - set(self.comparisons) or self.only == [] or self.more_data:
            names = ", ".join(self.comparisons)
            raise ValueError(f"it takes no `more_data`, and `only` must name some of: {names}")
        return self

    def run(self, session: Session) -> Findings:
        data = self.load_data(session)
        results = iter(self.run_trials(session, data, None))
        runs = [
            next(results)["runs"][0] | {"variant": variant}
            for _ in self.seeds
            for variant in self._chosen()
        ]
        rows = [
            [each.part, each.where, _HEADINGS[measure], *_paired(runs, key, measure)]
            for key, each in self._comparisons().items()
            for measure in each.measures
        ]
        header = ["part", "setting", "measure", "with", "without", "difference", "from", "to"]
        text = (
            f"Both methods of a row have the same {len(self.seeds)} seeds, which decide the "
            f"lessons' order and the images drawn. The last two columns are the {_CONFIDENCE:.0%} "
            "interval of the paired difference, by Student's t. It covers the seeds, and not the "
            "choice of test images."
        )
        title = "What each part adds"
        section = Section(title, text, [Table(title, header, rows)])
        return Findings(runs, data.description, [section], self.has_text(data))

    def train_and_score(
        self, data: Dataset, method: AblationMethod, resources: Resources, checkpoint: Checkpoint
    ) -> tuple[Learner, Tree]:
        train, test, started = data.train.examples, data.watched, time.perf_counter()
        rng = np.random.default_rng(resources.seed)
        if method.confounded:
            train, test = studies.confounded(train, test, method.confounded, rng)
        measured: dict[str, Any]
        if (images := method.new_word_images) is not None:
            learner = LEARNERS[method.learner](method.learner_settings(), resources)
            measured = studies.learn_new_words(learner, train, test, images, rng)
        else:
            training = TrainingRun(method, train, resources, checkpoint)
            training.run(test)
            learner, accuracies = training.learner, np.array(training.value_accuracies, float)
            scorer = SplitScorer(learner, test, values_of(train.labels))
            scored = scorer.score(method.ranking, training.withheld, long_formulas=False)
            measured = {
                "mar": scored.get("mar", {}).get("all"),
                "withheld_lpr": scored.get("lpr_withheld", {}).get("total"),
                "disturbance": value_forgetting(accuracies) if training.in_sequence else None,
                "edits": studies.edit_accuracy(learner, test, rng),
                "skills_used": studies.skills_used(learner),
            }
        run = method.model_dump(include={"learner", "strategy"}) | {"seed": resources.seed}
        return learner, {
            "runs": [run | measured | {"seconds": round(time.perf_counter() - started, 2)}]
        }

    def _comparisons(self) -> dict[str, Comparison]:
        return {key: self.comparisons[key] for key in self.only or self.comparisons}

    def _chosen(self) -> dict[str, AblationMethod]:
        return {
            f"{key}, {side}": method
            for key, each in self._comparisons().items()
            for side, method in each.sides().items()
        }


def paired_interval(differences: Sequence[float]) -> tuple[float, float] | None:
    """None for a single difference."""
    if len(differences) < 2:
        return None
    reach = scipy.stats.t.ppf((1 + _CONFIDENCE) / 2, len(differences) - 1)
    mean, error = np.mean(differences), scipy.stats.sem(differences)
    return float(mean - reach * error), float(mean + reach * error)


def _paired(runs: Sequence[Run], key: str, measure: Measure) -> list[Figure | None]:
    """The two means, their difference, and its interval."""
    sides = np.array(
        [
            [run.get(measure) for run in runs if run["variant"] == f"{key}, {side}"]
            for side in ("with", "without")
        ],
        float,
    )
    differences = sides[0] - sides[1]
    values = (
        *sides.mean(axis=1),
        differences.mean(),
        *(paired_interval(differences) or [np.nan] * 2),
    )
    digits = 0 if measure == "parameters" else 3
    return [None if np.isnan(each) else Figure(float(each), digits=digits) for each in values]
