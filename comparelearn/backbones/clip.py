"""Backbones through open_clip."""

import contextlib
import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import huggingface_hub
import open_clip
import safetensors.torch
import tokenizers
import torch
from torch.nn import functional

from comparelearn.arrays import FINAL, MIDDLE
from comparelearn.backbones import siglip, tokens
from comparelearn.backbones.base import PATCHES, RegionHead
from comparelearn.backbones.hub import cache_first, how_to_fetch
from comparelearn.backbones.names import (
    BUILT_IN,
    DEFAULT_BACKBONE,
    FOLDER_PREFIX,
    HUB_PREFIX,
    OPEN_CLIP_WEIGHTS,
    SIGLIP_TOKENIZERS,
    TOKENIZER_FILES,
    base_of,
    is_folder,
    location,
)
from comparelearn.backbones.on_torch import Tokenize, TorchBackbone, middle_block
from comparelearn.backbones.patches import attend, embed_patches
from comparelearn.backbones.preprocess import Preprocess
from comparelearn.backbones.text_batches import EndToken
from comparelearn.errors import BackboneError
from comparelearn.utils.extras import import_extra


class OpenClipBackbone(TorchBackbone):
    def __init__(self, name: str, device: str | None, precision: str) -> None:
        model = _create_model(base := base_of(name))
        if base != name:
            model = _with_lora(model, location(name))
        self._siglip = siglip.trunk_of(model)
        self._head = self._siglip and siglip.region_head(self._siglip)
        super().__init__(name, model, _preprocess_of(model), device, precision)

    @property
    def end_token(self) -> EndToken:
        model = self.model
        if not isinstance(model, open_clip.CLIP) or model.attn_mask is None:
            return None
        by_pooling: dict[str, EndToken] = {"argmax": "highest", "eos": model.text_eos_id}
        return by_pooling.get(model.text_pool_type)

    @property
    def region_head(self) -> RegionHead | None:
        return self._head

    def free_memory(self) -> None:
        if self.name == DEFAULT_BACKBONE and self.device.type == "cpu":
            cache_first(lambda: _map_weights(self.model, BUILT_IN[self.name].repository))
        super().free_memory()

    def text_tower(self, tokens: torch.Tensor) -> torch.Tensor:
        if self.end_token is not None:
            return _encode_short_text(self.model, tokens)
        vectors: torch.Tensor = self.model.encode_text(tokens, normalize=False)
        return vectors

    def portable_tokenizer(self) -> tokenizers.Tokenizer:
        tokenize = self.tokenize
        return (
            tokenize.tokenizer
            if isinstance(tokenize, _FromFile)
            else tokens.from_open_clip(tokenize)
        )

    def _load_tokenizer(self) -> Tokenize:
        return _load_tokenizer(base_of(self.name))

    def _layers(self, batch: torch.Tensor) -> dict[str, torch.Tensor]:
        tower = self.model.visual
        if self._siglip:
            return siglip.layers(self._siglip, batch)
        if not isinstance(tower, open_clip.transformer.VisionTransformer):
            return {FINAL: self.model.encode_image(batch, normalize=False)}
        blocks = tower.transformer.resblocks
        shortened = reads_only_class_token(tower)
        output = tower.forward_intermediates(
            batch,
            indices=[middle_block(len(blocks)), *[len(blocks) - 2] * shortened],
            stop_early=shortened,
            intermediates_only=shortened,
            output_fmt="NLC",
            output_extra_tokens=True,
        )
        classes, patches = output["image_intermediates_prefix"], output["image_intermediates"]
        middle = torch.cat([classes[0][:, 0], patches[0].mean(dim=1)], dim=1)
        if not shortened:
            return {FINAL: output["image_features"], MIDDLE: middle}
        final, embedded = _last_block(tower, torch.cat([classes[-1], patches[-1]], dim=1))
        return {FINAL: final, MIDDLE: middle, PATCHES: embedded}


def reads_only_class_token(tower: Any) -> bool:
    blocks = tower.transformer.resblocks
    is_plain = type(blocks[-1]) is open_clip.transformer.ResidualAttentionBlock and len(blocks) > 1
    return is_plain and tower.pool_type == "tok" and tower.attn_pool is None


