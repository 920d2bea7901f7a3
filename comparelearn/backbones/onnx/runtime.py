"""Exported towers on onnxruntime, without torch."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from comparelearn.arrays import Features, Floats, Ints
from comparelearn.backbones.base import PATCHES, RegionHead
from comparelearn.backbones.onnx.cache import MODEL, REGION_HEAD, obtain
from comparelearn.backbones.text_batches import EndToken, encode_trimmed
from comparelearn.utils.parallel import map_ahead, numerical_threads

_TEXT_BATCH = 64


class Int8Backbone:
    """The image tower in int8.

    Dynamic quantisation takes its scale from the whole batch. So each core runs one image at a
    time, and a vector depends on its own image alone.
    """

    precision, batch_size, uses_one_core = "int8", 1, True
    export_failed = is_on_gpu = False

    def __init__(self, name: str) -> None:
        from comparelearn.backbones.preprocess import Preprocess

        folder, manifest = obtain(name, "image")
        self._session = open_session(folder / MODEL, threads=1)
        self.name, self.fingerprint = name, manifest["fingerprint"]
        self.widths = manifest["widths"]
        self.cosine: float = manifest["cosine"]
        """Mean cosine with the fp32 final layer, both centred, on held-out pictures."""
        self.patch_cosine: float | None = manifest["patch_cosine"]
        """The same for the patches, if it has them."""
        self.preprocess = Preprocess(**manifest["preprocess"])
        self.region_head: RegionHead | None = None
        if REGION_HEAD in manifest["sizes"]:
            head = open_session(folder / REGION_HEAD, threads=1)
            self.region_head = lambda means: np.asarray(head.run(None, {"input": means})[0])

    def encode_images(self, pixels: NDArray[np.uint8], patches: bool = False) -> Features:
        layers = [*self.widths]
        if patches and self.patch_cosine is not None:
            layers.append(PATCHES)
        runs = [self._session.run(layers, {"input": each[None]}) for each in pixels]
        return {layer: np.vstack([run[n] for run in runs]) for n, layer in enumerate(layers)}


def run_text_tower(session: Any, ids: Ints, end_token: EndToken) -> Floats:
    """Encode token ids. A tower with no `end_token` was exported for one padded text at a time."""

    def tower(batch: Ints) -> Floats:
        return np.asarray(session.run(None, {"input": batch})[0])

    if end_token is None:  # One text's products are too small to keep several cores busy.
        return np.vstack([*map_ahead(tower, ids[:, np.newaxis], numerical_threads())])
    return encode_trimmed(tower, ids, end_token, _TEXT_BATCH)


def open_session(model: Path, threads: int = 0, packed: bool = True) -> Any:
    """Load a model to run on the CPU. With `threads=0` it uses one thread for each core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.disable_prepacking", str(int(not packed)))
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
