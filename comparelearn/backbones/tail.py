"""Split an image tower in two: the frozen blocks, and the last MLPs, which a LoRA may adapt."""

import copy
from typing import Any

import open_clip
import torch
from torch import Tensor, nn

from comparelearn.arrays import FINAL, Floats, Ints
from comparelearn.backbones import siglip
from comparelearn.backbones.clip import reads_only_class_token
from comparelearn.backbones.on_torch import TorchBackbone, middle_block
from comparelearn.errors import BackboneError


class Tail(nn.Module):
    """A copy of the tower from its `count` last MLPs on. Its modules keep their names in the model.

    Both kinds of tower end with an MLP of which only one token is read: CLIP's class token, or the
    output of SigLIP's pooling.

    Attributes:
        linear_layers: The names of those MLPs' linear layers.
        width: That of the final layer.
    """

    def __init__(self, backbone: TorchBackbone, count: int) -> None:
        super().__init__()
        self._count, self.width = count, backbone.widths[FINAL]
        stages, depth = _stages(backbone)
        if count > (most := len(stages) - middle_block(depth) - 1):
            raise BackboneError(
                f"A LoRA may adapt the {most} MLPs after the middle layer of {backbone.name}, and "
                f"`lora.blocks` is {count}."
            )
        unused = {id(each): nn.Identity() for each in stages[:-count]}
        self.visual: Any = copy.deepcopy(backbone.model.visual, unused).cpu()
        own = set(nn.ModuleList(each.mlp for each in self._own_stages()).modules())
        self.linear_layers = [
            name for name, each in self.named_modules() if each in own and type(each) is nn.Linear
        ]

    def forward(self, states: Tensor) -> Tensor:
        """(images, tokens * width), from `frozen_states` -> (images, width of the final layer)"""
        first, *others = self._own_stages()
        norm = _norm_before_mlp(first)
        states = states.unflatten(1, (-1, *norm.normalized_shape))
        states = states + getattr(first, "ls_2", nn.Identity())(first.mlp(norm(states)))
        for block in others[:-1]:
            states = block(states)
        if _is_clip(self.visual):
            states = others[-1](states) if others else states
            final: Tensor = self.visual.ln_post(states[:, 0]) @ self.visual.proj
        else:
            final = others[-1](self.visual.trunk.norm(states)) if others else states[:, 0]
        return final

    def _own_stages(self) -> list[Any]:
        return _blocks(self.visual)[-self._count :]


def frozen_states(backbone: TorchBackbone, pixels: Ints, count: int) -> Floats:
    """-> (images, tokens * width): the input of the `count`-th last MLP, before its norm."""
    stages, _ = _stages(backbone)
    found: list[Tensor] = []
    norm = _norm_before_mlp(stages[-count])
    with norm.register_forward_pre_hook(lambda _, given: found.append(given[0])), torch.no_grad():
        backbone.model.encode_image(
            backbone.normalised(torch.from_numpy(pixels).to(backbone.device))
        )
    states = found[0][:, :1] if count == 1 else found[0]
    return states.flatten(1).float().cpu().numpy()


def _stages(backbone: TorchBackbone) -> tuple[list[Any], int]:
    """The modules that end with an MLP, and how many of them are transformer blocks."""
    tower = getattr(backbone.model, "visual", None)
    if _is_clip(tower) and reads_only_class_token(tower):
        return _blocks(tower), len(_blocks(tower))
    if trunk := siglip.trunk_of(backbone.model):
        return _blocks(tower), len(trunk.blocks)
    raise BackboneError(
        f"A LoRA needs one of open_clip's CLIP or SigLIP vision transformers, and {backbone.name} "
        "is neither."
    )


def _is_clip(tower: Any) -> bool:
    return isinstance(tower, open_clip.transformer.VisionTransformer)


def _blocks(tower: Any) -> list[Any]:
    if _is_clip(tower):
        return [*tower.transformer.resblocks]
    return [*tower.trunk.blocks, tower.trunk.attn_pool]


def _norm_before_mlp(stage: Any) -> Any:
    return next(getattr(stage, name) for name in ("ln_2", "norm2", "norm") if hasattr(stage, name))
