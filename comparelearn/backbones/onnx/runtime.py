"""Exported towers on onnxruntime, without torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from comparelearn.arrays import Features, Floats
from comparelearn.backbones.onnx.cache import MODEL, TOKENIZER, obtain
from comparelearn.logic.phrases import PhraseCurve


class Int8Backbone:
    """Quantisation takes its scale from all that a run is given. With one image in each run, and
    one run on each core, a vector depends on its own image alone."""

    precision, batch_size, uses_one_core = "int8", 1, True

    def __init__(self, name: str) -> None:
        from comparelearn.backbones.preprocess import Preprocess

        folder, about = obtain(name, "image")
        self._session = open_session(folder / MODEL, threads=1)
        self.name, self.fingerprint, self.widths = name, about["fingerprint"], about["widths"]
        self.cosine: float = about["cosine"]
        """With the original's centred final layer, on pictures that did not calibrate it."""
        self.preprocess = Preprocess(**about["preprocess"])

    def encode_images(self, pixels: NDArray[np.uint8]) -> Features:
        runs = [self._session.run([*self.widths], {"input": each[None]}) for each in pixels]
        return {layer: np.vstack([run[n] for run in runs]) for n, layer in enumerate(self.widths)}


class OnnxTextEncoder:
    def __init__(self, name: str) -> None:
        from tokenizers import Tokenizer

        folder, about = obtain(name, "text")
        # Unpacked weights are mapped from their file, so that the first text comes sooner.
        self._session = open_session(folder / MODEL, packed=False)
        self.name, self.fingerprint = name, about["fingerprint"]
        self.phrase_curve = PhraseCurve(*about["phrase_curve"])
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))

    def encode_texts(self, texts: Sequence[str]) -> Floats:
        from comparelearn.backbones.tokens import token_ids

        rows = token_ids(self._tokenizer, texts)
        return np.vstack([self._session.run(None, {"input": row[None]})[0] for row in rows])


def open_session(model: Path, threads: int = 0, packed: bool = True) -> Any:
    """No `threads` is one for each core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.disable_prepacking", str(int(not packed)))
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
