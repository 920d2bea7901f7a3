"""Compute what the backbone's frozen blocks pass to a LoRA, once for each image."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from comparelearn.arrays import Floats
from comparelearn.backbones.on_torch import TorchBackbone
from comparelearn.backbones.tail import frozen_states
from comparelearn.engine.index.file_features import identify
from comparelearn.inputs.images.decode import as_displayed, decode
from comparelearn.utils.cache import cache_folder, digest
from comparelearn.utils.parallel import batched
from comparelearn.utils.progress import Progress, silent
from comparelearn.utils.saving import replacing


def states_of(backbone: TorchBackbone, images: Sequence[Path | Image.Image], blocks: int) -> Floats:
    """-> (images, tokens * width), of each image's centre crop."""

    def pixels(image: Path | Image.Image) -> np.ndarray:
        return backbone.preprocess(
            decode(image) if isinstance(image, Path) else as_displayed(image)
        )

    batches = (np.stack([*map(pixels, each)]) for each in batched(images, backbone.batch_size))
    return np.vstack([frozen_states(backbone, batch, blocks) for batch in batches])


def cached_states(
    backbone: TorchBackbone, paths: Sequence[str], blocks: int, progress: Progress = silent
) -> Floats:
    """The same for files. Each result is kept in the user's cache, under the file's content."""
    folder = cache_folder() / "states" / digest(backbone.fingerprint, blocks)
    files = {path: folder / f"{identify(path).digest.hex()}.npy" for path in paths}
    found = {}
    for path, file in files.items():
        with contextlib.suppress(OSError, ValueError, EOFError):
            found[path] = np.load(file)
    folder.mkdir(parents=True, exist_ok=True)
    for batch in batched([path for path in files if path not in found], backbone.batch_size):
        found.update(zip(batch, states_of(backbone, [*map(Path, batch)], blocks), strict=True))
        for path in batch:
            with replacing(files[path]) as opened:
                np.save(opened, found[path])
        progress("Running the frozen blocks", len(found), len(files))
    return np.stack([found[path] for path in paths])
