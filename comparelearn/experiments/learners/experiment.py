"""Run each method with each seed, log its training, and save the learner that it trained."""

import contextlib
import functools
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Generic, NamedTuple, Self, TypeVar

import pydantic

from comparelearn.api.model_file import SavedModel, write_model
from comparelearn.arrays import Floats
from comparelearn.backbones import PAPERS_BACKBONE
from comparelearn.errors import ComparelearnError
from comparelearn.experiments.base import Experiment
from comparelearn.experiments.datasets import Dataset, load_dataset
from comparelearn.experiments.learners.method import LearnerMethod
from comparelearn.experiments.session import Session, Tree
from comparelearn.experiments.trial import Checkpoint, TrialContext, file_stem
from comparelearn.learners import LEARNERS, Learner, Resources
from comparelearn.training.strategies import STRATEGIES, Strategy
from comparelearn.utils.extras import import_extra

_RESULT_FORMAT = 3
"""Increase it when a trial's result gains a field, so that older results are not reused."""

_Method = TypeVar("_Method", bound=LearnerMethod)


class _Trial(NamedTuple, Generic[_Method]):
    """One method and seed. It holds the classes, so that a cluster's workers get a plugin's."""

    name: str
    """The stem of its files."""
    method: _Method
    seed: int
    learner: type[Learner]
    strategy: type[Strategy]


class LearnerExperiment(Experiment, Generic[_Method]):
    methods: Annotated[dict[str, _Method], pydantic.Field(min_length=1)]
    only: list[str] | None = None
    """The methods to run, by their keys."""
    attributes: list[str] | None = None
    train: str = "train"
    test: list[str] = ["novel", "variation"]
    """Like `train`, this applies only to SOLA. Other data has its own splits, or random ones."""
    validation: bool = False
    """Test on a part cut from the training images instead, to choose settings."""
    tensorboard: bool = False
    """Whether to log the networks' losses for TensorBoard."""

    @pydantic.model_validator(mode="after")
    def _check_names(self) -> Self:
        if set(self.only or []) - set(self.methods) or not self._chosen():
            raise ValueError(f"`only` must name some of: {', '.join(self.methods)}")
        names = Counter(
            (method.learner, method.strategy, variant)
            for method in self._chosen().values()
            for variant in method.variants()
        )
        if repeated := [name for name, count in names.items() if count > 1]:
            raise ValueError(f"two methods are both {', '.join(repeated[0])}: name a `variant`")
        if len({*map(file_stem, self._chosen())}) < len(self._chosen()):
            raise ValueError("two methods' keys would name the same file: rename one")
        return self

    @abstractmethod
    def train_and_score(
        self, data: Dataset, method: _Method, resources: Resources, checkpoint: Checkpoint
    ) -> tuple[Learner, Tree]:
        """Run one trial. Returns the trained learner, and a result whose "runs" are measured."""

    def load_data(self, session: Session) -> Dataset:
        splits = self.train, self.test
        return load_dataset(session, self.data, self.attributes, splits, self.validation)

    def run_trials(self, session: Session, data: Dataset, key: Any) -> list[Tree]:
        """Return each trial's result. `key` holds the subclass's fields that affect one."""
        if self.tensorboard:
            import_extra("tensorboard", "tensorboard=true", "tensorboard")
        shared = _RESULT_FORMAT, self.kind, data.digest, self.save_models, key
        trials = list(self._trials())
        results = session.once_each(
            functools.partial(self._trial, data, session.out),
            [([shared, self.has_text(data), t.method.identity(), t.seed], t) for t in trials],
            needs_backbone=self.has_text(data),
        )
        return [self._saved(session, data, *each) for each in zip(trials, results, strict=True)]

    def _chosen(self) -> dict[str, _Method]:
        """The methods to run, with their sweeps expanded."""
        try:
            return {
                f"{key}, {label}" if label else key: each
                for key, method in self.methods.items()
                if (not method.skip if self.only is None else key in self.only)
                for label, each in method.sweep().items()
            }
        except ComparelearnError as error:  # A skipped method is first checked here.
            raise ValueError(str(error)) from error

    def _trials(self) -> Iterator[_Trial[_Method]]:
        for number, seed in enumerate(self.seeds):
            for key, method in self._chosen().items():
                if number < (method.seeds or len(self.seeds)):
                    classes = LEARNERS[method.learner], STRATEGIES[method.strategy]
                    yield _Trial(f"{file_stem(key)}-seed-{seed}", method, seed, *classes)

    def has_text(self, data: Dataset) -> bool:
        """Whether there is a text encoder: that of the images' backbone, or of a named one."""
        return data.backbone is not None or bool(self.backbone)

    def _trial(
        self, data: Dataset, out: Path, trial: _Trial[_Method], context: TrialContext
    ) -> Tree:
        LEARNERS.register(trial.learner)
        STRATEGIES.register(trial.strategy)
        no_text = functools.partial(_refuse_text, trial.method.learner)
        texts = context.encode_texts if self.has_text(data) else no_text
        with self._log(out, trial.name) as log:
            resources = Resources(trial.seed, texts, context.progress, on_step=log)
            learner, result = self.train_and_score(
                data, trial.method, resources, context.checkpoint
            )
        learner.forget_training()
        return result | {"learner": learner.to_tree() if self.save_models else None}

    def _log(self, out: Path, name: str) -> contextlib.AbstractContextManager[Any]:
        if not (self.tensorboard and out.is_dir()):  # A cluster's worker may lack the folder.
            return contextlib.nullcontext()
        from comparelearn.training.tensorboard import TensorBoardLog

        return TensorBoardLog(out / "tensorboard" / name)

    def _saved(self, session: Session, data: Dataset, trial: _Trial[_Method], result: Tree) -> Tree:
        """Move the learner from the result to a file of its own, which the runs then name."""
        if learner := result.pop("learner"):
            path = session.model_path(trial.name)
            shapes = {name: each.shape[1:] for name, each in data.train.examples.features.items()}
            write_model(session.out / path, SavedModel(learner, shapes, data.backbone))
            result["runs"] = [run | {"model": path} for run in result["runs"]]
        return result


def _refuse_text(learner: str, texts: Sequence[str]) -> Floats:
    raise ComparelearnError(
        f"The learner {learner} reads the concepts' names as text, and a file of features comes "
        "without a text encoder. Leave it out with only=[...], or name a backbone to read the "
        f"text with, as in backbone={PAPERS_BACKBONE}."
    )
