"""Small data sets in each format that multi-task experiments read."""

import numpy as np
from PIL import Image, ImageDraw

from tests.drawings import COLOURS


def needle(angle, colour, side=24):
    image, middle = Image.new("RGB", (side, side)), side / 2
    ImageDraw.Draw(image).rectangle([middle - 2, 1, middle + 1, middle + 3], fill=colour)
    return image.rotate(angle, Image.Resampling.BILINEAR)


def write_needles(folder, count=120):
    """As a spreadsheet with decimal commas saves it, with a few unknown cells."""
    rng, lines = np.random.default_rng(0), ["file;Tilt;color"]
    for number in range(count):
        angle, colour = rng.uniform(-80, 80), list(COLOURS)[number % 3]
        needle(angle, COLOURS[colour]).save(folder / f"{number}.png")
        tilt = f"{angle:.1f}".replace(".", ",")
        lines.append(f"{number}.png;{tilt * (number % 17 > 0)};{colour * (number % 19 > 0)}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder / "labels.csv"


def write_digits(file, count=60):
    labels = np.arange(count) % 2
    rng = np.random.default_rng(0)
    greys = [(int(rng.integers(100, 120)) + 130 * int(label),) * 3 for label in labels]
    np.savez(file, images=np.stack([needle(0, g, 16).convert("L") for g in greys]), labels=labels)
    return file


def write_person(file, pictures, radians):
    """By the steps that MPIIFaceGaze's page gives, in MATLAB's layout.

    MATLAB holds (height, width, channel, image) and (16, image). Its files are HDF5 after a header
    of 512 bytes, with the order of the axes reversed.
    """
    import h5py

    stored = [np.rot90(np.flip(np.asarray(each)[:, :, [2, 1, 0]], axis=1)) for each in pictures]
    labels = np.full((16, len(pictures)), 200.0)
    labels[:2] = np.transpose(radians)
    with h5py.File(file, "w", userblock_size=512) as content:
        content["Data/data"] = np.stack(stored, axis=3).T
        content["Data/label"] = labels.T
    with open(file, "r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file")
