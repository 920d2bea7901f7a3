"""What the rest of the package needs of a backbone."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from comparelearn.arrays import Features, Floats

if TYPE_CHECKING:
    from comparelearn.backbones.preprocess import Preprocess

PRECISIONS = ("int8", "fp16", "fp32")

PATCHES = "patches"
"""(images, rows, columns, width of FINAL): each patch's embedding at unit length, or for a backbone
with a `region_head`, its token. Never stored."""

RegionHead: TypeAlias = Callable[[Floats], Floats]
"""(regions, width): the mean token of each region -> its embedding."""


class Encoder(Protocol):
    name: str
    fingerprint: str
    """A digest of the weights and the preprocessing, which identifies the model under any name."""


class TextEncoder(Encoder, Protocol):
    is_multilingual: bool
    """Whether its vocabulary has over 100,000 tokens."""

    def encode_texts(self, texts: Sequence[str]) -> Floats:
        """Return unnormalised vectors of shape (texts, width of the final layer)."""


class Backbone(Encoder, Protocol):
    precision: str
    export_failed: bool
    """Whether it runs in fp32 only because its int8 export could not be made."""
    batch_size: int
    uses_one_core: bool
    """Whether `encode_images` is to be called on as many threads as there are cores."""
    is_on_gpu: bool
    widths: dict[str, int]
    """Layer name -> width, for the layers that describe the whole image."""
    preprocess: "Preprocess"

    @property
    def region_head(self) -> RegionHead | None: ...

    def encode_images(self, pixels: NDArray[np.uint8], patches: bool = False) -> Features:
        """Return unnormalised features of `preprocess`'s output, (images, height, width, 3).

        With `patches`, a backbone that has them adds PATCHES. On CUDA they are a tensor there.
        """
