"""Trace a backbone's towers into ONNX files, and check them against the original."""

import tempfile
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
from comparelearn.backbones.on_torch import TorchBackbone
from comparelearn.backbones.onnx.cache import MODEL, TOKENIZER
from comparelearn.backbones.onnx.probes import TEXTS, dead_leaves
from comparelearn.backbones.onnx.quantise import quantise
from comparelearn.backbones.onnx.runtime import open_session

_CALIBRATION_PICTURES, _CHECK_PICTURES = 16, 8


def export(backbone: TorchBackbone, tower: str, folder: Path) -> dict[str, Any]:
    """Write the "image" or the "text" tower into the folder, and return its manifest.

    If the installed libraries cannot export the tower, the manifest names the "problem", so that
    later commands skip the attempt. A failure of the machine, such as a full disk, is raised.
    """
    export_tower = _export_image_tower if tower == "image" else _export_text_tower
    try:
        manifest = export_tower(backbone, folder)
    except (torch.onnx.OnnxExporterError, ValueError, LookupError, AttributeError) as error:
        if _is_machine_failure(error):
            raise
        return {"problem": f"{type(error).__name__}: {str(error)[:200]}"}
    return manifest | {"fingerprint": backbone.fingerprint}


def _is_machine_failure(error: BaseException) -> bool:
    """Look through the error's causes, since torch wraps whatever stops an export."""
    if isinstance(error, OSError | MemoryError):
        return True
    return error.__cause__ is not None and _is_machine_failure(error.__cause__)


def _export_image_tower(backbone: TorchBackbone, folder: Path) -> dict[str, Any]:
    pictures = dead_leaves(_CALIBRATION_PICTURES + _CHECK_PICTURES, backbone.preprocess)
    calibration, check = np.split(pictures, [_CALIBRATION_PICTURES])
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        traced = Path(scratch, MODEL)
        _trace(backbone, backbone.image_tower, pictures[:1], [*backbone.widths], traced)
        quantise(traced, [{"input": each[None]} for each in calibration], folder / MODEL)
    exact = backbone.encode_images(check)[FINAL]
    # Centre first: in some models the mean dominates every vector, and would hide the error.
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
    """Write `run` as an ONNX model for a batch of one, with its constants folded."""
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
