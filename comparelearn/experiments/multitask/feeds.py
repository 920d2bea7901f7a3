"""An encoder's inputs: stored features, pixels, or digits with a new angle at each use."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn import functional

from comparelearn.arrays import Floats, Ints
from comparelearn.errors import ComparelearnError, UnreadableImageError
from comparelearn.inputs.images.decode import decode
from comparelearn.utils.cache import cache_folder
from comparelearn.utils.progress import Progress

MAX_ANGLE = 90.0


class Feed:
    """Serves (images, width) features, standardised on the training rows."""

    scaling: Mapping[str, Floats] = {}
    """The centre and the scale of the features. Pixels have none."""

    def __init__(self, features: Floats, train: Ints) -> None:
        features = features.astype(np.float32)
        spread = features[train].std(axis=0)
        scale = np.maximum(spread, 0.01 * spread.mean() + 1e-12)
        centre = features[train].mean(axis=0)
        self._features = torch.from_numpy((features - centre) / scale)
        self.scaling = {"centre": centre, "scale": scale}

    def inputs(self, rows: Ints, device: torch.device) -> Tensor:
        return self._features[rows].to(device)

    def view(self, rows: Ints, device: torch.device) -> tuple[Tensor, Mapping[str, Tensor]]:
        """A random view for training, and the new values of any target that it changed."""
        return self.inputs(rows, device), {}


class PixelFeed(Feed):
    """Serves (images, channels, height, width) from 0 to 1.

    A view is only shifted, by up to `shift` of the side: a flip, a rotation or a change of colour
    might change a label.
    """

    def __init__(self, pixels: NDArray[np.uint8], shift: float) -> None:
        self._pixels = np.asarray(pixels)  # Pickling a memmap would copy it into memory.
        self._shift = shift

    def inputs(self, rows: Ints, device: torch.device) -> Tensor:
        return torch.from_numpy(np.array(self._pixels[rows])).to(device).permute(0, 3, 1, 2) / 255

    def view(self, rows: Ints, device: torch.device) -> tuple[Tensor, Mapping[str, Tensor]]:
        return _warp(self.inputs(rows, device), torch.zeros(len(rows)), self._shift), {}


class RotatedDigits(PixelFeed):
    """Row i shows the digit `digit_of[i]` rotated anticlockwise by `angles[i]` degrees."""

    def __init__(
        self, digits: NDArray[np.uint8], digit_of: Ints, angles: Floats, shift: float
    ) -> None:
        super().__init__(digits[..., None], shift)
        self._digit_of = digit_of
        self._angles = torch.from_numpy(angles).float()

    def inputs(self, rows: Ints, device: torch.device) -> Tensor:
        return _warp(super().inputs(self._digit_of[rows], device), self._angles[rows], 0)

    def view(self, rows: Ints, device: torch.device) -> tuple[Tensor, Mapping[str, Tensor]]:
        angles = MAX_ANGLE * (2 * torch.rand(len(rows)) - 1)
        upright = super().inputs(self._digit_of[rows], device)
        return _warp(upright, angles, self._shift), {"angle": angles[:, None].to(device)}

    def picture(self, row: int) -> Image.Image:
        pixels = self.inputs(np.array([row]), torch.device("cpu"))[0, 0] * 255
        return Image.fromarray(pixels.round().byte().numpy()).resize((112, 112))


def read_pixels(
    paths: Sequence[str], fit: Callable[[Image.Image], NDArray[np.uint8]], progress: Progress
) -> NDArray[np.uint8]:
    """-> (images, height, width, 3), mapped from a temporary file to save memory."""
    shape = len(paths), *fit(Image.new("RGB", (8, 8))).shape
    cache_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=cache_folder()) as file:
        for done, path in enumerate(paths, 1):
            try:
                file.write(fit(decode(Path(path), shrink=True)).tobytes())
            except UnreadableImageError as error:
                raise ComparelearnError(f"Cannot use the image {path}: {error}") from error
            progress("Reading images", done, len(paths))
        file.flush()
        return np.memmap(file, np.uint8, "r", shape=shape)


def _warp(pixels: Tensor, degrees: Tensor, shift: float) -> Tensor:
    """Rotate and randomly shift images. Shifts come from the CPU's generator, which is seeded."""
    cos, sin = degrees.deg2rad().cos(), degrees.deg2rad().sin()
    across, down = 2 * shift * (2 * torch.rand(2, len(pixels)) - 1) if shift else 2 * [0 * cos]
    motions = torch.stack([cos, -sin, across, sin, cos, down], dim=1).view(-1, 2, 3).to(pixels)
    grid = functional.affine_grid(motions, list(pixels.shape), align_corners=False)
    return functional.grid_sample(pixels, grid, padding_mode="border", align_corners=False)
