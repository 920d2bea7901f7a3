"""What the rest of the package needs of a backbone."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from comparelearn.arrays import Features, Floats

if TYPE_CHECKING:
    from comparelearn.backbones.preprocess import Preprocess


class Backbone(Protocol):
    name: str
    fingerprint: str
    """A digest of the weights and the preprocessing: the same model under any name."""
    precision: str
    batch_size: int
    widths: dict[str, int]
    """Layer name -> width, for the layers that `encode_images` returns."""
    preprocess: "Preprocess"

    def encode_images(self, pixels: NDArray[np.uint8]) -> Features:
        """(images, height, width, 3), as `preprocess` makes them -> features, not normalised."""

    def encode_texts(self, texts: Sequence[str]) -> Floats:
        """-> (texts, width of the final layer), not normalised."""
