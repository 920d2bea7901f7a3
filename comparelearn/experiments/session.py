"""What an experiment may use while it runs: cached embeddings, and a memory of finished work."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from comparelearn import __version__, backbones
from comparelearn.arrays import Features, Ints
from comparelearn.cache import cache_folder, digest
from comparelearn.jobs.binding import Binding
from comparelearn.jobs.embedding import rows_of
from comparelearn.progress import Progress
from comparelearn.store import Store
from comparelearn.store.tensor_file import read_tensor_file, write_tensor_file

_CHECKPOINT_SECONDS = 20.0


class Checkpoint:
    """The unfinished state of one run."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._saved = time.monotonic()

    def load(self) -> dict[str, Any] | None:
        return read_tensor_file(self._path, "checkpoint") if self._path.exists() else None

    def offer(self, state: Callable[[], dict[str, Any]]) -> None:
        """Call wherever the run could go on from. It saves only now and then."""
        if time.monotonic() - self._saved >= _CHECKPOINT_SECONDS:
            write_tensor_file(self._path, "checkpoint", state())
            self._saved = time.monotonic()


class Session:
    def __init__(
        self,
        out: Path,
        backbone: str | None,
        device: str | None,
        progress: Progress,
        embeddings: Path | None = None,
    ) -> None:
        """`embeddings` is the store that keeps the features, by default one in the user's cache."""
        self.out = out
        self.device = device
        self.progress = progress
        self.backbone = backbones.resolve(backbone or backbones.DEFAULT_BACKBONE)
        store = embeddings or cache_folder() / "embeddings" / digest(_identity(self.backbone))
        self.binding = Binding(Store(store, progress), self.backbone, device, progress, "fp32")

    def features(self, paths: Sequence[str]) -> tuple[Features, Ints]:
        """The images' features, and a number for each that is the same for identical files."""
        store = self.binding.store
        with store.same_rows():
            rows = rows_of(self.binding, paths)
            return store.read(
                lambda now: now.images.features(rows, now.images.common_layers())
            ), rows

    def once(self, key: Any, work: Callable[[Checkpoint], dict[str, Any]]) -> dict[str, Any]:
        """Do `work`, unless the same command has done it. `key` holds all that it depends on.

        Its result is a tree of JSON values and arrays.
        """
        folder = self.out / "checkpoints"
        folder.mkdir(parents=True, exist_ok=True)
        name = digest(__version__, self.backbone, key)
        finished, unfinished = (
            folder / f"{name}.{stage}.safetensors" for stage in ("done", "part")
        )
        if not finished.exists():
            write_tensor_file(finished, "result", work(Checkpoint(unfinished)))
        unfinished.unlink(missing_ok=True)
        return read_tensor_file(finished, "result")


def _identity(backbone: str) -> list[Any]:
    """A folder's weights may be replaced under the same name."""
    folder = Path(backbone.partition(":")[2])
    files = sorted(folder.glob("*")) if backbones.is_folder(backbone) else []
    return [backbone, *((file.name, file.stat().st_mtime_ns) for file in files if file.is_file())]
