"""What one trial (a method and a seed) may use. It needs no workspace, so it can run remotely."""

import functools
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from comparelearn.arrays import Floats
from comparelearn.backbones import Backbone, TextEncoder
from comparelearn.scoring.text import fitted
from comparelearn.scoring.text.reader import TextReader
from comparelearn.store.tensor_file import read_tensor_file, write_tensor_file
from comparelearn.utils.cache import digest
from comparelearn.utils.progress import Progress, silent

_CHECKPOINT_SECONDS = 20.0
_PLAIN_NAME = re.compile(r"[a-z0-9][a-z0-9_.=+-]{0,99}")


def file_stem(name: str) -> str:
    """A name that is safe for a file. One that loses more than spaces and commas gains a digest."""
    joined = re.sub(r",? ", "-", name)
    if _PLAIN_NAME.fullmatch(joined):
        return joined
    return "-".join([*re.findall(r"[a-z0-9=]+", joined.lower()[:80]), digest(name)[:8]])


class Checkpoint:
    """The saved state of an unfinished trial. A machine without the file's folder saves none."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._saved = time.monotonic()

    def load(self) -> dict[str, Any] | None:
        return read_tensor_file(self._path, "checkpoint") if self._path.exists() else None

    def save_if_due(self, state: Callable[[], dict[str, Any]]) -> None:
        """Save `state()` if the last save is old enough. Call it wherever a run could resume."""
        if time.monotonic() - self._saved >= _CHECKPOINT_SECONDS and self._path.parent.is_dir():
            write_tensor_file(self._path, "checkpoint", state())
            self._saved = time.monotonic()


@dataclass(frozen=True)
class TrialContext:
    checkpoint: Checkpoint
    backbone: Callable[[], Backbone]
    progress: Progress = silent
    shared_reader: Callable[[], TextReader] | None = None
    """On the driver, the workspace's own reader of free text, which needs no torch backbone."""

    def encode_texts(self, texts: Sequence[str]) -> Floats:
        # A trial's backbone is in fp32, and so includes its text encoder.
        return _encoded(cast(TextEncoder, self.backbone()).encode_texts, tuple(texts)).copy()

    def text_reader(self) -> TextReader:
        if self.shared_reader:
            return self.shared_reader()
        return TextReader(
            self.encode_texts, fitted.of_backbone(self.backbone().fingerprint, self.encode_texts)
        )


@functools.lru_cache(maxsize=256)
def _encoded(encode: Callable[[Sequence[str]], Floats], texts: tuple[str, ...]) -> Floats:
    """Cache whole batches, so that a text's rounding never depends on the earlier trials."""
    return encode(texts)
