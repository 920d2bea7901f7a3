"""CLIP and SigLIP backbones through transformers."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import tokenizers
import torch
import transformers
from PIL import Image

from comparelearn.arrays import FINAL, MIDDLE
from comparelearn.backbones import names, tokens
from comparelearn.backbones.base import PATCHES
from comparelearn.backbones.hub import cache_first, how_to_fetch
from comparelearn.backbones.on_torch import Tokenize, TorchBackbone, middle_block
from comparelearn.backbones.patches import attend, embed_patches
from comparelearn.backbones.preprocess import Preprocess
from comparelearn.backbones.text_batches import EndToken
from comparelearn.errors import BackboneError

_KINDS = ("clip", "siglip")
_UNSET_END_TOKEN = 2
"""Older CLIP configurations give this id, and transformers then reads the highest token."""


class TransformersBackbone(TorchBackbone):
    def __init__(self, name: str, device: str | None, precision: str) -> None:
        source = names.location(name)
        try:
            model, processor, self._tokenizer = cache_first(functools.partial(_load, source))
        except BackboneError:
            raise
        except Exception as error:  # transformers passes on whatever a download or a file raises.
            advice = (
                "The folder must hold what `save_pretrained` writes of the model and its processor."
                if names.is_folder(name)
                else how_to_fetch(source)
            )
            raise BackboneError(
                f"Cannot load the backbone {name}. {advice}\nCause: {error}"
            ) from error
        side = model.config.vision_config.image_size
        super().__init__(name, model, _preprocess_of(processor, side, source), device, precision)

    @property
    def end_token(self) -> EndToken:
        if self.model.config.model_type != "clip":
            return None
        token: int = self.model.config.text_config.eos_token_id
        return "highest" if token == _UNSET_END_TOKEN else token

    def text_tower(self, tokens: torch.Tensor) -> torch.Tensor:
        # No attention mask: CLIP is causal, and SigLIP was trained to attend to its padding.
        vectors: torch.Tensor = self.model.get_text_features(tokens).pooler_output
        return vectors

    def portable_tokenizer(self) -> tokenizers.Tokenizer:
        length = self.model.config.text_config.max_position_embeddings
        return tokens.from_transformers(self._tokenizer, length)

    def _load_tokenizer(self) -> Tokenize:
        tokenizer = self.portable_tokenizer()
        return lambda texts: torch.from_numpy(tokens.token_ids(tokenizer, texts))

    def _layers(self, batch: torch.Tensor) -> dict[str, torch.Tensor]:
        if self.model.config.model_type == "clip":
            return _clip_layers(self.model, batch)
        output = self.model.get_image_features(batch, output_hidden_states=True)
        _, *after_blocks = output.hidden_states
        states = after_blocks[middle_block(len(after_blocks))]
        return {FINAL: output.pooler_output, MIDDLE: states.mean(dim=1)}  # It has no class token.


def _clip_layers(model: Any, batch: torch.Tensor) -> dict[str, torch.Tensor]:
    """Run CLIP's image tower block by block, so that the patches share the last keys and values."""
    tower = model.vision_model
    *blocks, last = tower.encoder.layers
    states = [tower.pre_layrnorm(tower.embeddings(batch))]
    for block in blocks:
        states.append(block(states[-1], None))
    attention, normed = last.self_attn, last.layer_norm1(states[-1])
    keys, values, heads = attention.k_proj(normed), attention.v_proj(normed), attention.num_heads
    after = states[-1] + attention.out_proj(attend(attention.q_proj(normed), keys, values, heads))
    states.append(after + last.mlp(last.layer_norm2(after)))

    def head(tokens: torch.Tensor) -> Any:
        return model.visual_projection(tower.post_layernorm(tokens))

    middle = states[1 + middle_block(len(states) - 1)]
    side = tower.config.image_size // tower.config.patch_size
    return {
        FINAL: head(states[-1][:, 0]),
        MIDDLE: torch.cat([middle[:, 0], middle[:, 1:].mean(dim=1)], dim=1),
        PATCHES: embed_patches(
            keys, values, heads, lambda attended: head(attention.out_proj(attended)), (side, side)
        ),
    }


def _load(source: str) -> tuple[Any, Any, Any]:
    """Load the model, its image processor and its tokenizer, running no code from the source."""
    config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
    if config.model_type not in _KINDS:
        raise BackboneError(
            f"{source} is a {config.model_type} model, and neither CLIP nor SigLIP."
        )
    with _without_progress_bars():
        model, report = transformers.AutoModel.from_pretrained(
            source, config=config, dtype=torch.float32, output_loading_info=True
        )
    if report["missing_keys"]:  # transformers would fill them at random, with a warning.
        raise BackboneError(f"The weights in {source} lack {min(report['missing_keys'])}.")
    processor = transformers.AutoImageProcessor.from_pretrained(source, trust_remote_code=False)
    # SigLIP's own tokenizer class would need sentencepiece, for the same result.
    kind = (
        transformers.CLIPTokenizer
        if config.model_type == "clip"
        else transformers.TokenizersBackend
    )
    tokenizer = kind.from_pretrained(source)
    if tokenizer.encode("cat") == tokenizer.encode("dog"):
        raise OSError("its tokenizer's vocabulary is missing")
    return model, processor, tokenizer


@contextlib.contextmanager
def _without_progress_bars() -> Iterator[None]:
    """`disable_progress_bar` would also hide those of every download that the program makes."""
    before = transformers.logging.set_tqdm_hook(
        lambda bar, arguments, options: bar(*arguments, **options | {"disable": True})
    )
    try:
        yield
    finally:
        transformers.logging.set_tqdm_hook(before)


def _preprocess_of(processor: Any, side: int, source: str) -> Preprocess:
    shortest = processor.size.get("shortest_edge")
    if (shortest or processor.size.get("height")) != side or not processor.do_normalize:
        raise BackboneError(
            f"The image processor of {source} must resize to {side} pixels, and normalise."
        )
    return Preprocess(
        side,
        side,
        tuple(processor.image_mean),
        tuple(processor.image_std),
        Image.Resampling(processor.resample).name.lower(),
        "shortest" if shortest else "squash",
    )
