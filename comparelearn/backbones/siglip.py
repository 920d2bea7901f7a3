"""The layers of open_clip's SigLIP models, whose image tower ends in a pooling head.

The head attends to the last tokens, and projects the result into the space of the texts. A region
gets the same head, with equal weights on its own tokens in place of the attention.
"""

import copy
from typing import Any

import numpy as np
import timm
import torch
from torch import nn

from comparelearn.arrays import FINAL, MIDDLE, Floats
from comparelearn.backbones.base import PATCHES, RegionHead
from comparelearn.backbones.on_torch import middle_block

_UNUSED_IN_TRUNK = "norm_pre", "fc_norm", "head"
_UNUSED_IN_ATTENTION = "q_norm", "k_norm"


def trunk_of(model: Any) -> Any | None:
    """The model's vision transformer, if it is built as SigLIP's is."""
    tower: Any = getattr(model, "visual", None)
    trunk = getattr(tower, "trunk", None)
    if type(trunk) is not timm.models.VisionTransformer or trunk.attn_pool is None:
        return None
    pool = trunk.attn_pool
    unused = [getattr(trunk, name) for name in _UNUSED_IN_TRUNK]
    for attention in (pool, *(block.attn for block in trunk.blocks)):
        unused += [getattr(attention, name) for name in _UNUSED_IN_ATTENTION]
    unused += [part for block in trunk.blocks for part in (block.ls1, block.ls2)]
    is_plain = all(isinstance(part, nn.Identity) for part in unused) and not len(tower.head)
    is_plain &= isinstance(pool.mlp and pool.mlp.act, nn.GELU | timm.layers.GELUTanh)
    has_head = pool.latent_len == 1 and pool.pos_embed is None
    return trunk if is_plain and has_head and not trunk.num_prefix_tokens else None


def layers(trunk: Any, batch: torch.Tensor) -> dict[str, torch.Tensor]:
    states, middle = trunk.patch_embed(batch) + trunk.pos_embed, middle_block(len(trunk.blocks))
    found = {}
    for number, block in enumerate(trunk.blocks):
        states = block(states)
        if number == middle:
            found[MIDDLE] = states.mean(dim=1)
    tokens = trunk.norm(states)
    on_grid = tokens.unflatten(1, trunk.patch_embed.grid_size)
    return {FINAL: trunk.attn_pool(tokens), **found, PATCHES: on_grid}


def region_head(trunk: Any) -> RegionHead:
    """It runs on the CPU wherever the tower does, since it has only a few vectors at a time."""
    pool = copy.deepcopy(trunk.attn_pool).eval()

    @torch.inference_mode()
    def embed(means: Floats) -> Floats:
        pooled = pool.proj(pool.kv(torch.from_numpy(means)).chunk(2, dim=1)[1])
        return np.asarray(pooled + pool.mlp(pool.norm(pooled)))

    return embed
