"""Trace a backbone's towers into ONNX files, and check them against the original.

`exports` runs this as a program, with a name and the towers. Its stdout says why it failed.
"""

import contextlib
import functools
import logging
import os
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray

from comparelearn.arrays import FINAL, Floats, unit_rows
from comparelearn.backbones import tokens
from comparelearn.backbones.loading import load_on_torch
from comparelearn.backbones.on_torch import TorchBackbone
from comparelearn.backbones.onnx import cache
from comparelearn.backbones.onnx.cache import MODEL, TOKENIZER
from comparelearn.backbones.onnx.probes import TEXTS, dead_leaves
from comparelearn.backbones.onnx.quantise import quantise
from comparelearn.backbones.onnx.runtime import open_session
from comparelearn.errors import ComparelearnError

_CALIBRATION_PICTURES, _CHECK_PICTURES = 16, 8


def main(name: str, *towers: str) -> int:
    logging.disable(logging.WARNING)  # The tracer's remarks are for those who write models.
    warnings.simplefilter("ignore")
    backbone = None
    try:
        with contextlib.redirect_stdout(sys.stderr):
            backbone = load_on_torch(name, "cpu")
            for tower in towers:
                if not cache.note_in(folder := cache.folder_of(name, tower)):
                    cache.write(folder, functools.partial(export, backbone, tower))
    except (Exception, KeyboardInterrupt) as error:
        sys.stdout.buffer.write(os.fsencode(str(error)))
        return cache.CANNOT_LOAD if backbone is None and isinstance(error, ComparelearnError) else 1
    return 0


def export(backbone: TorchBackbone, tower: str, folder: Path) -> dict[str, Any]:
    """Write the "image" or the "text" tower into the folder, and return what running it needs.

    For a tower that cannot be exported, that is a "problem", so that it is not tried again.
    """
    try:
        about = (_export_image_tower if tower == "image" else _export_text_tower)(backbone, folder)
    except (torch.onnx.OnnxExporterError, ValueError, LookupError, AttributeError) as error:
        # These are the model's own. A full disk and the like may pass, and raise other kinds.
        return {"problem": f"{type(error).__name__}: {str(error)[:200]}"}
    return about | {"fingerprint": backbone.fingerprint}


def _export_image_tower(backbone: TorchBackbone, folder: Path) -> dict[str, Any]:
    pictures = dead_leaves(_CALIBRATION_PICTURES + _CHECK_PICTURES, backbone.preprocess)
    calibration, check = np.split(pictures, [_CALIBRATION_PICTURES])
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        traced = Path(scratch, MODEL)
        _trace(backbone, backbone.image_tower, pictures[:1], [*backbone.widths], traced)
        quantise(traced, [{"input": each[None]} for each in calibration], folder / MODEL)
    exact = backbone.encode_images(check)[FINAL]
    # What all pictures share says nothing of any, and is most of some models' output.
    cosines = _cosines(_run(folder, check) - exact.mean(axis=0), exact - exact.mean(axis=0))
    return {
        "preprocess": asdict(backbone.preprocess),
        "widths": backbone.widths,
        "cosine": float(np.nan_to_num(cosines).mean()),
    }


def _export_text_tower(backbone: TorchBackbone, folder: Path) -> dict[str, Any]:
    tokenizer = backbone.portable_tokenizer()
    ids = tokens.token_ids(tokenizer, TEXTS)
    _trace(backbone, backbone.text_tower, ids[:1], [FINAL], folder / MODEL)
    if not _cosines(_run(folder, ids), backbone.encode_texts(TEXTS)).min() > 0.9999:
        raise ValueError("the exported text tower gives other vectors")
    (folder / TOKENIZER).write_text(tokenizer.to_str(), encoding="utf-8")
    return {"phrase_curve": backbone.phrase_curve}


def _run(folder: Path, inputs: NDArray[Any]) -> Floats:
    session = open_session(folder / MODEL)
    return np.vstack([session.run([FINAL], {"input": each[None]})[0] for each in inputs])


def _cosines(actual: Floats, expected: Floats) -> Floats:
    return np.asarray(np.vecdot(unit_rows(actual), unit_rows(expected)))


class _Tower(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, run: Callable[[torch.Tensor], Any]) -> None:
        super().__init__()
        self.model, self._run = model, run

    def forward(self, inputs: torch.Tensor) -> Any:
        return self._run(inputs)


def _trace(
    backbone: TorchBackbone,
    run: Callable[[torch.Tensor], Any],
    example: NDArray[Any],
    outputs: list[str],
    target: Path,
) -> None:
    """For one input at a time, with everything that depends only on the weights worked out."""
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        raw = Path(scratch, MODEL)
        tower, inputs = _Tower(backbone.model, run).eval(), (torch.from_numpy(example),)
        torch.onnx.export(
            tower,
            inputs,
            raw,
            input_names=["input"],
            output_names=outputs,
            dynamo=True,
            verbose=False,
        )
        options = onnxruntime.SessionOptions()
        # The higher levels would tie the file to this kind of CPU.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(target)
        options.log_severity_level = 3
        options.add_session_config_entry(
            "session.optimized_model_external_initializers_file_name", "weights"
        )
        onnxruntime.InferenceSession(raw, options, ["CPUExecutionProvider"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
