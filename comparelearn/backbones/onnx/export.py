"""Write a backbone's towers as ONNX files, and check them against the original."""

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
from comparelearn.backbones import siglip
from comparelearn.backbones.base import PATCHES
from comparelearn.backbones.on_torch import TorchBackbone
from comparelearn.backbones.onnx import plain_towers, siglip_towers
from comparelearn.backbones.onnx.cache import MODEL, REGION_HEAD
from comparelearn.backbones.onnx.probes import TEXTS, dead_leaves
from comparelearn.backbones.onnx.quantise import quantise, quantise_in_blocks
from comparelearn.backbones.onnx.runtime import open_session, run_text_tower
from comparelearn.backbones.stored_tokenizer import StoredTokenizer, save_tokenizer

_CALIBRATION_PICTURES, _CHECK_PICTURES = 16, 8
_LEAST_TEXT_COSINE = {False: 0.9999, True: 0.999}
"""With the original, by whether the tower is in int8."""


def export(backbone: TorchBackbone, tower: str, folder: Path) -> dict[str, Any]:
    """Write the "image" or the "text" tower into the folder, and return its manifest.

    If the installed libraries cannot export the tower, the manifest names the "problem", so that
    later commands skip the attempt. A failure of the machine, such as a full disk, is raised.
    """
    export_tower = _export_image_tower if tower == "image" else _export_text_tower
    backbone.free_memory()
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
    exact = backbone.encode_images(check, patches=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        exact_model = Path(scratch, MODEL)
        if graph := plain_towers.image_graph(backbone):
            graph.save(exact_model)
        else:
            _trace(backbone, backbone.image_tower, pictures[:1], [*exact], exact_model)
        quantise(exact_model, [{"input": each[None]} for each in calibration], folder / MODEL)
    if trunk := siglip.trunk_of(backbone.model):
        siglip_towers.region_head_graph(trunk).save(folder / REGION_HEAD, "region-weights")
    session = open_session(folder / MODEL)

    def accuracy(layer: str) -> float:
        actual = np.vstack([session.run([layer], {"input": each[None]})[0] for each in check])
        expected = exact[layer]
        if layer == PATCHES and backbone.region_head:  # It only ever gets the mean of many tokens.
            actual, expected = actual.mean(axis=2), expected.mean(axis=2)
        # Centre first: in some models the mean dominates every vector, and would hide the error.
        mean = expected.reshape(-1, actual.shape[-1]).mean(axis=0)
        return float(np.nan_to_num(_cosines(actual - mean, expected - mean)).mean())

    return {
        "preprocess": asdict(backbone.preprocess),
        "widths": backbone.widths,
        "cosine": accuracy(FINAL),
        "patch_cosine": accuracy(PATCHES) if PATCHES in exact else None,
    }


def _export_text_tower(backbone: TorchBackbone, folder: Path) -> dict[str, Any]:
    end_token, is_plain = backbone.end_token, _write_plain_text_tower(backbone, folder)
    is_causal = end_token is not None
    is_int8 = is_plain and not is_causal
    backbone.free_memory()  # The tokenizer needs as much as the weights did.
    save_tokenizer(backbone.portable_tokenizer(), folder)
    ids, expected = StoredTokenizer(folder).token_ids(TEXTS), backbone.encode_texts(TEXTS)
    if not is_plain:
        # torch would fix a dimension that is 1, or the whole context, in the example.
        example = ids[:2, :-1].copy() if is_causal else ids[:1]
        _trace(backbone, backbone.text_tower, example, [FINAL], folder / MODEL, is_causal)
    vectors = run_text_tower(open_session(folder / MODEL, packed=is_int8), ids, end_token)
    if not _cosines(vectors, expected).min() > _LEAST_TEXT_COSINE[is_int8]:
        raise ValueError("the exported text tower gives other vectors")
    return {
        "end_token": end_token,
        "is_int8": is_int8,
        "is_multilingual": backbone.is_multilingual,
    }


def _write_plain_text_tower(backbone: TorchBackbone, folder: Path) -> bool:
    """Returns False if it is not a plain one, and so must be traced."""
    if not (graph := plain_towers.text_graph(backbone)):
        return False
    if backbone.end_token is None:  # With its padding, a short text is ten times the work.
        quantise_in_blocks(graph)
    graph.save(folder / MODEL)
    return True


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
    any_shape: bool = False,
) -> None:
    """Write `run` as an ONNX model with its constants folded, for the example's shape or any."""
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        raw = Path(scratch, MODEL)
        tower, inputs = _Tower(backbone.model, run).eval(), (torch.from_numpy(example),)
        torch.onnx.export(
            tower,
            inputs,
            raw,
            input_names=["input"],
            output_names=outputs,
            dynamic_shapes=([torch.export.Dim.DYNAMIC] * example.ndim,) if any_shape else None,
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
