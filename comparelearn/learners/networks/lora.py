"""LoRA (Hu et al., ICLR 2022) in the last MLPs of the backbone's image tower: h = W x + B A x.

The blocks before them stay frozen, so their output is computed once for each image.
"""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pydantic
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from comparelearn.arrays import STATES
from comparelearn.settings import Settings
from comparelearn.training.input_scaling import Scaling
from comparelearn.utils.extras import import_extra
from comparelearn.utils.saving import replacing

if TYPE_CHECKING:
    from comparelearn.backbones.tail import Tail


class LoraSettings(Settings):
    rank: pydantic.PositiveInt = 8
    """The width of A's output."""
    blocks: pydantic.PositiveInt = 1
    """How many of the last MLPs are adapted. The last one reads a single token of each image. Each
    further one reads them all, which takes over 50 times as long."""
    speed: pydantic.PositiveFloat = 0.1
    """The factor on its learning rate."""


class LoraFront(nn.Module):
    """Finishes the final layer from the frozen blocks' output, and scales a network's inputs.

    It takes the inputs' other layers, and then that output. Only the LoRA's weights are registered,
    so a saved model holds none of the backbone's.
    """

    def __init__(self, tail: "Tail", settings: LoraSettings, scaling: Scaling, unit: bool) -> None:
        super().__init__()
        peft = import_extra("peft", "adapter: lora", "lora")
        self.config = peft.LoraConfig(
            r=settings.rank, lora_alpha=settings.rank, target_modules=tail.linear_layers
        )
        peft.inject_adapter_in_model(self.config, tail)
        self.weights = nn.ParameterList(each for each in tail.parameters() if each.requires_grad)
        self._frozen, self._unit = (tail, scaling.in_torch()), unit

    def forward(self, inputs: Tensor) -> Tensor:
        tail, scaling = self._frozen
        others = len(scaling.centre) - tail.width
        final = tail(inputs[:, others:])
        final = functional.normalize(final) if self._unit else final
        return scaling(torch.hstack([final, inputs[:, :others]]))

    def save_pretrained(self, folder: Path, backbone: str) -> None:
        """Write the two files that `PeftModel.from_pretrained` reads, for the whole backbone."""
        peft = import_extra("peft", "adapter: lora", "lora")
        own = peft.get_peft_model_state_dict(self._frozen[0], save_embedding_layers=False)
        weights = {f"base_model.model.{name}": each.contiguous() for name, each in own.items()}
        with replacing(folder / peft.utils.SAFETENSORS_WEIGHTS_NAME) as file:
            file.write(safetensors.torch.save(weights, {"format": "pt"}))
        dataclasses.replace(self.config, base_model_name_or_path=backbone).save_pretrained(folder)


def without_lora(tree: dict[str, Any]) -> dict[str, Any]:
    """Turn a saved network into one for the features of a backbone that has its LoRA merged in."""
    weights = {n: v for n, v in tree["state"]["network"].items() if not n.startswith("front.")}
    return tree | {
        "settings": tree["settings"] | {"adapter": "linear"},
        "layers": [layer for layer in tree["layers"] if layer != STATES],
        "state": tree["state"] | {"network": weights},
    }
