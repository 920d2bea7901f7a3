"""CLIP through open_clip, frozen."""

import contextlib
import functools
import hashlib
import logging
from collections.abc import Sequence
from typing import Any

import huggingface_hub
import numpy as np
import open_clip
import torch
from numpy.typing import NDArray

from comparelearn.arrays import FINAL, MIDDLE, Features, Floats
from comparelearn.backbones.hub import cache_first
from comparelearn.backbones.names import FOLDER_PREFIX, HUB_PREFIX
from comparelearn.backbones.preprocess import Preprocess
from comparelearn.errors import BackboneError

_TEXT_BATCH = 64


class OpenClipBackbone:
    precision = "fp32"

    def __init__(self, name: str, device: str | None = None) -> None:
        self.name = name
        self.device = choose_device(device)
        self.batch_size = 16 if self.device.type == "cpu" else 128
        self.model = _create_model(name).eval().requires_grad_(False)
        self.preprocess = _preprocess_of(self.model)
        self.fingerprint = _fingerprint(self.model, self.preprocess)
        self.model.to(self.device)
        self._mean = torch.tensor(self.preprocess.mean, device=self.device).view(3, 1, 1)
        self._std = torch.tensor(self.preprocess.std, device=self.device).view(3, 1, 1)
        blank = np.zeros((1, self.preprocess.height, self.preprocess.width, 3), np.uint8)
        self.widths = {layer: row.shape[1] for layer, row in self.encode_images(blank).items()}

    @torch.inference_mode()
    def encode_images(self, pixels: NDArray[np.uint8]) -> Features:
        batch = torch.from_numpy(pixels).to(self.device).permute(0, 3, 1, 2).contiguous()
        layers = self._layers((batch / 255 - self._mean) / self._std)
        return {layer: values.float().cpu().numpy() for layer, values in layers.items()}

    @torch.inference_mode()
    def encode_texts(self, texts: Sequence[str]) -> Floats:
        tokens = self._tokenizer(list(texts))
        batches = tokens.to(self.device).split(_TEXT_BATCH)
        return torch.cat([self.model.encode_text(batch) for batch in batches]).cpu().numpy()

    @functools.cached_property
    def _tokenizer(self) -> Any:
        try:
            return _load_tokenizer(self.name)
        except (ImportError, OSError, ValueError) as error:
            raise BackboneError(f"Cannot load the tokenizer of {self.name}: {error}") from error

    def _layers(self, batch: torch.Tensor) -> dict[str, torch.Tensor]:
        tower = self.model.visual
        if not isinstance(tower, open_clip.transformer.VisionTransformer):
            return {FINAL: self.model.encode_image(batch, normalize=False)}
        output = tower.forward_intermediates(
            batch,
            indices=[max(0, len(tower.transformer.resblocks) // 2 - 1)],
            output_fmt="NLC",
            output_extra_tokens=True,
        )
        class_token = output["image_intermediates_prefix"][0][:, 0]
        mean_patch = output["image_intermediates"][0].mean(dim=1)
        return {FINAL: output["image_features"], MIDDLE: torch.cat([class_token, mean_patch], 1)}


def choose_device(name: str | None) -> torch.device:
    """The named device, or with None the best that there is: CUDA, MPS, then the CPU."""
    if name in (None, "auto"):
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.ones(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise BackboneError(
            f"The device {name!r} is not available here. Leave --device out, or use cpu."
        ) from error


def _open_clip_name(name: str) -> str:
    return name if name.startswith((FOLDER_PREFIX, HUB_PREFIX)) else name.split("/")[0]


def _create_model(name: str) -> Any:
    options: dict[str, Any] = {}
    source = name.removeprefix(HUB_PREFIX)
    if _open_clip_name(name) != name:
        architecture, tag = name.split("/")
        weights = open_clip.get_pretrained_cfg(architecture, tag)
        source = weights.get("hf_hub", "").rstrip("/") or name
        options = {
            "pretrained": tag,
            "force_preprocess_cfg": weights,
            "force_quick_gelu": weights.get("quick_gelu", False),
        }
    logging.getLogger("open_clip").addHandler(logging.NullHandler())

    def create() -> Any:
        model = open_clip.create_model(_open_clip_name(name), require_pretrained=True, **options)
        if not huggingface_hub.is_offline_mode():
            # Fetch it with the weights: the first search for text may come without a network.
            with contextlib.suppress(Exception):
                _load_tokenizer(name)
        return model

    try:
        return cache_first(create)
    except Exception as error:  # open_clip passes on whatever a download or a checkpoint raises.
        mend = (
            "The folder must hold open_clip_config.json and the matching weights."
            if name.startswith(FOLDER_PREFIX)
            else f"Its weights are downloaded once, from {source} on Hugging Face. Without a "
            f"network, run `hf download {source}` elsewhere and copy the Hugging Face cache here."
        )
        raise BackboneError(f"Cannot load the backbone {name}. {mend}\nCause: {error}") from error


def _load_tokenizer(name: str) -> Any:
    def load() -> Any:
        tokenizer = open_clip.get_tokenizer(_open_clip_name(name))
        # Where its files are not cached, transformers may build one that knows no word.
        if torch.equal(*tokenizer(["cat", "dog"])):
            raise OSError("its vocabulary is missing. Run this once with a network.")
        return tokenizer

    return cache_first(load)


def _preprocess_of(model: Any) -> Preprocess:
    config = model.visual.preprocess_cfg
    size = config["size"]
    height, width = (size, size) if isinstance(size, int) else size
    return Preprocess(
        height,
        width,
        tuple(config["mean"]),
        tuple(config["std"]),
        config["interpolation"],
        config["resize_mode"],
        config["fill_color"],
    )


def _fingerprint(model: Any, preprocess: Preprocess) -> str:
    """Workspaces store this, so its recipe is part of their format.

    A thousand values of each tensor tell models apart, at no cost in time.
    """
    quick_gelu = any(type(module).__name__ == "QuickGELU" for module in model.modules())
    digest = hashlib.sha256(repr((*vars(preprocess).values(), quick_gelu)).encode())
    samples = [
        tensor.flatten()[:: max(1, tensor.numel() // 1000)].float().numpy().tobytes()
        for tensor in model.parameters()
    ]
    for sample in sorted(samples):  # Neither names nor order: open_clip may change them.
        digest.update(sample)
    return digest.hexdigest()[:16]
