"""What one trial may use. It opens no workspace, so that it can be on another machine."""

import functools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from comparelearn.arrays import Floats
from comparelearn.backbones import Backbone, TextEncoder
from comparelearn.progress import Progress, silent
from comparelearn.store.tensor_file import read_tensor_file, write_tensor_file

_CHECKPOINT_SECONDS = 20.0


class Checkpoint:
    """The unfinished state of one run. A machine that lacks the file's folder keeps none."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._saved = time.monotonic()

    def load(self) -> dict[str, Any] | None:
        return read_tensor_file(self._path, "checkpoint") if self._path.exists() else None

    def save_if_due(self, state: Callable[[], dict[str, Any]]) -> None:
        """Call wherever the run could go on from. It saves only now and then."""
        if time.monotonic() - self._saved >= _CHECKPOINT_SECONDS and self._path.parent.is_dir():
            write_tensor_file(self._path, "checkpoint", state())
            self._saved = time.monotonic()


@dataclass(frozen=True)
class TrialContext:
    checkpoint: Checkpoint
    backbone: Callable[[], Backbone]
    progress: Progress = silent

    def encode_texts(self, texts: Sequence[str]) -> Floats:
        # In fp32, as here, a backbone has its text tower with it.
        return _encoded(cast(TextEncoder, self.backbone()).encode_texts, tuple(texts)).copy()


@functools.lru_cache(maxsize=256)
def _encoded(encode: Callable[[Sequence[str]], Floats], texts: tuple[str, ...]) -> Floats:
    """By whole batches, so that not even a last digit depends on the trials that came before."""
    return encode(texts)
