"""Choose how a backbone runs: on torch, or as an export on onnxruntime."""

import contextlib
import logging
from typing import TYPE_CHECKING

from comparelearn.backbones import names
from comparelearn.backbones.base import PRECISIONS, Backbone, TextEncoder
from comparelearn.backbones.onnx import cache
from comparelearn.errors import BackboneError, ExportError
from comparelearn.utils.arguments import argument

if TYPE_CHECKING:
    from comparelearn.backbones.on_torch import TorchBackbone

_LOG = logging.getLogger(__name__)
_LEAST_COSINE = 0.97
"""The int8 accuracy check: the cosine with fp32 from which int8 is a backbone's default."""


def load(name: str, device: str | None = None, precision: str | None = "fp32") -> Backbone:
    """Load a backbone on `device`, or on the best one available.

    A `precision` of None chooses the fastest accurate one: fp16 on a GPU, and on a CPU int8, or
    fp32 if the backbone cannot be exported or fails the int8 accuracy check.
    """
    from comparelearn.backbones.devices import is_cpu

    name = _resolved(name)
    check_precision(precision, device)
    if precision is None and not is_cpu(device) and (on_gpu := _load_on_gpu(name, device)):
        return on_gpu
    if precision in ("fp16", "fp32"):
        return load_on_torch(name, device, precision)
    from comparelearn.backbones.onnx.runtime import Int8Backbone

    try:
        backbone = Int8Backbone(name)
    except ExportError as error:
        if precision:
            raise BackboneError(
                f"{error}\n{argument('precision', 'fp32')} needs no export."
            ) from error
        _LOG.warning("%s\nEmbedding in fp32, which is slower, until the export works.", error)
        fallback = load_on_torch(name, "cpu")
        fallback.export_failed = True
        return fallback
    cosines = (backbone.cosine, backbone.patch_cosine)
    is_accurate = all(cosine is None or cosine >= _LEAST_COSINE for cosine in cosines)
    return backbone if precision or is_accurate else load_on_torch(name, "cpu")


def load_text_encoder(name: str) -> TextEncoder:
    """Load the text tower, without torch if it can be exported."""
    from comparelearn.backbones.onnx.text_encoder import OnnxTextEncoder

    name = _resolved(name)
    with contextlib.suppress(ExportError):
        return OnnxTextEncoder(name)
    return load_on_torch(name, "cpu")


def fingerprint(name: str) -> str:
    manifest = cache.read_manifest(cache.folder_of(name, "image")) or {}
    return manifest.get("fingerprint") or load_on_torch(name, "cpu").fingerprint


def load_on_torch(name: str, device: str | None, precision: str = "fp32") -> "TorchBackbone":
    if names.is_transformers(name):
        if names.base_of(name) != name:
            raise BackboneError(f"{name} adapts a model of transformers. Merge the two first.")
        from comparelearn.utils.extras import import_extra

        import_extra("transformers", f"The backbone {name}", "transformers")
        from comparelearn.backbones.huggingface import TransformersBackbone

        return TransformersBackbone(name, device, precision)
    from comparelearn.backbones.clip import OpenClipBackbone

    return OpenClipBackbone(name, device, precision)


def check_precision(precision: str | None, device: str | None) -> None:
    if precision not in (None, *PRECISIONS):
        raise BackboneError(
            f"{argument('precision')} is one of {', '.join(PRECISIONS)}, not {precision!r}."
        )
    if precision == "int8" and device not in (None, "auto", "cpu"):
        raise BackboneError(f"int8 runs on the CPU, not on {device}. Leave out one of the two.")


def _load_on_gpu(name: str, device: str | None) -> "TorchBackbone | None":
    """None if the GPU turns out unable to run it, since the CPU has another fastest precision."""
    backbone = load_on_torch(name, device, "fp16")
    return None if backbone.device.type == "cpu" else backbone


def _resolved(name: str) -> str:
    """Resolve a name, unless it has an export: looking up an open_clip name imports torch."""
    is_exported = not names.location(name) and cache.folder_of(name, "text").is_dir()
    return name if is_exported else names.resolve(name)
