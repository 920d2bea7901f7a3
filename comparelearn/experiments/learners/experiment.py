"""Run each method with each seed, log its training, and save the learner that it trained."""

import contextlib
import functools
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Generic, NamedTuple, Self, TypeVar, cast

import pydantic

from comparelearn.arrays import STATES, Floats
from comparelearn.backbones import PAPERS_BACKBONE
from comparelearn.errors import ComparelearnError
from comparelearn.experiments.base import Experiment
from comparelearn.experiments.datasets import Dataset, Split, joined, load_dataset
from comparelearn.experiments.learners.method import LearnerMethod
from comparelearn.experiments.session import Session, Tree
from comparelearn.experiments.trial import Checkpoint, TrialContext, file_stem
from comparelearn.learners import LEARNERS, Learner, Resources
from comparelearn.store import BackboneRecord
from comparelearn.store.model_file import SavedModel, write_model
from comparelearn.training.strategies import STRATEGIES, Strategy
from comparelearn.utils.extras import import_extra

_RESULT_FORMAT = 4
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
    more_data: list[str] = []
    """Further data sets to train and test on, each with its own attributes."""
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
        if self.more_data and self.attributes:
            raise ValueError("with `more_data`, all columns are learned: leave `attributes` out")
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
        sets = {
            source: load_dataset(session, source, self.attributes, splits, self.validation)
            for source in [self.data, *self.more_data]
        }
        names = [Path(source or "renders").stem for source in sets]
        if len({*names}) < len(names):
            names = [f"set {number}" for number, _ in enumerate(names, 1)]
        return (
            joined(dict(zip(names, sets.values(), strict=True)))
            if self.more_data
            else sets[self.data]
        )

    def run_trials(self, session: Session, data: Dataset, key: Any) -> list[Tree]:
        """Return each trial's result. `key` holds the subclass's fields that affect one."""
        if self.tensorboard:
            import_extra("tensorboard", "tensorboard=true", "tensorboard")
        shared = _RESULT_FORMAT, self.kind, data.digest, self.save_models, key
        trials = list(self._trials(len(data.train.examples)))
        by_blocks = {
            n: _with_states(session, data, n) for n in {t.method.adapted_blocks() for t in trials}
        }
        results = session.once_each(
            functools.partial(self._trial, by_blocks, session.out),
            [([shared, self.has_text(data), t.method.identity(), t.seed], t) for t in trials],
            needs_backbone=self.has_text(data),
        )
        return [
            self._saved(session, by_blocks[trial.method.adapted_blocks()], trial, result)
            for trial, result in zip(trials, results, strict=True)
        ]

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

    def _trials(self, images: int) -> Iterator[_Trial[_Method]]:
        for number, seed in enumerate(self.seeds):
            for key, method in self._chosen().items():
                if number < (method.seeds or len(self.seeds)):
                    classes = LEARNERS[method.learner], STRATEGIES[method.strategy]
                    yield _Trial(
                        f"{file_stem(key)}-seed-{seed}", method.for_images(images), seed, *classes
                    )

    def has_text(self, data: Dataset) -> bool:
        """Whether there is a text encoder: that of the images' backbone, or of a named one."""
        return data.backbone is not None or bool(self.backbone)

    def _trial(
        self,
        by_blocks: dict[int, Dataset],
        out: Path,
        trial: _Trial[_Method],
        context: TrialContext,
    ) -> Tree:
        LEARNERS.register(trial.learner)
        STRATEGIES.register(trial.strategy)
        data = by_blocks[trial.method.adapted_blocks()]
        no_text = functools.partial(_refuse_text, trial.method.learner)
        texts = context.encode_texts if self.has_text(data) else no_text
        with self._log(out, trial.name) as log:
            resources = Resources(trial.seed, texts, context.progress, on_step=log)
            if data.backbone:
                resources = replace(
                    resources, backbone=cast(Any, context.backbone), text_reader=context.text_reader
                )
            learner, result = self.train_and_score(
                data, trial.method, resources, context.checkpoint
            )
        costs = {
            "parameters": learner.parameter_count(),
            "buffer_images": learner.buffer_images(),
            "buffer_share": learner.buffer_images() / len(data.train.examples),
            "buffer_bytes": learner.buffer_bytes(),
        }
        result["runs"] = [run | costs for run in result["runs"]]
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
            for_texts = (
                BackboneRecord(session.backbone, None, "fp32")
                if self.backbone and not data.backbone
                else None
            )
            write_model(session.out / path, SavedModel(learner, shapes, data.backbone, for_texts))
            result["runs"] = [run | {"model": path} for run in result["runs"]]
        return result


def _with_states(session: Session, data: Dataset, blocks: int) -> Dataset:
    """Add the layer that a LoRA in this many blocks reads, if there are images to read it from."""
    if not (blocks and data.backbone):
        return data
    from comparelearn.api.frozen_states import cached_states  # It imports open_clip, which is slow.

    def with_layer(split: Split) -> Split:
        states = cached_states(session.on_torch(), split.paths, blocks, session.progress)
        features = {**split.examples.features, STATES: states}
        return Split(replace(split.examples, features=features), split.paths)

    tests = {name: with_layer(split) for name, split in data.tests.items()}
    return replace(data, train=with_layer(data.train), tests=tests)


def _refuse_text(learner: str, texts: Sequence[str]) -> Floats:
    raise ComparelearnError(
        f"The learner {learner} reads the concepts' names as text, and a file of features comes "
        "without a text encoder. Leave it out with only=[...], or name a backbone to read the "
        f"text with, as in backbone={PAPERS_BACKBONE}."
    )
