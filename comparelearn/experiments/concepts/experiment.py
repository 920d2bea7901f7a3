"""Train each method with each seed, and score it on each test split."""

import numpy as np

from comparelearn.experiments.base import Findings, Run
from comparelearn.experiments.concepts import galleries, sections, streams
from comparelearn.experiments.concepts.method import Method
from comparelearn.experiments.concepts.scoring import SplitScorer
from comparelearn.experiments.concepts.training_run import TrainingRun
from comparelearn.experiments.datasets import Dataset
from comparelearn.experiments.learners.experiment import LearnerExperiment
from comparelearn.experiments.session import Session, Tree
from comparelearn.experiments.trial import Checkpoint
from comparelearn.learners import Learner, Resources
from comparelearn.learners.networks.skills import Skills
from comparelearn.logic import parse_concepts
from comparelearn.metrics import continual
from comparelearn.metrics.evaluation import values_of


class ConceptExperiment(LearnerExperiment[Method]):
    long_formulas: bool = False
    queries: list[str] = []
    """The queries whose hits the report shows. By default, some are made from the vocabulary."""

    def run(self, session: Session) -> Findings:
        data = self.load_data(session)
        shown = next(iter(data.tests.values())).examples.labels.vocabulary
        queries = [parse_concepts(query, shown) for query in self.queries]
        results = self.run_trials(session, data, self.long_formulas)
        runs = [run for result in results for run in result["runs"]]
        parts = [
            *sections.sections(runs, data.train.examples.labels.only(shown)),
            *streams.sections(runs),
            *(galleries.sections(results, data, queries) if data.train.paths else []),
        ]
        return Findings(runs, data.description, parts, self.has_text(data))

    def train_and_score(
        self, data: Dataset, method: Method, resources: Resources, checkpoint: Checkpoint
    ) -> tuple[Learner, Tree]:
        train, tests = data.train.examples, {k: split.examples for k, split in data.tests.items()}
        training = TrainingRun(method, train, resources, checkpoint)
        training.run(test=data.watched)
        scorers = {
            name: SplitScorer(
                training.learner, split, values_of(train.labels.only(split.labels.vocabulary))
            )
            for name, split in tests.items()
        }
        rankings = {method.variant: method.ranking, method.also_raw: "raw"}
        runs = [
            _describe(method, variant, resources.seed, training)
            | {
                "splits": {
                    name: scorer.score(ranking, training.withheld, self.long_formulas)
                    for name, scorer in scorers.items()
                }
            }
            for variant, ranking in rankings.items()
            if variant
        ]
        outcomes = list(next(iter(scorers.values())).outcomes.values())
        return training.learner, {"runs": runs, "outcomes": outcomes}


def _describe(method: Method, variant: str, seed: int, training: TrainingRun) -> Run:
    learner = training.learner
    run: Run = {
        "learner": method.learner,
        "strategy": method.strategy,
        "variant": variant,
        "train_on": method.train_on,
        "seed": seed,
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
        }
    if isinstance(learner, Skills) and len(learner.vocabulary):
        names = map(learner.vocabulary.name, learner.vocabulary)
        allocation = learner.allocation().astype(float).round(4).tolist()
        run["skill_allocation"] = dict(zip(names, allocation, strict=True))
    return run
