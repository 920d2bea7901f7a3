"""Give a running experiment cached embeddings, and skip the trials that it has finished."""

import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

from comparelearn import __version__, backbones
from comparelearn.api.embedder import embedding_cache
from comparelearn.arrays import Features, Ints
from comparelearn.backbones import Backbone
from comparelearn.engine.cluster import embedding as on_cluster
from comparelearn.engine.cluster.replica import Replica
from comparelearn.engine.cluster.spreading import Slots, spread
from comparelearn.engine.context import Context
from comparelearn.engine.index.embed_files import embed_files, rows_of
from comparelearn.experiments.trial import Checkpoint, TrialContext
from comparelearn.store import Store
from comparelearn.store.tensor_file import read_tensor_file, write_tensor_file
from comparelearn.utils.cache import digest
from comparelearn.utils.progress import Progress

if TYPE_CHECKING:
    from comparelearn.backbones.on_torch import TorchBackbone

_Trial = TypeVar("_Trial")
Tree: TypeAlias = dict[str, Any]
"""A nested dictionary of JSON values and arrays."""
Work: TypeAlias = Callable[[_Trial, TrialContext], Tree]


class Session:
    def __init__(
        self,
        out: Path,
        backbone: str | None,
        device: str | None,
        progress: Progress,
        embeddings: Path | None = None,
        ray: str | None = None,
        precision: str = "fp32",
    ) -> None:
        """`embeddings` is the store that keeps the features, by default one in the user's cache.

        `ray` is the address of a cluster, to which the caller has connected.
        """
        self.out = out.absolute()
        self.device = device
        self.progress = progress
        self.backbone = backbones.resolve(backbone or backbones.PAPERS_BACKBONE)
        store = embeddings or embedding_cache(self.backbone, precision)
        self.context = Context(
            Store(store, progress), self.backbone, device, progress, precision, "crop"
        )
        self._checkpoints = self.out / "checkpoints"
        self._ray, self._precision = ray, precision

    def features(self, paths: Sequence[str]) -> tuple[Features, Ints]:
        """Return the images' features and their rows in the store. Identical files share a row."""
        store = self.context.store
        embed = functools.partial(on_cluster.embed_files, address=self._ray) if self._ray else None
        with store.same_rows():
            rows = rows_of(self.context, paths, embed or embed_files)
            return store.read(
                lambda now: now.images.features(rows, now.images.common_layers())
            ), rows

    @functools.cached_property
    def _in_fp32(self) -> Backbone:
        return backbones.load(self.backbone, self.device, "fp32")

    @functools.cached_property
    def _for_names(self) -> Context:
        return Context(self.context.store, self.backbone, None, self.progress)

    def on_torch(self) -> "TorchBackbone":
        """The backbone in fp32, for texts and for a LoRA, whatever the features' precision."""
        is_loaded = self._precision == "fp32"
        return cast("TorchBackbone", self.context.backbone() if is_loaded else self._in_fp32)

    def model_path(self, stem: str) -> str:
        """Return where a run's weights go, relative to `out`, and create that folder."""
        (self.out / "models").mkdir(parents=True, exist_ok=True)
        return f"models/{stem}.safetensors"

    def once_each(
        self,
        work: Work[_Trial],
        trials: Sequence[tuple[Any, _Trial]],
        needs_backbone: bool = True,
        trains_on_gpu: bool = False,
    ) -> Iterator[Tree]:
        """Return `work`'s result for each (key, trial), reusing those saved by an earlier run.

        A key must hold all that its result depends on. `work` and the trials may be sent to a
        cluster, so they must not refer to this session.
        """
        self._checkpoints.mkdir(parents=True, exist_ok=True)
        files = [self._checkpoints / digest(__version__, self.backbone, key) for key, _ in trials]
        left = [
            (file, trial)
            for file, (_, trial) in dict(zip(files, trials, strict=True)).items()
            if not _finished(file).exists()
        ]
        done = len(files) - len(left)
        self.progress("Runs", done, len(files))
        if self._ray and left:
            results = self._on_cluster(work, left, needs_backbone, trains_on_gpu)
        else:
            results = ((file, work(trial, self._trial_context(file))) for file, trial in left)
        for file, result in results:
            write_tensor_file(_finished(file), "result", result)
            _unfinished(file).unlink(missing_ok=True)
            self.progress("Runs", done := done + 1, len(files))
        return (read_tensor_file(_finished(file), "result") for file in files)

    def _trial_context(self, file: Path) -> TrialContext:
        return TrialContext(
            Checkpoint(_unfinished(file)), self.on_torch, self.progress, self._for_names.text_reader
        )

    def _on_cluster(
        self,
        work: Work[_Trial],
        left: Sequence[tuple[Path, _Trial]],
        needs_backbone: bool,
        trains_on_gpu: bool,
    ) -> Iterator[tuple[Path, Tree]]:
        slots = Slots.of_cluster(use_gpus=trains_on_gpu and self.device != "cpu")
        fingerprint = self.on_torch().fingerprint if needs_backbone else ""
        replica = Replica(self.backbone, fingerprint, "fp32", slots.device)
        task = functools.partial(_on_worker, work, replica)
        tasks = spread("train", task, left, slots, in_order=False)
        return ((left[each.number][0], each.result) for each in tasks)


def _on_worker(work: Work[_Trial], replica: Replica, task: tuple[Path, _Trial]) -> Tree:
    file, trial = task
    return work(trial, TrialContext(Checkpoint(_unfinished(file)), replica.load))


def _finished(file: Path) -> Path:
    return file.with_suffix(".done.safetensors")


def _unfinished(file: Path) -> Path:
    return file.with_suffix(".part.safetensors")
