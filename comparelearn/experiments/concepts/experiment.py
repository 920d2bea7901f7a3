"""Train each method with each seed, and score it on each test split."""

import functools
from collections import Counter
from typing import Annotated, Any, NamedTuple

import numpy as np
import pydantic

from comparelearn.experiments.base import Experiment, Findings, Run
from comparelearn.experiments.concepts import galleries, sections, streams
from comparelearn.experiments.concepts.method import Method
from comparelearn.experiments.concepts.scoring import SplitScorer
from comparelearn.experiments.concepts.training_run import TrainingRun
from comparelearn.experiments.datasets import Dataset, load_dataset
from comparelearn.experiments.session import Session
from comparelearn.experiments.trial import TrialContext
from comparelearn.learners import LEARNERS, Learner, Resources
from comparelearn.learners.networks.skills import Skills
from comparelearn.logic import parse
from comparelearn.metrics import continual
from comparelearn.metrics.evaluation import values_of
from comparelearn.training.strategies import STRATEGIES, Strategy

_RESULT_FORMAT = 2
"""Increase it when a trial's result gains a field, so that older results are not reused."""


class _Trial(NamedTuple):
    """One method and seed. It holds the classes, so that a cluster's workers get a plugin's."""

    method: Method
    seed: int
    learner: type[Learner]
    strategy: type[Strategy]

    @classmethod
    def of(cls, method: Method, seed: int) -> "_Trial":
        return cls(method, seed, LEARNERS[method.learner], STRATEGIES[method.strategy])


class ConceptExperiment(Experiment):
    methods: Annotated[dict[str, Method], pydantic.Field(min_length=1)]
    only: list[str] | None = None
    """The methods to run, by their keys."""
    attributes: list[str] | None = None
    train: str = "train"
    test: list[str] = ["novel", "variation"]
    """Like `train`, this applies only to SOLA. Other data has its own splits, or random ones."""
    validation: bool = False
    """Test on a part cut from the training images instead, to choose settings."""
    long_formulas: bool = False
    queries: list[str] = []
    """The queries whose hits the report shows. By default, some are made from the vocabulary."""

    @pydantic.model_validator(mode="after")
    def _check_names(self) -> "ConceptExperiment":
        all_skipped = self.only is None and all(each.skip for each in self.methods.values())
        if all_skipped or self.only == [] or set(self.only or []) - set(self.methods):
            raise ValueError(f"`only` must name some of: {', '.join(self.methods)}")
        names = Counter(
            (method.learner, method.strategy, variant)
            for method in self.methods.values()
            for variant in filter(None, (method.variant, method.also_raw))
        )
        if repeated := [name for name, count in names.items() if count > 1]:
            raise ValueError(f"two methods are both {', '.join(repeated[0])}: name a `variant`")
        return self

    def run(self, session: Session) -> Findings:
        splits = self.train, self.test
        data = load_dataset(session, self.data, self.attributes, splits, self.validation)
        queries = [parse(query, data.train.examples.labels.vocabulary) for query in self.queries]
        chosen = self.only or [key for key, method in self.methods.items() if not method.skip]
        shared = _RESULT_FORMAT, data.digest, self.long_formulas
        trials = [
            ([shared, method.identity(), seed], _Trial.of(method, seed))
            for number, seed in enumerate(self.seeds)
            for key, method in self.methods.items()
            if key in chosen and number < (method.seeds or len(self.seeds))
        ]
        results = list(session.once_each(functools.partial(self._trial, data), trials))
        runs = [run for result in results for run in result["runs"]]
        parts = [
            *sections.sections(runs, data.train.examples.labels),
            *streams.sections(runs),
            *galleries.sections(results, data, queries),
        ]
        return Findings(runs, data.description, parts)

    def _trial(self, data: Dataset, trial: _Trial, context: TrialContext) -> dict[str, Any]:
        method, seed = trial.method, trial.seed
        LEARNERS.register(trial.learner)
        STRATEGIES.register(trial.strategy)
        train, tests = data.train.examples, {k: split.examples for k, split in data.tests.items()}
        resources = Resources(seed, context.encode_texts, context.progress)
        training = TrainingRun(method, train, resources, context.checkpoint)
        training.run(test=next(iter(tests.values())))
        words = values_of(train.labels)
        scorers = {
            name: SplitScorer(training.learner, split, words) for name, split in tests.items()
        }
        rankings = {method.variant: method.ranking, method.also_raw: "raw"}
        runs = [
            _describe(method, variant, seed, training)
            | {
                "splits": {
                    name: scorer.score(ranking, training.withheld, self.long_formulas)
                    for name, scorer in scorers.items()
                }
            }
            for variant, ranking in rankings.items()
            if variant
        ]
        return {"runs": runs, "outcomes": list(next(iter(scorers.values())).outcomes.values())}


def _describe(method: Method, variant: str, seed: int, training: TrainingRun) -> Run:
    learner = training.learner
    run: Run = {
        "learner": method.learner,
        "strategy": method.strategy,
        "variant": variant,
        "seed": seed,
        "parameters": learner.parameter_count(),
        "seconds": round(training.seconds, 2),
    }
    if training.in_sequence:
        matrix, words = np.array(training.accuracy_matrix), training.words
        by_word = zip(words, zip(*training.value_accuracies, strict=True), strict=True)
        run |= {
            "lessons": [", ".join(map(str, lesson.formulas)) for lesson in training.lessons],
            "accuracy_matrix": matrix.round(4).tolist(),
            "forgetting": continual.forgetting(matrix),
            "value_accuracy": {
                words.name(word): [share and round(share, 4) for share in shares]
                for word, shares in by_word
            },
            "value_forgetting": continual.value_forgetting(
                np.array(training.value_accuracies, float)
            ),
            "backward_transfer": continual.backward_transfer(matrix),
            "forward_transfer": continual.forward_transfer(matrix),
            "buffer_bytes": learner.buffer_bytes(),
        }
    if isinstance(learner, Skills) and len(learner.vocabulary):
        names = map(learner.vocabulary.name, learner.vocabulary)
        allocation = learner.allocation().astype(float).round(4).tolist()
        run["skill_allocation"] = dict(zip(names, allocation, strict=True))
    return run
