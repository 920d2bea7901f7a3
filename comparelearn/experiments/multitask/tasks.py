"""Images with several targets each, divided into splits and ready to feed an encoder."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from comparelearn.arrays import Ints
from comparelearn.backbones.preprocess import Preprocess
from comparelearn.errors import ComparelearnError
from comparelearn.experiments.datasets import divide
from comparelearn.experiments.multitask import feeds
from comparelearn.experiments.multitask.encoders import EncoderSettings
from comparelearn.experiments.multitask.mnist import Digits, share_of_each
from comparelearn.experiments.multitask.targets import Target
from comparelearn.experiments.session import Session
from comparelearn.inputs.tables.table import Table
from comparelearn.utils.cache import digest

_MIN_IMAGES = 4
_VALIDATION_SHARE = 0.2
_ANGLES_PER_TEST_DIGIT = 3
"""Several angles of each digit make the scores of a small test set less noisy."""


@dataclass(frozen=True)
class Tasks:
    feed: feeds.Feed
    targets: dict[str, Target]
    train: Ints
    tests: Mapping[str, Ints]
    """Every target of these rows is known."""
    picture: Callable[[int], str | Image.Image]
    originals: Ints
    """(images,): the same number for rows that show the same file or digit."""
    description: str
    images_digest: str

    @property
    def digest(self) -> str:
        values = {name: target.values for name, target in self.targets.items()}
        return digest(self.images_digest, values, self.train, self.tests)

    def targets_of(self, rows: Ints) -> dict[str, Target]:
        return {name: target.take(rows) for name, target in self.targets.items()}


def digit_tasks(digits: Digits, origin: str, shift: float, validate: bool) -> Tasks:
    """Split the digits and give them angles. No digit is in two splits, at any angle."""
    train, held_out = np.flatnonzero(~digits.is_test), np.flatnonzero(digits.is_test)
    if validate:
        is_held_out = share_of_each(digits.labels[train], _VALIDATION_SHARE)
        train, held_out = train[~is_held_out], train[is_held_out]
    names, classes = np.unique(digits.labels, return_inverse=True)
    if min(len(train), len(held_out)) < _MIN_IMAGES or len(names) < 2:
        raise ComparelearnError(f"{origin} are too few, or of one class.")
    digit_of = np.concatenate([train, np.tile(held_out, _ANGLES_PER_TEST_DIGIT)])
    angles = np.random.default_rng(0).uniform(-feeds.MAX_ANGLE, feeds.MAX_ANGLE, len(digit_of))
    feed = feeds.RotatedDigits(digits.images, digit_of, angles, shift)
    targets = {
        "angle": Target("degrees", angles[:, None]),
        "digit": Target("class", classes[digit_of], tuple(map(str, names))),
    }
    rows, split = np.arange(len(digit_of)), "validation" if validate else "test"
    description = (
        f"{origin}, rotated by up to {feeds.MAX_ANGLE:.0f}° either way: {len(train):,} for "
        f"training, and {len(held_out):,} others for {split}, "
        f"at {_ANGLES_PER_TEST_DIGIT} angles each."
    )
    tests, images = {split: rows[len(train) :]}, digest(digits.images, digit_of)
    return Tasks(
        feed, targets, rows[: len(train)], tests, feed.picture, digit_of, description, images
    )


def table_tasks(
    session: Session,
    table: Table,
    targets: Mapping[str, Target],
    origin: str,
    encoder: EncoderSettings,
    shift: float,
    validate: bool,
) -> Tasks:
    hashes = [*map(_content_hash, table.paths)]
    contents = np.unique(hashes, return_inverse=True)[1]
    train, tests = divide(table, contents, None, validate)
    if not validate and tests.keys() - {"validation", "val"}:
        tests = {name: rows for name, rows in tests.items() if name not in ("validation", "val")}
    targets = {name: target.seen_in(train) for name, target in targets.items()}
    for name, target in targets.items():
        known = target.values[train][target.known[train]]
        if len(known) < _MIN_IMAGES or len(np.unique(known, axis=0)) < 2:
            raise ComparelearnError(
                f"Training needs {_MIN_IMAGES} images with a known {name!r}, and two different "
                f"values among them. {table.source} has too few."
            )
    usable = np.all([each.known for each in targets.values()], 0) & ~np.isin(
        contents, contents[train]
    )
    left_out = sum(int((~usable[rows]).sum()) for rows in tests.values())
    note = (
        f" Left out {left_out:,} test rows with an unknown cell, a class that training lacks, "
        "or a duplicate in training."
    ) * bool(left_out)
    tests = {k: rows[usable[rows]] for k, rows in tests.items() if usable[rows].sum() > 1}
    if not tests:
        raise ComparelearnError(f"{table.source} has fewer than two images to test on.{note}")
    sizes = ", ".join(f"{len(rows):,} {name}" for name, rows in tests.items())
    description = f"{origin}: {len(train):,} training images, {sizes}.{note}"
    feed = _feed(session, table.paths, train, encoder, shift)
    picture = table.paths.__getitem__
    return Tasks(feed, targets, train, tests, picture, contents, description, digest(hashes))


def _feed(
    session: Session, paths: list[str], train: Ints, encoder: EncoderSettings, shift: float
) -> feeds.Feed:
    if encoder.name == "adapter":
        layers, _ = session.features(paths)
        return feeds.Feed(np.hstack([layers[name] for name in sorted(layers)]), train)
    if encoder.name == "lora":
        fit = session.on_torch().preprocess
    else:
        fit = Preprocess(encoder.square, encoder.square, mean=(), std=())
    return feeds.PixelFeed(feeds.read_pixels(paths, fit, session.progress), shift)


def _content_hash(path: str) -> str:
    if not Path(path).is_file():
        raise ComparelearnError(f"The labels name {path}, and there is no such file.")
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
