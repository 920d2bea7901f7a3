"""Train each method on the same encoder, data and budget, and score them in the same way."""

import dataclasses
import functools
import logging
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
import safetensors.numpy
import torch

from comparelearn.backbones.devices import run_on_device
from comparelearn.errors import ComparelearnError
from comparelearn.experiments.base import Experiment, Findings, Run
from comparelearn.experiments.multitask import figures, mnist, sections, sources
from comparelearn.experiments.multitask.balancing import Method, installed_methods, make_balancer
from comparelearn.experiments.multitask.editing import EditTest
from comparelearn.experiments.multitask.encoders import EncoderSettings, build_encoder
from comparelearn.experiments.multitask.numbers import DecimalMark
from comparelearn.experiments.multitask.readout import Readout
from comparelearn.experiments.multitask.scoring import score
from comparelearn.experiments.multitask.targets import TargetSettings, read_targets
from comparelearn.experiments.multitask.tasks import Tasks, digit_tasks, table_tasks
from comparelearn.experiments.multitask.training import Trainer, TrainingSettings, Trial
from comparelearn.experiments.report import Section
from comparelearn.experiments.session import Session
from comparelearn.experiments.trial import TrialContext
from comparelearn.inputs.tables.read import read_table
from comparelearn.training.loop import seeded
from comparelearn.utils.cache import cache_folder
from comparelearn.utils.saving import replacing

_LOG = logging.getLogger(__name__)
_MAX_AXES = 16
"""The most axes that a categorical target gets by default."""


