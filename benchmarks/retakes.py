"""Other pictures of an example: further shots of a burst, and one as if from a poor camera."""

import zlib
from pathlib import Path

import numpy as np
from PIL import Image

_CROPS = (0.04, 0.04, 1, 1), (0, 0, 0.96, 0.97)
_POOR_SIDE, _POOR_QUALITY, _TINT = 112, 40, (1.0, 0.9, 0.75)


def burst(path: str, folder: Path) -> list[str]:
    """The picture, and two more that are cropped by about 4%."""
    shots = [_file(path, folder, f"shot-{number}") for number in range(len(_CROPS))]
    for shot, crop in zip(shots, _CROPS, strict=True):
        if not shot.exists():
            with Image.open(path) as picture:
                box = np.rint(np.tile(picture.size, 2) * crop).astype(int).tolist()
                picture.convert("RGB").crop(tuple(box)).save(shot, quality=90)
    return [path, *map(str, shots)]


def from_a_poor_camera(path: str, folder: Path) -> str:
    """Small, strongly compressed, and in warm light."""
    if not (file := _file(path, folder, "poor")).exists():
        with Image.open(path) as picture:
            picture.thumbnail((_POOR_SIDE, _POOR_SIDE))
            tinted = np.asarray(picture.convert("RGB")) * np.array(_TINT)
        Image.fromarray(tinted.astype(np.uint8)).save(file, quality=_POOR_QUALITY)
    return str(file)


def _file(path: str, folder: Path, kind: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{Path(path).stem}-{zlib.crc32(Path(path).read_bytes()):x}-{kind}.jpg"