def _last_block(tower: Any, states: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the final layer and the patches' embeddings, from the last block's input.

    Only the class token goes through the whole block. Both use the same keys and values.
    """
    block = tower.transformer.resblocks[-1]
    attention, normed = block.attn, block.ln_1(states)
    query, keys, values = map(
        functional.linear,
        (normed[:, :1], normed, normed),
        attention.in_proj_weight.chunk(3),
        attention.in_proj_bias.chunk(3),
    )

    def output(attended: torch.Tensor) -> Any:
        return block.ls_1(attention.out_proj(attended))

    def head(tokens: torch.Tensor) -> Any:
        return tower.ln_post(tokens) @ tower.proj

    token = states[:, 0] + output(attend(query, keys, values, attention.num_heads))[:, 0]
    final = head(token + block.ls_2(block.mlp(block.ln_2(token))))
    return final, embed_patches(
        keys, values, attention.num_heads, lambda attended: head(output(attended)), tower.grid_size
    )


def _encode_short_text(model: Any, tokens: torch.Tensor) -> torch.Tensor:
    """Do what `CLIP.encode_text` does, which accepts only the full context length."""
    length = tokens.shape[1]
    states = model.token_embedding(tokens) + model.positional_embedding[:length]
    states = model.ln_final(model.transformer(states, attn_mask=model.attn_mask[:length, :length]))
    pooled: torch.Tensor = open_clip.transformer.text_global_pool(
        states, tokens, model.text_pool_type, eos_token_id=model.text_eos_id
    )
    projection = model.text_projection
    if projection is not None:
        pooled = projection(pooled) if callable(projection) else pooled @ projection
    return pooled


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
        if name == DEFAULT_BACKBONE:
            model = _without_weights(_open_clip_name(name), options)
            _map_weights(model, source)
        else:
            model = open_clip.create_model(
                _open_clip_name(name), require_pretrained=True, **options
            )
        if not huggingface_hub.is_offline_mode():
            # Fetch the tokenizer now: there may be no network at the first search for a phrase.
            with contextlib.suppress(Exception):
                _load_tokenizer(name)
        return model

    try:
        return cache_first(create)
    except Exception as error:  # open_clip passes on whatever a download or a checkpoint raises.
        advice = (
            "The folder must hold open_clip_config.json and the matching weights."
            if name.startswith(FOLDER_PREFIX)
            else how_to_fetch(source)
        )
        raise BackboneError(f"Cannot load the backbone {name}. {advice}\nCause: {error}") from error


def _without_weights(architecture: str, options: dict[str, Any]) -> Any:
    """open_clip would fill the model at random, and then copy the file into it."""
    with torch.device("meta"):
        return open_clip.create_model(architecture, **options | {"pretrained": None}, device="meta")


def _map_weights(model: Any, repository: str) -> None:
    """Make the file the model's memory, so that only what is used of it is read."""
    file = huggingface_hub.hf_hub_download(repository, OPEN_CLIP_WEIGHTS)
    model.load_state_dict(safetensors.torch.load_file(file), assign=True)


def _with_lora(model: Any, folder: str) -> Any:
    peft = import_extra("peft", f"The LoRA in {folder}", "lora")
    try:
        return peft.PeftModel.from_pretrained(
            model, folder, local_files_only=True
        ).merge_and_unload()
    except Exception as error:  # peft passes on whatever a file or a shape raises.
        raise BackboneError(f"Cannot load the LoRA in {folder}: {error}") from error


def _load_tokenizer(name: str) -> Tokenize:
    def load() -> Tokenize:
        model = _open_clip_name(name)
        config = open_clip.get_model_config(model).get("text_cfg", {})
        if (source := config.get("hf_tokenizer_name") or "").startswith(SIGLIP_TOKENIZERS):
            return _FromFile(location(name) if is_folder(name) else source, config)
        if source:
            import_extra("transformers", f"The tokenizer of {name}", "transformers")
        tokenizer: Tokenize = open_clip.get_tokenizer(model)
        # Where its files are not cached, transformers may build one with no vocabulary.
        if torch.equal(*tokenizer(["cat", "dog"])):
            raise OSError("its vocabulary is missing. Run this once with a network.")
        return tokenizer

    return cache_first(load)


class _FromFile:
    """A tokenizer from its tokenizer.json, for which open_clip would need transformers."""

    def __init__(self, source: str, config: dict[str, Any]) -> None:
        own, settings = (
            Path(source, file)
            if os.path.isabs(source)
            else huggingface_hub.hf_hub_download(source, file)
            for file in TOKENIZER_FILES
        )
        cleaning = config.get("tokenizer_kwargs", {}).get("clean", "whitespace")
        padding = json.loads(Path(settings).read_bytes())["pad_token"]
        self.tokenizer = tokens.from_file(Path(own), cleaning, config["context_length"], padding)

    def __call__(self, texts: Sequence[str]) -> torch.Tensor:
        return torch.from_numpy(tokens.token_ids(self.tokenizer, texts))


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
