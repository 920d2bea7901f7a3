"""A learner as an `nn.Module` that takes images or features, and that saves and loads."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from comparelearn.api import evaluation
from comparelearn.api.embedder import Embedder
from comparelearn.api.examples import ImageExamples, as_formula
from comparelearn.api.inputs import Shapes, features_of, shapes_of
from comparelearn.api.model_file import SavedModel, damaged, read_model, write_model
from comparelearn.arrays import FINAL, Features, Floats, sigmoid
from comparelearn.data.labels import Examples
from comparelearn.errors import ComparelearnError
from comparelearn.learners import DEFAULT_LEARNER, LEARNERS, Learner, Resources
from comparelearn.learners.base import no_text_encoder
from comparelearn.learners.neural import NeuralLearner
from comparelearn.learners.per_lesson import new_learner, restore_learner
from comparelearn.logic import Formula, Vocabulary
from comparelearn.metrics.evaluation import compose
from comparelearn.store import BackboneRecord
from comparelearn.training.callbacks import OnStep
from comparelearn.training.lessons import Lesson
from comparelearn.training.strategies import STRATEGIES
from comparelearn.utils.arguments import argument
from comparelearn.utils.paths import absolute
from comparelearn.utils.progress import Progress, silent

EncodeTexts = Callable[[Sequence[str]], Floats]


class _TextSource:
    """Encodes text with the user's function, or else with the backbone of the examples."""

    def __init__(self, given: EncodeTexts | None) -> None:
        self.given = given
        self.embedder: Embedder | None = None

    def __call__(self, texts: Sequence[str]) -> Floats:
        own = self.embedder.encode_texts if self.embedder else no_text_encoder
        return np.asarray((self.given or own)(texts), np.float32)