class MultiTaskExperiment(Experiment):
    source: Literal["labels", "rotated-mnist", "poses", "gaze"] = "labels"
    """What `data` names: a labels file, an npz of digits, a ShapeNet folder, or MPIIFaceGaze."""
    targets: dict[str, TargetSettings] = {}
    """By default, every usable column."""
    decimal: DecimalMark | None = None
    """The decimal mark of numbers that the labels hold as text."""
    methods: list[Method] = pydantic.Field(default_factory=installed_methods, min_length=1)
    objective_sets: Annotated[list[Literal[1, 2]], pydantic.Field(min_length=1)] = [2]
    encoder: EncoderSettings = EncoderSettings()
    training: TrainingSettings = TrainingSettings()
    poses: sources.PoseSettings = sources.PoseSettings()
    gaze: sources.GazeSettings = sources.GazeSettings()
    tolerance: float = pydantic.Field(default=0.1, gt=0, lt=0.5)
    """In the test of edits, the share of its range by which a number may be off."""
    validation: bool = False
    """Test on images set aside from training instead, to choose settings."""

    def run(self, session: Session) -> Findings:
        if "methods" not in self.model_fields_set and "nash-mtl" not in self.methods:
            _LOG.warning(
                "Leaving out nash-mtl, as its solver is not installed. To add it, in "
                "comparelearn's checkout: pip install '.[nash-mtl]'"
            )
        for method in self.methods:  # Report a missing extra now, not after hours of work.
            make_balancer(method, tasks=2, bargain_every=1)
        tasks = self._digits() if self.source == "rotated-mnist" else self._files(session)
        tests = {
            split: EditTest(tasks.targets_of(rows), tasks.originals[rows], self.tolerance)
            for split, rows in tasks.tests.items()
        }
        trials, runs = self._trials(tasks), []
        settings = self.encoder.model_dump(), self.training.model_dump()
        shared = tasks.digest, self.save_models, settings
        results = session.once_each(
            functools.partial(self._train, tasks),
            [([shared, dataclasses.asdict(trial)], trial) for trial in trials],
            needs_backbone=self.encoder.name == "lora",
            trains_on_gpu=True,
        )
        shown: dict[bool, figures.ShownRun] = {}
        for trial, result in zip(trials, results, strict=True):
            latents = dict(zip(tests, result["tests"], strict=True))
            axes = dict(zip(trial.axes, result["axes"], strict=True)) if trial.is_pooled else None
            readout = Readout(result["train"], tasks.targets_of(tasks.train), trial.axes, axes)
            splits = {name: score(readout, latents[name], test) for name, test in tests.items()}
            runs.append(_describe(trial) | result["costs"] | {"splits": splits})
            if self.save_models:
                runs[-1]["model"] = _save(session, trial, result["weights"])
            shown_run = figures.ShownRun(sections.title(runs[-1]), readout, result["tests"][0])
            shown.setdefault(trial.is_pooled, shown_run)
        parts = [*sections.sections(runs), *_figure_sections(shown, tasks, tests)]
        return Findings(runs, f"{tasks.description} Encoder: {self.encoder.name}.", parts)

    def _digits(self) -> Tasks:
        if self.encoder.name == "adapter":
            raise ComparelearnError(
                "Digits get a new angle at each use, so an adapter has no stored features "
                "to read. Set encoder.name to cnn, resnet-50 or lora."
            )
        kinds = {"angle": "degrees", "digit": "class"}
        for name, target in self.targets.items():
            if name not in kinds or target.kind not in (None, kinds[name]) or target.columns:
                raise ComparelearnError(
                    f"Cannot use targets.{name}: rotated digits have an angle in degrees and a "
                    "digit, of which only `axes` and `weight` can change."
                )
        if self.data:
            digits, origin = mnist.read_digits(Path(self.data)), f"The digits of {self.data}"
        else:
            digits = mnist.download_digits(cache_folder() / "mnist")
            origin = "MNIST's digits (LeCun, Cortes, Burges)"
        return digit_tasks(digits, origin, self.training.shift, self.validation)

    def _files(self, session: Session) -> Tasks:
        if self.source == "poses":
            labels, origin = sources.posed_renders(self.data or None, self.poses, session.progress)
        elif self.source == "gaze":
            labels, origin = sources.gaze_faces(self.data or None, self.gaze, session.progress)
        elif self.data:
            labels, origin = Path(self.data), f"The images of {self.data}"
        else:
            raise ComparelearnError("Name a labels file, as in data=photos/labels.csv.")
        table = read_table(labels)
        # We write the labels of poses and gaze ourselves, always with a decimal point.
        decimal = self.decimal if self.source == "labels" else "point"
        targets, notes = read_targets(table, self.targets, decimal)
        tasks = table_tasks(
            session, table, targets, origin, self.encoder, self.training.shift, self.validation
        )
        return dataclasses.replace(tasks, description=" ".join([tasks.description, *notes]))

    def _trials(self, tasks: Tasks) -> list[Trial]:
        weights = {name: self._settings(name).weight for name in tasks.targets}
        return [
            Trial(method, objective_set, seed, self._axes(tasks, objective_set), weights)
            for seed in self.seeds
            for objective_set in dict.fromkeys(self.objective_sets)
            for method in dict.fromkeys(self.methods)
        ]

    def _axes(self, tasks: Tasks, objective_set: int) -> dict[str, int]:
        """Each target's number of axes. SupCon spaces n classes evenly, which takes n - 1."""
        axes = {}
        for name, target in tasks.targets.items():
            simplex = min(len(target.classes) - 1, _MAX_AXES) if objective_set == 2 else 1
            usual = simplex if target.is_class else target.values.shape[1]
            axes[name] = self._settings(name).axes or usual
        if (needed := sum(axes.values())) > self.encoder.latent:
            raise ComparelearnError(
                f"The targets need {needed} axes, and the latent has {self.encoder.latent}. "
                f"Set encoder.latent={needed} or more."
            )
        return axes

    def _settings(self, target: str) -> TargetSettings:
        return self.targets.get(target, TargetSettings())

    def _train(self, tasks: Tasks, trial: Trial, context: TrialContext) -> dict[str, Any]:
        train = functools.partial(self._train_on, tasks, trial, context)
        return run_on_device(self.device, f"the training of {trial.method}", train)

    def _train_on(
        self, tasks: Tasks, trial: Trial, context: TrialContext, device: torch.device
    ) -> dict[str, Any]:
        epochs = self.training.epochs
        clip = context.backbone() if self.encoder.name == "lora" else None
        with seeded(trial.seed):
            sample = tasks.feed.inputs(tasks.train[:2], device)
            encoder = build_encoder(self.encoder, sample, self.training.is_mixed_on(device), clip)
        trainer = Trainer(encoder, tasks, trial, self.training)
        if state := context.checkpoint.load():
            trainer.restore(state)
        while trainer.epoch < epochs:
            trainer.run_epoch()
            context.checkpoint.save_if_due(trainer.state)
            context.progress("Epochs", trainer.epoch, epochs)
        return {
            "train": trainer.embed(tasks.train).numpy(),
            "tests": [trainer.embed(rows).numpy() for rows in tasks.tests.values()],
            "axes": [trainer.pooling.axes(name).cpu().numpy() for name in trial.axes],
            "weights": trainer.weights() if self.save_models else None,
            "costs": {
                "parameters": sum(weight.numel() for weight in trainer.shared),
                "seconds": round(trainer.seconds, 2),
                "cpu_seconds": round(trainer.cpu_seconds, 2),
            },
        }


def _describe(trial: Trial) -> Run:
    return {
        "method": trial.method,
        "variant": trial.variant,
        "seed": trial.seed,
        "axes": trial.axes,
    }


def _save(session: Session, trial: Trial, weights: dict[str, Any]) -> str:
    path = session.model_path(f"{trial.method}-set-{trial.objective_set}-seed-{trial.seed}")
    with replacing(session.out / path) as file:
        file.write(safetensors.numpy.save(weights))
    return path


def _figure_sections(
    shown: dict[bool, figures.ShownRun], tasks: Tasks, tests: dict[str, EditTest]
) -> list[Section]:
    """Draw the first run without pooling and the first with it, on the first split."""
    split, rows = next(iter(tasks.tests.items()))
    ordered = [shown[is_pooled] for is_pooled in sorted(shown)]
    return figures.sections(ordered, tests[split], lambda row: tasks.picture(int(rows[row])))
