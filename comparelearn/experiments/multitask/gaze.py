"""Read the normalised MPIIFaceGaze: one MATLAB 7.3 file, which is HDF5, for each person.

Its authors swapped each image to BGR, flipped it and rotated it, for Caffe. The last two make a
transpose, which HDF5's reversed order of axes undoes. So `Data/data` reads as upright
(images, BGR, height, width). A row of `Data/label` starts with pitch and yaw, in radians.
"""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from comparelearn.arrays import Floats
from comparelearn.errors import ComparelearnError
from comparelearn.utils.progress import Progress, silent
from comparelearn.utils.saving import replacing


def person_files(source: Path) -> list[Path]:
    files = sorted(source.glob("p[0-9][0-9].mat")) or sorted(source.glob("*/p[0-9][0-9].mat"))
    if not files:
        raise ComparelearnError(
            f"{source} is not a folder with p00.mat, p01.mat... Use the normalised MPIIFaceGaze, "
            "not the original one with a folder of photographs for each person."
        )
    return files


def read_person(file: Path, most: int | None = None) -> Iterator[tuple[Image.Image, Floats]]:
    """Each face, with its (pitch, yaw) in degrees. `most` takes an evenly spaced sample."""
    import h5py

    try:
        with h5py.File(file, "r") as content:
            images, labels = content["Data/data"], np.asarray(content["Data/label"], float)
            is_table = labels.ndim == 2 and labels.shape[1] >= 2
            if not (is_table and images.ndim == 4 and images.shape[:2] == (len(labels), 3)):
                raise ValueError(f"its images are {images.shape} and its labels {labels.shape}")
            if not (np.abs(labels[:, :2]) <= np.pi).all():
                raise ValueError("its gaze angles are not in radians")
            count = min(most or len(labels), len(labels))
            for row in np.linspace(0, len(labels) - 1, count).round().astype(int):
                pixels = images[row][::-1].transpose(1, 2, 0).clip(0, 255).astype(np.uint8)
                yield Image.fromarray(pixels), np.degrees(labels[row, :2])
    except (OSError, KeyError, ValueError, TypeError, AttributeError) as error:
        raise ComparelearnError(
            f"{file} is not a MATLAB 7.3 file of the normalised MPIIFaceGaze, with Data.data "
            f"and Data.label: {error}"
        ) from error


def unpack(
    files: Sequence[Path], out: Path, side: int, most: int | None, progress: Progress = silent
) -> Path:
    """Write the faces as image files, unless they exist already, and return their labels file."""
    labels = out / "labels.csv"
    if labels.exists():
        return labels
    out.mkdir(parents=True, exist_ok=True)
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(["file", "pitch", "yaw", "person"])
    for done, file in enumerate(files):
        progress("Unpacking faces", done, len(files))
        for number, (face, angles) in enumerate(read_person(file, most)):
            name = f"{done}-{number}.jpg"
            face.resize((side, side), Image.Resampling.BICUBIC).save(out / name, quality=95)
            writer.writerow([name, *(f"{angle:.4f}" for angle in angles), file.stem])
    progress("Unpacking faces", len(files), len(files))
    with replacing(labels) as stream:
        stream.write(table.getvalue().encode())
    return labels
