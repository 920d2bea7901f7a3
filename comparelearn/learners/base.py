"""The contract that every learner keeps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

import numpy as np
import pydantic

from comparelearn.arrays import Features, Floats, Ints, arrays_in
from comparelearn.data.labels import Examples
from comparelearn.errors import ComparelearnError
from comparelearn.logic import Concept, Formula, Vocabulary
from comparelearn.scoring.calibration import Calibration
from comparelearn.settings import Settings, explain
from comparelearn.training.callbacks import OnStep
from comparelearn.training.lessons import Lesson
from comparelearn.utils.parallel import one_blas_thread
from comparelearn.utils.progress import Progress, silent

if TYPE_CHECKING:
    from comparelearn.backbones.on_torch import TorchBackbone
    from comparelearn.scoring.text.reader import TextReader


def no_text_encoder(texts: Sequence[str]) -> Floats:
    raise ComparelearnError(
        "This learner reads the concepts' names as text, and these features come without a text "
        "encoder. Give it one as `encode_texts`, such as `Embedder().encode_texts`, or choose a "
        "learner that needs none, such as discriminant or orthogonal."
    )


def no_backbone() -> NoReturn:
    raise ComparelearnError("This learner has a LoRA, and these features come without a backbone.")


def _nothing() -> None:
    """The default. Unlike a lambda, it lets a learner be pickled."""


@dataclass(frozen=True)
class Resources:
    """What a learner may use while it learns. Scoring its concepts needs none of it."""

    seed: int = 0
    encode_texts: Callable[[Sequence[str]], Floats] = no_text_encoder
    """Texts -> (texts, width), by the backbone's text tower."""
    progress: Progress = silent
    checkpoint: Callable[[], None] = _nothing
    """Called at each point where training could resume from what `to_tree` returns."""
    on_step: OnStep | None = None
    """Called after each training step of a network, with a `training.callbacks.TrainingStep`."""
    backbone: Callable[[], "TorchBackbone"] = no_backbone
    """Loads the backbone, for a network with a LoRA. That one needs it for scoring too."""
    text_reader: Callable[[], "TextReader | None"] = _nothing
    """Reads a word as free text, for the default learner, if its examples come without names."""


