"""A learner as an `nn.Module` that takes images or features, and that saves and loads."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from comparelearn.api import evaluation, in_torch
from comparelearn.api.embedder import Embedder
from comparelearn.api.examples import ImageExamples, as_formula, with_untaught_words
from comparelearn.api.inputs import Shapes, features_of, shapes_of, with_states
from comparelearn.arrays import FINAL, Features, Floats, sigmoid, yes_or_no
from comparelearn.data.labels import Examples
from comparelearn.engine.packs import hub
from comparelearn.engine.packs.load import fetch_pack
from comparelearn.engine.packs.models import RESTORING_ERRORS, as_model, model_file_at
from comparelearn.errors import ComparelearnError
from comparelearn.learners import DEFAULT_LEARNER, LEARNERS, Learner, Resources
from comparelearn.learners.base import no_backbone, no_text_encoder
from comparelearn.learners.networks.lora import LoraFront
from comparelearn.learners.neural import NeuralLearner
from comparelearn.learners.packed import Packed
from comparelearn.learners.per_lesson import new_learner, restore_learner
from comparelearn.logic import Concept, Formula, Vocabulary, terms
from comparelearn.metrics.evaluation import compose
from comparelearn.store import BackboneRecord
from comparelearn.store.model_file import IN_FOLDER, SavedModel, damaged, read_model, write_model
from comparelearn.store.pack import MANIFEST
from comparelearn.training.callbacks import OnStep
from comparelearn.training.lessons import Lesson
from comparelearn.training.strategies import STRATEGIES
from comparelearn.utils.arguments import argument
from comparelearn.utils.paths import absolute
from comparelearn.utils.progress import Progress, silent

if TYPE_CHECKING:
    from comparelearn.backbones.on_torch import TorchBackbone
    from comparelearn.scoring.text.reader import TextReader

_LOG = logging.getLogger(__name__)
EncodeTexts = Callable[[Sequence[str]], Floats]


class _Backbone:
    """Gives a learner what it needs of the examples' backbone, which is known at the first lesson.

    Attributes:
        given: The user's text encoder.
        for_texts: A backbone that reads the words of a model that was trained on arrays.
    """

    def __init__(self, given: EncodeTexts | None) -> None:
        self.given = given
        self.embedder: Embedder | None = None
        self.for_texts: Embedder | None = None

    def encode_texts(self, texts: Sequence[str]) -> Floats:
        embedder = self.embedder or self.for_texts
        own = embedder.encode_texts if embedder else no_text_encoder
        return np.asarray((self.given or own)(texts), np.float32)

    def text_reader(self) -> "TextReader | None":
        return self.embedder.text_reader() if self.embedder else None

    def on_torch(self) -> "TorchBackbone":
        return self.embedder.on_torch() if self.embedder else no_backbone()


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
        self._backbone = backbone = _Backbone(encode_texts)
        self._shapes: Shapes = {}
        kind = LEARNERS[learner]
        resources = Resources(
            seed,
            backbone.encode_texts,
            progress,
            on_step=on_step,
            backbone=backbone.on_torch,
            text_reader=backbone.text_reader,
        )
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
        return self._backbone.embedder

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
        if isinstance(self.learner, Packed):
            self.learner.fit(examples)
        if shapes and not self.learner.continues:
            raise ComparelearnError(
                f"The learner {self.learner.name} takes only one lesson. Give it all the examples "
                f"at once, or give the model {argument('strategy', 'sequential')} to fit each "
                "concept on its own."
            )
        examples = with_states(examples, self._adapted_blocks)
        if shapes:
            self._features(examples)
            self._warn_if_it_will_forget()
        else:
            shapes = shapes_of(examples.features)
            embedder = examples.embedder if isinstance(examples, ImageExamples) else None
        self._backbone.embedder = embedder
        with torch.enable_grad():
            self.learner.learn(replace(lesson, examples=examples))
        self._adopt(self.learner, shapes, embedder)

    def forward(self, inputs: Any) -> Tensor:
        """Return the (images, concepts) log-odds of each concept on its own.

        They have gradients for a network's parameters, and for features that are given as tensors.
        `torch.export` takes the model with such features.
        """
        learner, columns = self.learner, [*map(self.learner.vocabulary.column, self._taught())]
        tensors = {FINAL: inputs} if isinstance(inputs, Tensor) else inputs
        is_traced = torch.compiler.is_exporting()  # Then a tensor has no values to check.
        features: Any = tensors if is_traced else self._features(inputs)
        if not in_torch.has_torch_form(learner):
            if is_traced:
                raise ComparelearnError(
                    f"The learner {learner.name} scores in numpy, not in torch."
                )
            return in_torch.as_tensor(learner.log_odds(features))[:, columns]
        given = tensors if isinstance(tensors, Mapping) else features
        layers = {name: in_torch.as_tensor(given[name]) for name in learner.layers}
        return in_torch.log_odds(learner, layers)[:, columns]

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
            formulas: Formulas such as "red and not cube". By default, the `concepts`. `hypernet`,
                `skills` and `zero-shot` also answer words that they were never taught.

        Returns:
            An (images, formulas) array.
        """
        taught = self._taught()
        texts = [formulas] if isinstance(formulas, str) else formulas
        parse = with_untaught_words if self.learner.reads_untaught_words() else as_formula
        asked = [parse(each, taught) for each in texts] if texts else taught.concepts
        words = dict.fromkeys(each for formula in asked for each in terms(formula))
        new = [each for each in words if isinstance(each, Concept) and each not in taught]
        if clashing := [each.attribute for each in new if each.attribute in taught.attributes]:
            raise ComparelearnError(f"{clashing[0]} is an attribute. Ask for a word, by its text.")
        features = self._features(inputs)
        outcomes = self.learner.outcomes(features)
        if new:
            tables = yes_or_no(self.learner.untaught_log_odds(features, [w.word for w in new]).T)
            outcomes |= {word.attribute: table for word, table in zip(new, tables, strict=True)}
        return sigmoid(compose(asked, outcomes, Vocabulary([*self.learner.vocabulary, *new])))

    def evaluate(self, examples: Examples, whole_formulas: bool = False) -> dict[str, Any]:
        """Measure MAR and LPR among the concepts taught so far.

        Args:
            examples: Test examples. Those with an unknown or an untaught value are left out,
                and so are the attributes that they have no labels for.
            whole_formulas: Whether LPR ranks the learner's own score for each formula. Otherwise
                a formula is composed from its words' probabilities, if any words are taught.

        Returns:
            "images": how many were used. "mar": by attribute, and "all". "lpr": by operator, and
            "total".
        """
        if not isinstance(examples, Examples):
            raise ComparelearnError("`evaluate` takes examples, such as `load_examples` returns.")
        examples = replace(examples, features=self._features(examples))
        return evaluation.evaluate(self.learner, examples, whole_formulas)

    def save(self, path: str | os.PathLike[str], resumable: bool = False) -> None:
        """Write the model to one safetensors file.

        Args:
            path: The file. It may replace an earlier model, but no other file.
            resumable: Whether to keep the replay buffer and the optimiser's state, which further
                lessons need. They hold features of the examples, so do not share such a file.
        """
        self._check_trained()
        tree = self.learner.to_tree()
        if not resumable:
            copy = _restored(tree, self.learner.resources)
            copy.forget_training()
            tree = copy.to_tree()
        embedders = self.embedder, self._backbone.for_texts
        records = (each.record() if each else None for each in embedders)
        write_model(Path(absolute(path)), SavedModel(tree, self._shapes, *records))

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Write a model with a LoRA into a folder: the LoRA as peft loads it, and the model.

        A workspace takes that folder as its backbone, and loads the concepts from it.
        """
        self._check_trained()
        if not (
            self.embedder and isinstance(lora := getattr(self.network, "front", None), LoraFront)
        ):
            raise ComparelearnError("The model has no LoRA. Write it with `save`.")
        target = Path(absolute(folder))
        is_foreign = any(target.glob("adapter_*")) and not (target / IN_FOLDER).exists()
        if is_foreign or target.is_file():
            raise ComparelearnError(
                f"{target} is a file or another program's LoRA. Choose another."
            )
        target.mkdir(parents=True, exist_ok=True)
        self.save(target / IN_FOLDER)
        lora.save_pretrained(target, self.embedder.record().name)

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
        """Read a model that `save` or `comparelearn run` wrote, or a pack. No code in it is run.

        Args:
            path: The file, the folder of `save_pretrained` or of a pack, or "hf-hub:OWNER/NAME".
            backbone: Another name or folder for the same weights, if the recorded one has moved.
            device: Where the backbone runs. By default, the best device available.
            encode_texts: As for the constructor. Only teaching new words needs it.
            on_step: As for the constructor.
        """
        file, model = Path(absolute(path)), cls(encode_texts=encode_texts, on_step=on_step)
        if hub.repository_in(os.fspath(path)) or (file / MANIFEST).is_file():
            source, pack = fetch_pack(os.fspath(path))
            saved = as_model(pack, source, os.fspath(backbone) if backbone else None)
        else:
            saved = read_model(file := model_file_at(file) or file)
        own, resources = model._backbone, model.learner.resources
        own.embedder, own.for_texts = (
            Embedder.of(each, backbone, device) if each else None
            for each in (saved.backbone, saved.text_backbone)
        )
        try:
            model._adopt(_restored(saved.learner, resources), saved.shapes, own.embedder)
            if model.concepts:  # Run it once, so that parts that do not fit together show now.
                ones = {n: np.ones((1, *shape), np.int8) for n, shape in saved.shapes.items()}
                model.predict(ones)
        except RESTORING_ERRORS as error:
            raise damaged(file, f"its learner cannot be restored ({error!r})") from error
        return model

    def extra_repr(self) -> str:
        return f"learner={self.learner.name!r}, concepts={len(self.concepts)}"

    @property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(sorted(self.learner.vocabulary))

    def _adopt(self, learner: Learner, shapes: Shapes, embedder: Embedder | None) -> None:
        self.learner, self._shapes, self._backbone.embedder = learner, shapes, embedder
        self.network = learner.network if isinstance(learner, NeuralLearner) else None
        self.eval()

    @property
    def _adapted_blocks(self) -> int:
        return self.learner.adapted_blocks(self.learner.settings)

    def _warn_if_it_will_forget(self) -> None:
        trainer = getattr(self.learner, "trainer", None)
        if trainer and trainer.strategy.buffer.capacity and not trainer.lessons_done:
            _LOG.warning(
                "The model was saved without its replay buffer, so it may now forget its earlier "
                "lessons. To continue a model, save it with resumable=True."
            )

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
        return features_of(inputs, self.embedder, needed, self._adapted_blocks)


def _restored(tree: dict[str, Any], resources: Resources) -> Learner:
    if tree["learner"] == Packed.name:
        return Packed.from_tree(tree, resources)
    return restore_learner(tree, resources)
