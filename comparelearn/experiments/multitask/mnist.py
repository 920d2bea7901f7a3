"""MNIST's digits (LeCun, Cortes and Burges), downloaded or from an npz file."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from comparelearn.arrays import Bools, Ints
from comparelearn.errors import ComparelearnError

_TEST_SHARE = 0.2


@dataclass(frozen=True)
class Digits:
    images: NDArray[np.uint8]
    """(digits, side, side), light on black."""
    labels: Ints
    is_test: Bools


def download_digits(folder: Path) -> Digits:
    """Download MNIST unless it is in `folder` already, and keep its own test split."""
    from torchvision.datasets import MNIST

    try:
        train, test = (MNIST(folder, train=each, download=True) for each in (True, False))
    except (OSError, RuntimeError) as error:
        raise ComparelearnError(
            f"Cannot download MNIST into {folder}. Without a network, give data=FILE.npz with the "
            f"arrays `images` and `labels`.\nCause: {error}"
        ) from error
    labels = np.concatenate([train.targets, test.targets])
    return Digits(
        np.concatenate([train.data, test.data]), labels, np.arange(len(labels)) >= len(train)
    )


def read_digits(file: Path) -> Digits:
    """Read an npz file. A fifth of each class is held out for testing, the same on every run."""
    try:
        with np.load(file, allow_pickle=False) as arrays:
            images, labels = arrays["images"], arrays["labels"]
    except (OSError, KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise ComparelearnError(
            f"{file} is not an npz file with the arrays `images` and `labels`: {error}"
        ) from error
    if images.dtype != np.uint8 or images.ndim != 3 or not 8 <= images.shape[1] == images.shape[2]:
        raise ComparelearnError(
            f"`images` in {file} must be (digits, side, side) of uint8, with a side of 8 or more, "
            f"not {images.shape} of {images.dtype}."
        )
    if labels.shape != images.shape[:1] or labels.dtype.kind not in "iu":
        raise ComparelearnError(f"`labels` in {file} must hold one whole number for each image.")
    return Digits(images, labels.astype(np.int64), share_of_each(labels, _TEST_SHARE))


def share_of_each(labels: Ints, share: float) -> Bools:
    """(digits,): select this share of each class, the same on every run."""
    rng, chosen = np.random.default_rng(0), np.zeros(len(labels), bool)
    for label in np.unique(labels):
        rows = rng.permutation(np.flatnonzero(labels == label))
        chosen[rows[: round(share * len(rows))]] = True
    return chosen
