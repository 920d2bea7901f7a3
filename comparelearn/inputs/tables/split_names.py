"""Recognise the names of splits, by the rules of the `datasets` library."""

import re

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
