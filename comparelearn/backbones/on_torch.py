"""What the backbones on torch share: devices, half precision and the fingerprint."""

import contextlib
import functools
import gc
import hashlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import tokenizers
import torch
from numpy.typing import NDArray

from comparelearn.arrays import Features, Floats, Ints
from comparelearn.backbones import devices
from comparelearn.backbones.base import PATCHES, RegionHead
from comparelearn.backbones.preprocess import Preprocess
from comparelearn.backbones.text_batches import EndToken, encode_trimmed
from comparelearn.errors import BackboneError, ComparelearnError

Tokenize = Callable[[Sequence[str]], torch.Tensor]
"""Turns texts into token ids of shape (texts, context length)."""

_Result = TypeVar("_Result")
_TEXT_BATCH = 64
_MOST_TOKENS_OF_ONE_LANGUAGE = 100_000


class TorchBackbone(ABC):
    uses_one_core = False
    export_failed = False

    def __init__(
        self, name: str, model: Any, preprocess: Preprocess, device: str | None, precision: str
    ) -> None:
        self.name, self.preprocess, self.precision = name, preprocess, precision
        self.model = model.eval().requires_grad_(False)
        self.fingerprint = _fingerprint(model, preprocess)
        self.is_multilingual = any(
            isinstance(module, torch.nn.Embedding)
            and module.num_embeddings > _MOST_TOKENS_OF_ONE_LANGUAGE
            for module in model.modules()
        )
        self._asked_device, self._gpu_lock = device, threading.RLock()
        self.device = devices.choose_device(device)
        self._with_cpu_in_reserve(lambda: self._move_to(self.device))
        blank = np.zeros((1, preprocess.height, preprocess.width, 3), np.uint8)
        self.widths = {layer: row.shape[1] for layer, row in self.encode_images(blank).items()}

    def encode_images(self, pixels: NDArray[np.uint8], patches: bool = False) -> Features:
        return self._with_cpu_in_reserve(lambda: self._encode_images(pixels, patches))

    def _with_cpu_in_reserve(self, job: Callable[[], _Result]) -> _Result:
        """Run `job`. If an automatically chosen GPU fails at it, move to the CPU for good."""
        with self._gpu_lock:  # No other thread may use the model while it moves.
            if (gpu := self.device).type != "cpu":
                problem = f"{gpu} cannot run {self.name}"
                try:
                    return job()
                except devices.GPU_ERRORS as error:
                    devices.give_up_gpu(self._asked_device, problem, error)
                try:
                    self._move_to(torch.device("cpu"))
                except devices.GPU_ERRORS as error:  # After a crash, it returns no weights.
                    raise devices.gpu_refusal(problem, error) from error
                with contextlib.suppress(*devices.GPU_ERRORS):
                    torch.get_device_module(gpu).empty_cache()
        return job()

    def _move_to(self, device: torch.device) -> None:
        self.model.to(device)
        self.device, self.is_on_gpu = device, device.type != "cpu"
        # Most CPUs would only emulate half precision, many times slower than full.
        self.is_half = self.precision == "fp16" and self.is_on_gpu
        self.batch_size = 16 if device.type == "cpu" else 256 if self.is_half else 128
        mean, std = torch.tensor([self.preprocess.mean, self.preprocess.std]).to(device)
        self._scale, self._shift = (1 / (255 * std)).view(3, 1, 1), (-mean / std).view(3, 1, 1)

    @torch.inference_mode()
    def _encode_images(self, pixels: NDArray[np.uint8], patches: bool) -> Features:
        batch = torch.from_numpy(pixels)  # Copied as bytes, a quarter of the size of floats.
        if self.device.type == "cuda":
            batch = batch.pin_memory()
        batch = batch.to(self.device, non_blocking=batch.is_pinned())
        layers = self._run(batch, self.is_half)
        if self.is_half and not all(values.isfinite().all() for values in layers.values()):
            layers = self._run(batch, half=False)  # Some models overflow in half precision.
        if not patches:
            layers.pop(PATCHES, None)
        # MPS lacks the double precision that clustering the patches needs.
        kept = [PATCHES] if self.device.type == "cuda" else []
        floats: dict[str, Any] = {layer: values.float() for layer, values in layers.items()}
        return {n: each if n in kept else each.cpu().numpy() for n, each in floats.items()}

    def encode_texts(self, texts: Sequence[str]) -> Floats:
        @torch.inference_mode()
        def tower(ids: Ints) -> Floats:
            return self.text_tower(torch.from_numpy(ids).to(self.device)).cpu().numpy()

        tokens = self.tokenize(texts).numpy()
        return self._with_cpu_in_reserve(
            lambda: encode_trimmed(tower, tokens, self.end_token, _TEXT_BATCH)
        )

    @property
    def region_head(self) -> RegionHead | None:
        return None

    def free_memory(self) -> None:
        """Let go of what can be read again when it is needed."""
        gc.collect()

    def image_tower(self, pixels: torch.Tensor) -> dict[str, torch.Tensor]:
        """(images, height, width, 3) bytes -> each layer, and PATCHES if it has them"""
        return self._layers(self.normalised(pixels))

    def normalised(self, pixels: torch.Tensor) -> torch.Tensor:
        """(images, height, width, 3) bytes -> what the model takes."""
        scaled: torch.Tensor = pixels.permute(0, 3, 1, 2).contiguous().float() * self._scale
        return torch.add(scaled, self._shift)

    def _run(self, batch: torch.Tensor, half: bool) -> dict[str, torch.Tensor]:
        """Run the image tower, halving the batch size whenever the GPU runs out of memory."""
        while True:
            try:
                with torch.autocast(self.device.type, torch.float16, enabled=half):
                    parts = [*map(self.image_tower, batch.split(self.batch_size))]
                return {layer: torch.cat([part[layer] for part in parts]) for layer in parts[0]}
            except RuntimeError as error:
                failed_size = min(self.batch_size, len(batch))
                if failed_size == 1 or not devices.is_out_of_memory(error):
                    raise
                self.batch_size = failed_size // 2

    @functools.cached_property
    def tokenize(self) -> Tokenize:
        try:
            return self._load_tokenizer()
        except (ComparelearnError, ImportError, OSError, ValueError) as error:
            raise BackboneError(f"Cannot load the tokenizer of {self.name}: {error}") from error

    @property
    @abstractmethod
    def end_token(self) -> EndToken: ...

    @abstractmethod
    def text_tower(self, tokens: torch.Tensor) -> torch.Tensor:
        """(texts, tokens) -> (texts, width). Only with an `end_token` may padding be left out."""

    @abstractmethod
    def portable_tokenizer(self) -> tokenizers.Tokenizer:
        """Return a tokenizer that needs no torch. With `token_ids`, it equals `tokenize`."""

    @abstractmethod
    def _layers(self, batch: torch.Tensor) -> dict[str, torch.Tensor]:
        """Return each layer's features of a normalised batch, (images, 3, height, width)."""

    @abstractmethod
    def _load_tokenizer(self) -> Tokenize: ...


def middle_block(blocks: int) -> int:
    """Return the block, counted from 0, whose output is the middle layer."""
    return max(0, blocks // 2 - 1)


def _fingerprint(model: Any, preprocess: Preprocess) -> str:
    """Digest the preprocessing and a thousand values of each tensor, enough to tell models apart.

    Workspaces store the result, so this calculation is part of their format.
    """
    quick_gelu = any(type(module).__name__ == "QuickGELU" for module in model.modules())
    digest = hashlib.sha256(repr((*vars(preprocess).values(), quick_gelu)).encode())
    samples = [
        tensor.flatten()[:: max(1, tensor.numel() // 1000)].float().numpy().tobytes()
        for tensor in model.parameters()
    ]
    for sample in sorted(samples):  # open_clip may change the tensors' names and order.
        digest.update(sample)
    return digest.hexdigest()[:16]