class Learner(ABC):
    """Learns a score for each concept from examples.

    A subclass sets `name`, and implements `fit`, `scores`, `state` and `restore`.

    Args:
        settings: An instance of the class's `settings_type`. By default, its defaults.
        resources: The seed, the text encoder and the progress callback.

    Example:
        >>> from comparelearn.data.labels import Labels
        >>> from comparelearn.learners import LEARNERS
        >>> labels = Labels.from_columns({"color": ["blue", "red"]})
        >>> examples = Examples({"final": np.eye(2, dtype=np.float32)}, labels)
        >>> learner = LEARNERS["discriminant"]()
        >>> learner.learn(Lesson.of(examples))
        >>> learner.scores(examples.features).argmax(axis=1).tolist()
        [0, 1]
    """

    name: ClassVar[str]
    scores_on_threads: ClassVar[bool] = False
    """Whether several threads may call `scores` at once, and gain by it."""
    fits_on_threads: ClassVar[bool] = False
    """Whether several learners may be fitted at once, each on a thread."""
    has_quick_preferences: ClassVar[bool] = False
    """Whether `preferences` is much quicker than `scores`, and one value's examples leave the other
    values' scores nearly as they were."""
    settings_type: ClassVar[type[Settings]] = Settings
    continues: ClassVar[bool] = False
    """Whether a lesson adds to what the learner knows. Otherwise each needs a new learner."""
    shares_weights: ClassVar[bool] = False
    """Whether teaching one concept may change the answers for all the others."""
    uses_collection: ClassVar[bool] = False
    """Whether a workspace always gives it a sample of the index, with the images' regions and the
    concepts' names. Otherwise it gets a sample only for a concept without negative examples."""

    def __init__(
        self, settings: Settings | None = None, resources: Resources | None = None
    ) -> None:
        self.settings: Any = settings or self.settings_type()
        self.resources = resources or Resources()
        self.vocabulary = Vocabulary()
        self.layers: list[str] = []
        """The layers that `scores` reads. `fit` may narrow them."""
        self.calibration: Calibration | None = None
        """`fit` may set this from held-out scores. Otherwise the examples' own scores serve."""
        self.skills: dict[str, float] = {}
        """Attribute -> from 0 for chance to 1, how well its held-out examples are told apart.
        Unless `fit` sets that, the default model's stands in for it."""

    @classmethod
    def settings_with(cls, strategy: str | None, given: Mapping[str, Any]) -> Settings:
        """Check settings that are given by name. A learner in closed form takes no strategy."""
        fields = cls.settings_type.model_fields
        chosen = {"strategy": strategy} if strategy and "strategy" in fields else {}
        try:
            return cls.settings_type(**{**given, **chosen})
        except pydantic.ValidationError as error:
            raise ComparelearnError(
                f"The settings of {cls.name} are wrong:\n{explain(error)}"
            ) from None

    @classmethod
    def adapted_blocks(cls, settings: Settings) -> int:
        """How many of the backbone's last MLPs it trains. With any, it reads the layer STATES."""
        return 0

    @abstractmethod
    def fit(self, examples: Examples) -> None:
        """Learn every concept of `self.vocabulary`, which is that of the examples."""

    @abstractmethod
    def scores(self, features: Features) -> Floats:
        """-> (images, concepts), on any scale. Higher means that the concept is likelier."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """All that was learned, as arrays and JSON values in dictionaries and lists."""

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None:
        """The inverse of `state`. The vocabulary and the layers are already in place."""

    def learn(self, lesson: Lesson) -> None:
        """Fit the lesson's concepts, and calibrate their scores."""
        if not all(isinstance(formula, Concept) for formula in lesson.formulas):
            raise ComparelearnError(f"The learner {self.name} learns words, not whole formulas.")
        examples = lesson.examples.only(lesson.vocabulary)
        self.vocabulary, self.layers = lesson.vocabulary, list(examples.features)
        self.calibration = None
        with one_blas_thread():
            self.fit(examples)
            if self.calibration is None:
                contrasted = examples.with_contrast()
                scores = self.scores(contrasted.features)
                self.calibration = Calibration.fit(scores, contrasted, contrasted is not examples)

    def log_odds(self, features: Features) -> Floats:
        """-> (images, concepts), each concept on its own."""
        return self._calibrated().log_odds(self.scores(features))

    def outcomes(self, features: Features) -> dict[str, Floats]:
        """Attribute -> (images, values + 1) probabilities, given that the image is familiar.
        The last column is "none of these"."""
        return self._calibrated().outcomes(self.scores(features), self.vocabulary)

    def outcomes_in_collection(self, features: Features) -> dict[str, Floats]:
        """As `outcomes`, but allowing for values that the collection has and no example shows."""
        return self.outcomes(features)

    def formula_scores(self, features: Features, formulas: Sequence[Formula]) -> Floats:
        """-> (images, formulas), each formula answered as a whole rather than composed."""
        raise ComparelearnError(f"The learner {self.name} answers a formula only by its words.")

    def reads_untaught_words(self) -> bool:
        return False

    def untaught_log_odds(self, features: Features, words: Sequence[str]) -> Floats:
        """-> (images, words), from their text alone, if it `reads_untaught_words`."""
        raise NotImplementedError

    def formula_priors(self, formulas: Sequence[Formula]) -> Floats:
        """-> (formulas,): what to add to `formula_scores` to compare one formula with another."""
        return np.zeros(len(formulas))

    @classmethod
    def joined(cls, learners: Mapping[str, "Learner"]) -> "Learner | None":
        """From attribute -> its learner, make one that scores them all faster, if there is one."""
        return None

    def preferences(self, features: Features, columns: Ints) -> Floats:
        """For one attribute with many values: quick scores of some of them for each image, in
        about the order of their probabilities. `columns` and the result are (images, n)."""
        return np.take_along_axis(self.log_odds(features), columns, axis=1)

    def narrow(self, kept: Vocabulary) -> bool:
        """For a pack: drop from `state` all that was learned of the other attributes, or return
        False if that cannot be done. The caller narrows the vocabulary and the calibration."""
        return False

    def forget_training(self) -> None:  # noqa: B027
        """For a pack: drop from `state` what only further lessons need, such as stored examples."""

    def parameter_count(self) -> int:
        """How many numbers were learned. The backbone's do not count."""
        return sum(array.size for array in arrays_in(self.state()))

    def buffer_images(self) -> int:
        """How many examples' features it keeps for later lessons."""
        return 0

    def buffer_bytes(self) -> int:
        return 0

    def to_tree(self) -> dict[str, Any]:
        return {
            "learner": self.name,
            "settings": self.settings.model_dump(mode="json"),
            "concepts": [[concept.attribute, concept.word] for concept in self.vocabulary],
            "layers": self.layers,
            "state": self.state(),
            "calibration": self.calibration and asdict(self.calibration),
        }

    @classmethod
    def from_tree(cls, tree: dict[str, Any], resources: Resources | None = None) -> "Learner":
        learner = cls(cls.settings_type(**tree["settings"]), resources)
        learner.load_tree(tree)
        return learner

    def load_tree(self, tree: dict[str, Any]) -> None:
        """The inverse of `to_tree`, on a learner that has had no lesson."""
        self.vocabulary = Vocabulary(Concept(*pair) for pair in tree["concepts"])
        self.layers = tree["layers"]
        self.calibration = tree["calibration"] and Calibration(**tree["calibration"])
        self.restore(tree["state"])

    def _calibrated(self) -> Calibration:
        if self.calibration is None:
            raise RuntimeError("The learner has not had a lesson yet")
        return self.calibration
