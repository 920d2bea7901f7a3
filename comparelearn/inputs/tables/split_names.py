"""Recognise the names of splits, by the rules of the `datasets` library."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

_SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], "test"),
}
_BETWEEN_WORDS = re.compile(r"[-._ 0-9]+")


def split_named(name: str) -> str | None:
    """The standard name of the split that `name` stands for, such as "validation" for "dev"."""
    return _SPLIT_NAMES.get(name.lower())


def split_in(name: str) -> str | None:
    """The one split that a word of `name` stands for, such as "train" for "seg_train2017"."""
    splits = {*filter(None, map(split_named, _BETWEEN_WORDS.split(name)))}
    return splits.pop() if len(splits) == 1 else None


def split_of_folder(name: str) -> str | None:
    """What to call the split that a folder or file holds: `valid` stays, `valid_set` does not."""
    return name if split_named(name) else split_in(name)


def split_above(folder: Path | str, file: Path | str) -> str | None:
    """The split that the topmost of a file's folders names, below `folder`."""
    folders = os.path.relpath(file, folder).split(os.sep)[:-1]
    return next(filter(None, map(split_of_folder, folders)), None)


def standard_splits(names: Iterable[str]) -> dict[str, str]:
    """Standard name -> the one of these that stands for it. `train` goes before `train_extra`."""
    listed = list(names)[::-1]
    found = [(kind(name), name) for kind in (split_in, split_named) for name in listed]
    return {standard: name for standard, name in found if standard}
