"""The encoders. Each is a trunk, and a linear map from it to the latent."""

import copy
import itertools
from collections.abc import Sequence
from typing import Any, Literal

import pydantic
import torch
from torch import Tensor, nn

from comparelearn.errors import ComparelearnError
from comparelearn.settings import Settings
from comparelearn.utils.extras import import_extra

_LORA_LAYERS = r".*resblocks\.\d+\.mlp\.(c_fc|c_proj)"
_SIDES = {"cnn": 32, "resnet-50": 224}


class EncoderSettings(Settings):
    name: Literal["adapter", "lora", "cnn", "resnet-50"] = "adapter"
    latent: pydantic.PositiveInt = 64
    hidden: pydantic.PositiveInt = 256
    """The width of the dense layers of `adapter` and `cnn`."""
    dropout: float = pydantic.Field(default=0.1, ge=0, lt=1)
    """The dropout on the input features of `adapter`."""
    channels: list[pydantic.PositiveInt] = pydantic.Field(default=[16, 32, 64], min_length=1)
    """The number of channels in each stage of `cnn`."""
    side: int | None = pydantic.Field(default=None, ge=8, le=1024)
    """The side in pixels of the square to which `cnn` and `resnet-50` reduce an image."""
    rank: pydantic.PositiveInt = 8
    """The rank of `lora`."""

    @property
    def square(self) -> int:
        return self.side or _SIDES[self.name]


class Encoder(nn.Module):
    def __init__(self, trunk: nn.Module, width: int, latent: int, mixed_precision: bool) -> None:
        super().__init__()
        self.trunk = trunk
        self.head = nn.Linear(width, latent)
        self.mixed_precision = mixed_precision

    def forward(self, inputs: Tensor) -> Tensor:
        """-> (images, latent) in single precision, as the losses compare near-equal distances."""
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=self.mixed_precision):
            features = self.trunk(inputs)
        latents: Tensor = self.head(features.float())
        return latents


def build_encoder(
    settings: EncoderSettings, sample: Tensor, mixed_precision: bool, clip: Any = None
) -> Encoder:
    """Build an encoder for inputs like the batch `sample`. `lora` copies the backbone `clip`."""
    if settings.name == "adapter":
        trunk = _adapter(sample.shape[1], settings)
    elif settings.name == "cnn":
        trunk = _cnn(sample.shape[1:], settings)
    elif settings.name == "resnet-50":
        trunk = _resnet_50()
    else:
        trunk = _lora(clip, settings.rank)
    with torch.no_grad():
        width = trunk.to(sample.device).eval()(sample).shape[1]
    return Encoder(trunk, width, settings.latent, mixed_precision).to(sample.device)


def _adapter(width: int, settings: EncoderSettings) -> nn.Module:
    hidden = settings.hidden
    return nn.Sequential(
        nn.Dropout(settings.dropout), *_dense(width, hidden), *_dense(hidden, hidden)
    )


def _cnn(shape: Sequence[int], settings: EncoderSettings) -> nn.Module:
    """A small CNN. It ends by flattening, because pooling would lose the positions of a pose."""
    channels, side, _ = shape
    layers: list[nn.Module] = [_ChannelsLast()]
    for stage, (before, after) in enumerate(itertools.pairwise([channels, *settings.channels])):
        layers += _convolution(before, after, 3 if stage else 5, stride=2)
        layers += _convolution(after, after, 3, stride=1) if stage else []
        side = -(-side // 2)
    width = settings.channels[-1] * side**2
    return nn.Sequential(*layers, nn.Flatten(), *_dense(width, settings.hidden))


def _dense(before: int, after: int) -> list[nn.Module]:
    return [nn.Linear(before, after, bias=False), nn.BatchNorm1d(after), nn.ReLU()]


def _convolution(before: int, after: int, size: int, stride: int) -> list[nn.Module]:
    convolution = nn.Conv2d(before, after, size, stride, size // 2, bias=False)
    return [convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True)]


def _resnet_50() -> nn.Module:
    from torchvision.models import resnet50

    network = resnet50(weights=None)
    network.fc = nn.Identity()
    return nn.Sequential(_Colour(3 * [0.5], 3 * [0.25]), network)


def _lora(clip: Any, rank: int) -> nn.Module:
    """Add LoRA to the blocks' MLPs. peft cannot wrap open_clip's attention projections."""
    peft = import_extra("peft", "The encoder lora", "multitask")
    tower = copy.deepcopy(clip.model.visual)
    if not any(name.endswith("mlp.c_fc") for name, _ in tower.named_modules()):
        raise ComparelearnError(f"The encoder lora needs open_clip's own ViT, not {clip.name}.")
    config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=_LORA_LAYERS)
    prepare = clip.preprocess
    return nn.Sequential(
        _Colour(prepare.mean, prepare.std, (prepare.height, prepare.width)),
        peft.inject_adapter_in_model(config, tower),
    )


class _ChannelsLast(nn.Module):
    """The order in memory in which convolutions are fastest."""

    def forward(self, pixels: Tensor) -> Tensor:
        return pixels.contiguous(memory_format=torch.channels_last)


class _Colour(nn.Module):
    """Grey or RGB pixels -> three normalised channels, of a set size if one is given."""

    mean: Tensor
    std: Tensor

    def __init__(
        self, mean: Sequence[float], std: Sequence[float], size: tuple[int, int] | None = None
    ) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean).view(3, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(3, 1, 1))
        self._size = size

    def forward(self, pixels: Tensor) -> Tensor:
        if self._size and pixels.shape[2:] != self._size:
            pixels = nn.functional.interpolate(pixels, self._size, mode="bilinear")
        return (pixels - self.mean) / self.std
