"""The base class of the learners that train a neural network."""

import copy
import functools
import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, ClassVar

import numpy as np
import pydantic
import torch
from torch import Tensor

from comparelearn.arrays import FINAL, MIDDLE, STATES, Features, Floats, unit_rows
from comparelearn.data.batches import ComparisonBatches
from comparelearn.data.labels import Examples
from comparelearn.learners.base import Learner, Resources
from comparelearn.logic import NO, UNKNOWN, YES, Concept, Formula, Vocabulary, families
from comparelearn.logic.formula import from_json, to_json
from comparelearn.scoring.calibration import Calibration, fit_platt
from comparelearn.settings import Settings
from comparelearn.training.input_scaling import Scaling
from comparelearn.training.lessons import Lesson
from comparelearn.training.loop import Trainer, TrainingSettings, seeded
from comparelearn.training.network import Network
from comparelearn.training.sampler import BatchSampler
from comparelearn.training.task_texts import WordEmbeddings
from comparelearn.utils.parallel import one_blas_thread

_IMAGES_AT_ONCE = 256
_CALIBRATION_PAIRS = 512
_IMAGES_TO_SCALE = 2048
_MIN_IMAGES_TO_DAMP = 40
# Extra parts of a seed. They are far from the rounds' numbers, which count from 0.
_SETTING_UP, _CALIBRATING = 2**31, 2**31 + 1


class NeuralSettings(TrainingSettings):
    """The training loop's settings, and how the network's inputs are prepared."""

    middle_layer: bool = False
    """Whether the input also holds the backbone's middle layer, if it has one."""
    middle_weight: pydantic.PositiveFloat = 1.0
    """What the middle layer's features are multiplied by, once they are standardised."""
    standardise: bool = False
    """Whether inputs are standardised. The statistics come from the first lesson, and then stay."""
    damped: pydantic.NonNegativeInt = 0
    """How many principal components of the standardised inputs are scaled down."""


