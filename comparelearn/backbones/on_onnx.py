"""Exported towers on onnxruntime. Torch is needed only to make them, once."""

import contextlib
import functools
import json
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from comparelearn.arrays import Features, Floats
from comparelearn.backbones.names import weights_stamp
from comparelearn.cache import digest, models_folder
from comparelearn.errors import BackboneError, ExportError
from comparelearn.logic.phrases import PhraseCurve

if TYPE_CHECKING:
    from comparelearn.backbones.on_torch import TorchBackbone

MODEL, TOKENIZER = "model.onnx", "tokenizer.json"
_ABOUT = "about.json"
_RECIPE = 2
"""Raise this when a change to the export should reach those who have one already."""

Original = Callable[[], "TorchBackbone"]


class Int8Backbone:
    """Quantisation takes its scale from all that a run is given. With one image in each run, and
    one run on each core, a vector depends on its own image alone."""

    precision, batch_size, uses_one_core = "int8", 1, True

    def __init__(self, name: str, original: Original) -> None:
        from comparelearn.backbones.preprocess import Preprocess

        self._session, _, about = _open(name, "image", original, threads=1)
        self.name, self.fingerprint, self.widths = name, about["fingerprint"], about["widths"]
        self.cosine: float = about["cosine"]
        """With the original's centred final layer, on pictures that did not calibrate it."""
        self.preprocess = Preprocess(**about["preprocess"])

    def encode_images(self, pixels: NDArray[np.uint8]) -> Features:
        runs = [self._session.run([*self.widths], {"input": each[None]}) for each in pixels]
        return {layer: np.vstack([run[n] for run in runs]) for n, layer in enumerate(self.widths)}


class OnnxTextEncoder:
    def __init__(self, name: str, original: Original) -> None:
        from tokenizers import Tokenizer

        # Unpacked weights are mapped from their file, so that the first text comes sooner.
        self._session, folder, about = _open(name, "text", original, packed=False)
        self.name, self.fingerprint = name, about["fingerprint"]
        self.phrase_curve = PhraseCurve(*about["phrase_curve"])
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))

    def encode_texts(self, texts: Sequence[str]) -> Floats:
        from comparelearn.backbones.tokens import token_ids

        rows = token_ids(self._tokenizer, texts)
        return np.vstack([self._session.run(None, {"input": row[None]})[0] for row in rows])


def exported_fingerprint(name: str) -> str | None:
    folder = _folder(name) / "image"
    return (
        json.loads((folder / _ABOUT).read_bytes()).get("fingerprint") if _is_whole(folder) else None
    )


def open_session(model: Path, threads: int = 0, packed: bool = True) -> Any:
    """No `threads` is one for each core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.disable_prepacking", str(int(not packed)))
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def _open(name: str, tower: str, original: Original, **options: Any) -> tuple[Any, Path, Any]:
    """A session on the tower's export, its folder, and what was noted about it."""
    folder = _folder(name) / tower
    if not _is_whole(folder):
        folder = _export(name, tower, original)
    about = json.loads((folder / _ABOUT).read_bytes())
    if "problem" in about:
        raise ExportError(f"{name} cannot be exported, so use --precision fp32: {about['problem']}")
    return open_session(folder / MODEL, **options), folder, about


def _folder(name: str) -> Path:
    return models_folder() / digest(_RECIPE, name, weights_stamp(name))


def _is_whole(folder: Path) -> bool:
    """Programs that clean caches remove files one by one."""
    try:
        sizes = json.loads((folder / _ABOUT).read_bytes())["sizes"]
        return all((folder / file).stat().st_size == size for file, size in sizes.items())
    except (OSError, ValueError):
        return False


def _export(name: str, tower: str, original: Original) -> Path:
    """With the image tower comes the text tower, so that the first phrase is as quick as any."""
    import filelock

    from comparelearn.backbones import exporting

    backbone = original()
    parent = _folder(name)  # Only now, as loading may have downloaded the weights.

    def ensure(which: str) -> None:
        if not _is_whole(parent / which):
            _write(parent / which, functools.partial(exporting.export, backbone, which))

    try:
        parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(parent / "lock"):
            ensure(tower)
            with contextlib.suppress(BackboneError):  # Images need no tokenizer.
                ensure("text")
    except OSError as error:
        raise ExportError(
            f"Cannot keep the export of {name} in {parent}: {error.strerror}. Set "
            "COMPARELEARN_MODELS to another folder, or use --precision fp32."
        ) from error
    return parent / tower


def _write(folder: Path, export: Callable[[Path], dict[str, Any]]) -> None:
    """The note comes last, once the files that it vouches for are on the disk."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        about = export(folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    for file in folder.iterdir():
        with file.open("r+b") as stream:
            os.fsync(stream.fileno())
    sizes = {file.name: file.stat().st_size for file in folder.iterdir()}
    (folder / _ABOUT).write_text(json.dumps(about | {"sizes": sizes}), encoding="utf-8")
