"""What the backbones on torch share: devices, half precision and the fingerprint."""

import functools
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tokenizers
import torch
from numpy.typing import NDArray

from comparelearn.arguments import argument
from comparelearn.arrays import Features, Floats, Ints
from comparelearn.backbones.base import PATCHES
from comparelearn.backbones.devices import choose_device
from comparelearn.backbones.preprocess import Preprocess
from comparelearn.backbones.text_batches import EndToken, encode_trimmed
from comparelearn.errors import BackboneError, ComparelearnError
from comparelearn.logic.phrases import reference_vectors

Tokenize = Callable[[Sequence[str]], torch.Tensor]
"""Turns texts into token ids of shape (texts, context length)."""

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
        self.device = choose_device(device)
        self.model.to(self.device)
        # Most CPUs would only emulate half precision, many times slower than full.
        self.is_half = precision == "fp16" and self.device.type != "cpu"
        self.batch_size = 16 if self.device.type == "cpu" else 256 if self.is_half else 128
        mean, std = torch.tensor([preprocess.mean, preprocess.std], device=self.device)
        self._scale, self._shift = (1 / (255 * std)).view(3, 1, 1), (-mean / std).view(3, 1, 1)
        blank = np.zeros((1, preprocess.height, preprocess.width, 3), np.uint8)
        self.widths = {layer: row.shape[1] for layer, row in self.encode_images(blank).items()}

    @torch.inference_mode()
    def encode_images(self, pixels: NDArray[np.uint8], patches: bool = False) -> Features:
        batch = torch.from_numpy(pixels)  # Copied as bytes, a quarter of the size of floats.
        if self.device.type == "cuda":
            batch = batch.pin_memory()
        batch = batch.to(self.device, non_blocking=batch.is_pinned())
        layers = self._run(batch, self.is_half)
        if self.is_half and not all(values.isfinite().all() for values in layers.values()):
            layers = self._run(batch, half=False)  # Some models overflow in half precision.
        if not patches:
            layers.pop(PATCHES, None)
        return {layer: values.float().cpu().numpy() for layer, values in layers.items()}

    @torch.inference_mode()
    def encode_texts(self, texts: Sequence[str]) -> Floats:
        def tower(ids: Ints) -> Floats:
            return self.text_tower(torch.from_numpy(ids).to(self.device)).cpu().numpy()

        return encode_trimmed(tower, self.tokenize(texts).numpy(), self.end_token, _TEXT_BATCH)

    @functools.cached_property
    def reference(self) -> Floats:
        return reference_vectors(self.encode_texts)

    def image_tower(self, pixels: torch.Tensor) -> dict[str, torch.Tensor]:
        """(images, height, width, 3) bytes -> each layer, and PATCHES if it has them"""
        return self._layers(
            pixels.permute(0, 3, 1, 2).contiguous().float() * self._scale + self._shift
        )

    def _run(self, batch: torch.Tensor, half: bool) -> dict[str, torch.Tensor]:
        """Run the image tower, halving the batch size whenever the GPU runs out of memory."""
        while True:
            try:
                with torch.autocast(self.device.type, torch.float16, enabled=half):
                    parts = [*map(self.image_tower, batch.split(self.batch_size))]
                return {layer: torch.cat([part[layer] for part in parts]) for layer in parts[0]}
            except torch.OutOfMemoryError as error:
                if self.batch_size == 1:
                    raise BackboneError(
                        f"{self.device} has too little memory for {self.name}. "
                        f"Use {argument('device', 'cpu')}."
                    ) from error
                self.batch_size //= 2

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
