"""Config `czsl`: choose each test image's pair, among seen and unseen ones."""

from typing import Any

import numpy as np

from comparelearn.arrays import Floats, Ints
from comparelearn.data.labels import Examples, Labels
from comparelearn.errors import ComparelearnError
from comparelearn.experiments import plots
from comparelearn.experiments.base import Findings, Run
from comparelearn.experiments.concepts.method import Method
from comparelearn.experiments.concepts.sections import at, by_method, table
from comparelearn.experiments.concepts.training_run import TrainingRun
from comparelearn.experiments.datasets import Dataset, pooled
from comparelearn.experiments.learners.experiment import LearnerExperiment
from comparelearn.experiments.report import Plot, Section
from comparelearn.experiments.session import Session, Tree
from comparelearn.experiments.trial import Checkpoint
from comparelearn.inputs.tables.split_names import split_named
from comparelearn.learners import Learner, Resources
from comparelearn.learners.baselines import ZeroShot
from comparelearn.logic import Vocabulary
from comparelearn.metrics import compositional

_WORLDS = {
    "closed": "The answer is one of the pairs that a training or a test image shows.",
    "open": "The answer is any pair of the two attributes' words.",
}
_MEASURES = {"seen": "seen", "unseen": "unseen", "harmonic mean": "harmonic_mean", "AUC": "auc"}
_POINTS_OF_A_CURVE = 101


class CzslExperiment(LearnerExperiment[Method]):
    def run(self, session: Session) -> Findings:
        bundled = {} if self.data or self.attributes else {"attributes": ["color", "shape"]}
        data = self.model_copy(update=bundled).load_data(session)
        if len(names := data.train.examples.labels.vocabulary.attributes) != 2:
            raise ComparelearnError(
                f"A pair has two attributes, and the data has {', '.join(names)}. Choose two, as "
                "in attributes=[color,shape]."
            )
        is_seen = np.isin(_pairs(self._test(data).labels), _pairs(data.train.examples.labels))
        if is_seen.all() or not is_seen.any():
            raise ComparelearnError(
                "The test images must show both pairs that the training images show and pairs that "
                f"they do not. Of {len(is_seen):,}, {is_seen.sum():,} show a seen pair."
            )
        runs = [run for result in self.run_trials(session, data, None) for run in result["runs"]]
        description = f"{data.description} {np.sum(~is_seen):,} test images show an unseen pair."
        sections = [_section(runs, world) for world in _WORLDS]
        return Findings(runs, description, sections, self.has_text(data))

    def train_and_score(
        self, data: Dataset, method: Method, resources: Resources, checkpoint: Checkpoint
    ) -> tuple[Learner, Tree]:
        train, test = data.train.examples, self._test(data)
        training = TrainingRun(method, train, resources, checkpoint)
        training.run(test)
        scores, truth = _pair_scores(training.learner, test), _pairs(test.labels)
        is_seen = np.isin(np.arange(scores.shape[1]), _pairs(train.labels))
        is_shown = is_seen | np.isin(np.arange(scores.shape[1]), truth)
        worlds = {
            "closed": _measures(np.where(is_shown, scores, -np.inf), truth, is_seen),
            "open": _measures(scores, truth, is_seen),
        }
        run = method.model_dump(include={"learner", "strategy", "variant"})
        run |= {"seed": resources.seed, "seconds": round(training.seconds, 2), "worlds": worlds}
        return training.learner, {"runs": [run]}

    def _test(self, data: Dataset) -> Examples:
        """All the test splits as one, but for a validation split beside others."""
        parts = [each for name, each in data.tests.items() if split_named(name) != "validation"]
        words = data.train.examples.labels.vocabulary
        test = pooled([each.examples for each in parts or data.tests.values()], words)
        return test.take(_pairs(test.labels) >= 0)


def _pairs(labels: Labels) -> Ints:
    """(images,): each one's pair, counted through the second attribute first, or -1."""
    (first, rows), (second, columns) = (
        (labels.values(name), len(words)) for name, words in labels.vocabulary.attributes.items()
    )
    has_both = (first >= 0) & (first < rows) & (second >= 0) & (second < columns)
    return np.where(has_both, first * columns + second, -1)


def _pair_scores(learner: Learner, test: Examples) -> Floats:
    """(images, pairs): the log of the words' probabilities, or zero-shot's score of the phrase."""
    words: Vocabulary = test.labels.vocabulary
    states, objects = words.attributes.values()
    if isinstance(learner, ZeroShot):
        phrases = [f"{state} {thing}" for state in states for thing in objects]
        return learner.untaught_log_odds(test.features, phrases)
    outcomes, taught = learner.outcomes(test.features), learner.vocabulary.attributes
    first, second = (
        np.log(outcomes[name][:, [*map(taught[name].index, own)]])
        for name, own in words.attributes.items()
    )
    return np.asarray(first[:, :, np.newaxis] + second[:, np.newaxis]).reshape(len(test), -1)


def _measures(scores: Floats, truth: Ints, is_seen: Any) -> dict[str, Any]:
    seen, unseen = compositional.seen_and_unseen(scores, truth, is_seen)
    kept = np.linspace(0, len(seen) - 1, _POINTS_OF_A_CURVE).round().astype(int)
    curve = np.array([unseen[kept], seen[kept]]).round(4).tolist()
    return compositional.summary(seen, unseen) | {"curve": curve}


def _section(runs: list[Run], world: str) -> Section:
    columns = {heading: at("worlds", world, key) for heading, key in _MEASURES.items()}
    figure, (axes,) = plots.panels(1, width=6)
    for name, (run, *_) in by_method(runs).items():
        axes.plot(*run["worlds"][world]["curve"], label=plots.literal(name))
    axes.set(xlabel="unseen accuracy", ylabel="seen accuracy", xlim=(0, 1.02), ylim=(0, 1.02))
    plots.add_legend(figure)
    text = (
        f"{_WORLDS[world]} A bias on the unseen pairs trades one accuracy for the other. The table "
        "has the best of each, their best harmonic mean, and the area under the curve."
    )
    title = f"The {world} world"
    return Section(title, text, [table(title, runs, columns), Plot.of("The first seed", figure)])