class NeuralLearner(Learner):
    """A learner that trains a `Network`. A subclass sets `name` and implements `build`.

    It provides comparison batches, the training loop, every strategy, calibration and saving.

    Args:
        settings: An instance of the class's `settings_type`. By default, its defaults.
        resources: The seed, CLIP's text encoder, and callbacks for progress and checkpoints.

    Example:
        >>> from comparelearn.data.labels import Labels
        >>> from comparelearn.learners.networks.heads import HeadsNetwork
        >>> class MyLearner(NeuralLearner):
        ...     name = "mine"
        ...
        ...     def build(self, width):
        ...         return HeadsNetwork(width)
        >>> labels = Labels.from_columns({"color": ["blue", "red"]})
        >>> examples = Examples({"final": np.eye(2, dtype=np.float32)}, labels)
        >>> learner = MyLearner(NeuralSettings(rounds=1, steps=5))
        >>> learner.fit(examples)
        >>> learner.scores(examples.features).argmax(axis=1).tolist()
        [0, 1]
    """

    settings_type: ClassVar[type[Settings]] = NeuralSettings
    continues = True

    def __init__(
        self, settings: Settings | None = None, resources: Resources | None = None
    ) -> None:
        super().__init__(settings, resources)
        self._tasks: dict[Formula, int] = {}
        self._platt: dict[Concept, tuple[float, float]] = {}
        self._priors: dict[str, list[float]] = {}
        self._words = WordEmbeddings(self.resources.encode_texts)
        self._scaling, self._final_width = Scaling.none(0), 0
        self._last_inputs: tuple[Features, Tensor] = {}, torch.empty(0)

    @abstractmethod
    def build(self, width: int) -> Network:
        """Create the network, which has no task yet. It is called at the first lesson.

        Args:
            width: The number of input features of one image.
        """

    @property
    def network(self) -> Network:
        return self.trainer.network

    @functools.cached_property
    def text_width(self) -> int:
        """The width of a text embedding, for `build`. Reading it needs a text encoder."""
        return len(self.resources.encode_texts(["a photo"])[0])

    def fit(self, examples: Examples) -> None:
        """Learn every concept of the examples, in one lesson."""
        self.learn(Lesson.of(examples))

    def learn(self, lesson: Lesson) -> None:
        """Train the network on one more lesson, and calibrate that lesson's concepts.

        Args:
            lesson: The concepts or formulas to learn, and the examples to learn them from.
        """
        examples = lesson.examples.with_contrast()
        shares = self.settings.wrong_labels, self.settings.unpaired
        sources = [ComparisonBatches(each, examples.labels, *shares) for each in lesson.formulas]
        earlier = [*self._tasks]
        if not earlier:
            self._start(examples, sources)
        with seeded(self.trainer.seed, self.trainer.lessons_done, _SETTING_UP):
            self._add_tasks(self.network, self._tasks, lesson.formulas)
        tasks = [self._tasks[formula] for formula in lesson.formulas]
        if examples.features is not self._last_inputs[0]:  # Lessons often share their features.
            self._last_inputs = examples.features, self._inputs(examples.features)
        by_task = dict(zip(tasks, sources, strict=True))
        presumed = examples is not lesson.examples
        sampler = BatchSampler(self._last_inputs[1], by_task, presumed, earlier)
        self.trainer.teach(sampler)
        if not self.shares_weights:  # No later lesson trains these weights again.
            self.trainer.forget_optimiser()
        self.vocabulary = Vocabulary([*self.vocabulary, *lesson.vocabulary])
        self._calibrate(lesson, sampler)
        for formula in (each for each in lesson.formulas if not isinstance(each, Concept)):
            true, false = (np.sum(examples.labels.of(formula) == side) for side in (YES, NO))
            self._priors.setdefault(families.operator(formula), []).append(math.log(true / false))

    def scores(self, features: Features) -> Floats:
        return self.formula_scores(features, self.vocabulary.concepts)

    @torch.no_grad()
    def formula_scores(self, features: Features, formulas: Sequence[Formula]) -> Floats:
        network, tasks = self.network, self._tasks
        if not tasks.keys() >= {*formulas}:  # Scoring must not add tasks for good.
            network, tasks = copy.deepcopy(network), dict(tasks)
            with seeded(self.trainer.seed, _SETTING_UP):
                self._add_tasks(network, tasks, formulas)
        asked = [tasks[formula] for formula in formulas]
        chunks = self._inputs(features).split(_IMAGES_AT_ONCE)
        return np.asarray(torch.cat([network.table(each, asked) for each in chunks]))

    def differentiable_scores(self, features: Mapping[str, Tensor]) -> Tensor:
        """`scores` in torch, with gradients for the network's parameters and for the features."""
        tasks = [self._tasks[concept] for concept in self.vocabulary]
        return self.network.table(self._torch_inputs(features), tasks)

    def formula_priors(self, formulas: Sequence[Formula]) -> Floats:
        """-> (formulas,): the prior log-odds of each formula's operator.

        Half of every batch is true, while an AND rarely is. The prior corrects for that: it is the
        mean log-odds of being true among the taught formulas with the same operator.
        """
        if not self.network.scores_are_log_odds:
            return super().formula_priors(formulas)
        return np.array([np.mean(self._priors.get(families.operator(f), 0.0)) for f in formulas])

    def forget_training(self) -> None:
        """Drop the replay buffer and the optimiser's state, which both reveal the examples."""
        self.trainer = self._trainer_of(self.network)

    def parameter_count(self) -> int:
        return sum(each.numel() for each in self.network.parameters())

    def buffer_images(self) -> int:
        return self.trainer.strategy.buffer_images()

    def buffer_bytes(self) -> int:
        return self.trainer.strategy.buffer_bytes()

    def state(self) -> dict[str, Any]:
        return {
            "scaling": asdict(self._scaling),
            "text_width": vars(self).get("text_width", 0),
            "final_width": self._final_width,
            "tasks": [*map(to_json, self._tasks)],
            "priors": copy.deepcopy(self._priors),
            "words": self._words.state(),
            "network": {k: v.numpy().copy() for k, v in self.network.state_dict().items()},
            "trainer": self.trainer.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._scaling, self.text_width = Scaling(**state["scaling"]), state["text_width"]
        self._priors, self._final_width = state["priors"], state.get("final_width", 0)
        self._words.restore(state["words"])
        self._build_trainer()
        with seeded(_SETTING_UP):
            self._add_tasks(self.network, self._tasks, [*map(from_json, state["tasks"])])
        self.network.load_state_dict({k: torch.tensor(v) for k, v in state["network"].items()})
        self.trainer.restore(state["trainer"])
        if self.calibration:
            platt = zip(self.calibration.scale, self.calibration.bias, strict=True)
            self._platt = dict(zip(self.vocabulary, platt, strict=True))

    def _start(self, examples: Examples, sources: list[ComparisonBatches]) -> None:
        has_middle = self.settings.middle_layer and MIDDLE in examples.features
        self.layers = [FINAL, MIDDLE] if has_middle else [FINAL]
        self._final_width = examples.features[FINAL].shape[1]
        inputs = self._unscaled(examples.features)
        self._scaling = Scaling.none(inputs.shape[1])
        if self.settings.standardise:
            self._scaling = self._fit_scaling(inputs, examples, sources)
        self._build_trainer()

    def _fit_scaling(
        self, inputs: Floats, examples: Examples, sources: list[ComparisonBatches]
    ) -> Scaling:
        labels, rng = examples.labels, np.random.default_rng(self.resources.seed)
        known = np.any([labels.of(each.formula) != UNKNOWN for each in sources], axis=0)
        # With few images that show any concept, a principal component may be the concept itself.
        shown = int((labels.truth[known] == YES).any(axis=1).sum())
        directions = min(self.settings.damped, max(0, shown - _MIN_IMAGES_TO_DAMP) // 4)
        if self.settings.unpaired and directions:  # Batches then hold any labelled image.
            sample = inputs[rng.permutation(np.flatnonzero(known))[:_IMAGES_TO_SCALE]]
        else:
            sampler = BatchSampler(torch.from_numpy(inputs), dict(enumerate(sources)))
            sample = sampler.sample(rng).numpy()
        weights = np.ones(inputs.shape[1], np.float32)
        weights[self._final_width :] = self.settings.middle_weight
        with one_blas_thread():
            return Scaling.fit(sample, directions, weights)

    def _build_trainer(self) -> None:
        with seeded(self.resources.seed, _SETTING_UP):
            self.trainer = self._trainer_of(self._built().eval())

    def _built(self) -> Network:
        return self.build(len(self._scaling.centre))

    def _trainer_of(self, network: Network) -> Trainer:
        resources = self.resources
        hooks = resources.progress, resources.checkpoint, resources.on_step
        return Trainer(network, self.settings, resources.seed, *hooks)

    def _add_tasks(
        self, network: Network, tasks: dict[Formula, int], formulas: Sequence[Formula]
    ) -> None:
        if new := [formula for formula in dict.fromkeys(formulas) if formula not in tasks]:
            network.add_tasks(new, self._words)
            tasks.update({formula: index for index, formula in enumerate(new, len(tasks))})

    def _unscaled(self, features: Features) -> Floats:
        layers = (features[layer] for layer in self.layers)
        parts = [*map(unit_rows, layers)] if self.settings.standardise else list(layers)
        return np.hstack(parts, dtype=np.float32)

    def _inputs(self, features: Features) -> Tensor:
        with one_blas_thread():
            return torch.from_numpy(self._scaling(self._unscaled(features)))

    def _torch_inputs(self, features: Mapping[str, Tensor]) -> Tensor:
        return self._scaling.in_torch()(torch.hstack(self._whole_layers(features)))

    def _whole_layers(self, features: Mapping[str, Tensor]) -> list[Tensor]:
        parts = [features[layer] for layer in self.layers if layer != STATES]
        return [*map(torch.nn.functional.normalize, parts)] if self.settings.standardise else parts

    @torch.no_grad()
    def _calibrate(self, lesson: Lesson, sampler: BatchSampler) -> None:
        """Fit Platt scaling for the lesson's concepts. Earlier concepts keep theirs."""
        rng = np.random.default_rng([self.trainer.seed, self.trainer.lessons_done, _CALIBRATING])
        distinct = len(lesson.examples)
        for concept in lesson.vocabulary:
            self._platt[concept] = self.network.log_odds_scale, 0.0
            if not self.network.scores_are_log_odds:
                batch = sampler.draw([self._tasks[concept]], _CALIBRATION_PAIRS, rng)
                scores = self.network(batch.inputs, batch.tasks)[0].numpy()
                self._platt[concept] = fit_platt(
                    scores, batch.truth[0].numpy() > 0, distinct=distinct
                )
        taught = lesson.vocabulary.attributes
        exhaustive = (
            [a for a in self.calibration.exhaustive if a not in taught] if self.calibration else []
        )
        exhaustive += filter(lesson.examples.is_exhaustive, taught)
        scale, bias = np.array([self._platt[c] for c in self.vocabulary]).reshape(-1, 2).T
        self.calibration = Calibration(scale, bias, exhaustive)