class ConceptModel(nn.Module):
    """Learns concepts from examples, and then recognises them in images or features.

    Its inputs may be a file, a PIL image, a list of those, `Examples`, or features: an (images,
    width) array or tensor, or a dictionary of them by layer.

    Args:
        learner: The learner's name, such as "orthogonal".
        strategy: The continual-learning strategy's name, such as "der++". By default, the
            learner's own.
        settings: The learner's settings, by name.
        seed: Seeds the weights and the batches.
        encode_texts: Turns a list of texts into a (texts, width) array, for a learner that reads
            text. By default, the text encoder of the backbone that embedded the examples.
        progress: Called with a task's name, the steps done, and the steps in all.
        on_step: Called after each training step of a network, with a `TrainingStep`.

    Attributes:
        learner: The `Learner`.
        network: The learner's `Network`, whose parameters are this module's. It is None for a
            learner in closed form, and before the first lesson.

    Example:
        >>> from comparelearn.api import examples_from_arrays
        >>> examples = examples_from_arrays(np.eye(2), {"color": ["blue", "red"]})
        >>> model = ConceptModel()
        >>> model.learn(examples)
        >>> model.predict([[0.1, 0.9]])
        [{'color': 'red'}]
    """

    def __init__(
        self,
        learner: str = DEFAULT_LEARNER,
        strategy: str | None = None,
        settings: Mapping[str, Any] | None = None,
        *,
        seed: int = 0,
        encode_texts: EncodeTexts | None = None,
        progress: Progress = silent,
        on_step: OnStep | None = None,
    ) -> None:
        super().__init__()
        self._texts = _TextSource(encode_texts)
        self._shapes: Shapes = {}
        kind = LEARNERS[learner]
        resources = Resources(seed, self._texts, progress, on_step=on_step)
        chosen = kind.settings_with(strategy, settings or {})
        in_sequence = strategy is not None and STRATEGIES[strategy].in_sequence
        self.learner = new_learner(kind, chosen, resources, in_sequence)
        self.network: nn.Module | None = None

    @classmethod
    def of(
        cls, learner: Learner, features: Features, backbone: BackboneRecord | None
    ) -> "ConceptModel":
        """Wrap a trained learner. `features` are any of the kind that it was trained on."""
        model = cls()
        model._adopt(learner, shapes_of(features), Embedder.of(backbone) if backbone else None)
        return model

    @property
    def embedder(self) -> Embedder | None:
        """What embeds new images. It is None for a model that was trained on arrays."""
        return self._texts.embedder

    @property
    def concepts(self) -> list[str]:
        """The taught concepts, sorted by attribute and word: the columns of the outputs."""
        return [*map(self._vocabulary.name, self._vocabulary)]

    def learn(self, lesson: Lesson | Examples) -> None:
        """Teach one lesson.

        Args:
            lesson: A lesson from `make_lessons`, or examples, to teach all of their concepts.
        """
        if not isinstance(lesson, Lesson | Examples):
            raise ComparelearnError(
                f"`learn` takes one lesson, or examples, not a {type(lesson).__name__}."
            )
        lesson = Lesson.of(lesson) if isinstance(lesson, Examples) else lesson
        examples, shapes, embedder = lesson.examples, self._shapes, self.embedder
        if shapes and not self.learner.continues:
            raise ComparelearnError(
                f"The learner {self.learner.name} takes only one lesson. Give it all the examples "
                f"at once, or give the model {argument('strategy', 'sequential')} to fit each "
                "concept on its own."
            )
        if shapes:
            self._features(examples)
        else:
            shapes = shapes_of(examples.features)
            embedder = examples.embedder if isinstance(examples, ImageExamples) else None
        self._texts.embedder = embedder
        with torch.enable_grad():
            self.learner.learn(lesson)
        self._adopt(self.learner, shapes, embedder)

    def forward(self, inputs: Any) -> Tensor:
        """Return the (images, concepts) log-odds of each concept on its own.

        A network's have gradients for its parameters, and for features that are given as tensors.
        """
        learner, columns = self.learner, [*map(self.learner.vocabulary.column, self._taught())]
        features = self._features(inputs)
        if not (isinstance(learner, NeuralLearner) and learner.calibration):
            return _tensor(learner.log_odds(features))[:, columns]
        if isinstance(inputs, Tensor | Mapping):
            features = {FINAL: inputs} if isinstance(inputs, Tensor) else inputs  # type: ignore[dict-item]
        scores = learner.differentiable_scores({n: _tensor(features[n]) for n in learner.layers})
        scale, bias = map(_tensor, (learner.calibration.scale, learner.calibration.bias))
        return (scores * scale + bias)[:, columns]

    def predict(self, inputs: Any) -> list[dict[str, str | None]]:
        """Return each image's likeliest word for each attribute, or None for "none of these"."""
        outcomes, best = self._outcomes(inputs), []
        for name, concepts in self.learner.vocabulary.attributes.items():
            words = [*(concept.word for concept in concepts), None]
            best.append([(name, words[column]) for column in outcomes[name].argmax(axis=1)])
        return [dict(sorted(pairs)) for pairs in zip(*best, strict=True)]

    def predict_proba(self, inputs: Any, formulas: Sequence[str | Formula] | None = None) -> Floats:
        """Return probabilities, in which an attribute's values exclude each other.

        Args:
            inputs: Images or features.
            formulas: Formulas such as "red and not cube". By default, the `concepts`.

        Returns:
            An (images, formulas) array.
        """
        taught = self._taught()
        texts = [formulas] if isinstance(formulas, str) else formulas
        asked = [as_formula(each, taught) for each in texts] if texts else taught.concepts
        return sigmoid(compose(asked, self._outcomes(inputs), self.learner.vocabulary))

    def evaluate(self, examples: Examples, whole_formulas: bool = False) -> dict[str, Any]:
        """Measure MAR and LPR among the concepts taught so far.

        Args:
            examples: Test examples. Those with an unknown or an untaught value are left out.
            whole_formulas: Whether LPR ranks the learner's own score for each formula. Otherwise
                a formula is composed from its words' probabilities, if any words are taught.

        Returns:
            "images": how many were used. "mar": by attribute, and "all". "lpr": by operator, and
            "total".
        """
        if not isinstance(examples, Examples):
            raise ComparelearnError("`evaluate` takes examples, such as `load_examples` returns.")
        self._features(examples)
        return evaluation.evaluate(self.learner, examples, whole_formulas)

    def save(self, path: str | os.PathLike[str], resumable: bool = True) -> None:
        """Write the model to one safetensors file.

        Args:
            path: The file. It may replace an earlier model, but no other file.
            resumable: Whether to keep the replay buffer and the optimiser's state, which further
                lessons need. They make the file larger, and reveal features of the examples.
        """
        self._check_trained()
        tree = self.learner.to_tree()
        if not resumable:
            copy = restore_learner(tree, self.learner.resources)
            copy.forget_training()
            tree = copy.to_tree()
        backbone = self.embedder.record() if self.embedder else None
        write_model(Path(absolute(path)), SavedModel(tree, self._shapes, backbone))

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        backbone: str | os.PathLike[str] | None = None,
        device: str | None = None,
        encode_texts: EncodeTexts | None = None,
        on_step: OnStep | None = None,
    ) -> "ConceptModel":
        """Read a model that `save` or `comparelearn run` wrote. No code in the file is run.

        Args:
            path: The file.
            backbone: Another name or folder for the same weights, if the recorded one has moved.
            device: Where the backbone runs. By default, the best device available.
            encode_texts: As for the constructor. Only teaching new words needs it.
            on_step: As for the constructor.
        """
        file, model = Path(absolute(path)), cls(encode_texts=encode_texts, on_step=on_step)
        saved = read_model(file)
        embedder = Embedder.of(saved.backbone, backbone, device) if saved.backbone else None
        try:
            learner = restore_learner(saved.learner, model.learner.resources)
            model._adopt(learner, saved.shapes, embedder)
            if model.concepts:  # Run it once, so that parts that do not fit together show now.
                ones = {n: np.ones((1, *shape), np.int8) for n, shape in saved.shapes.items()}
                model.predict(ones)
        except (LookupError, TypeError, ValueError, AttributeError, RuntimeError) as error:
            raise damaged(file, f"its learner cannot be restored ({error!r})") from error
        return model

    def extra_repr(self) -> str:
        return f"learner={self.learner.name!r}, concepts={len(self.concepts)}"

    @property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(sorted(self.learner.vocabulary))

    def _adopt(self, learner: Learner, shapes: Shapes, embedder: Embedder | None) -> None:
        self.learner, self._shapes, self._texts.embedder = learner, shapes, embedder
        self.network = learner.network if isinstance(learner, NeuralLearner) else None
        self.eval()

    def _check_trained(self) -> None:
        if not self._shapes:
            raise ComparelearnError("The model has not had a lesson yet. Call `learn` first.")

    def _taught(self) -> Vocabulary:
        self._check_trained()
        if not self.concepts:
            raise ComparelearnError("The model has been taught only formulas. Teach it words too.")
        return self._vocabulary

    def _outcomes(self, inputs: Any) -> dict[str, Floats]:
        self._taught()
        return self.learner.outcomes(self._features(inputs))

    def _features(self, inputs: Any) -> Features:
        """Embed images or check features, and refuse any that the model was not trained on."""
        self._check_trained()
        if any(
            each.device.type != "cpu" or each.dtype != torch.float32 for each in self.parameters()
        ):
            raise ComparelearnError(
                "The network runs on the CPU in float32: move it back. Only the backbone takes a "
                f"{argument('device')}."
            )
        needed = {layer: self._shapes[layer] for layer in (FINAL, *self.learner.layers)}
        return features_of(inputs, self.embedder, needed)


def _tensor(values: Any) -> Tensor:
    tensor = values if isinstance(values, Tensor) else torch.tensor(np.array(values))
    return tensor.to("cpu", torch.float32)
