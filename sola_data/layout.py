"""Where SOLA's authors keep each image and name list, and how we write them safely."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterable
from pathlib import Path

from sola_data.vocabulary import Scene

_NAME_LIST_OF_FOLDER = {
    "train": "names/bn_train.txt",
    "test": "names/bn_test.txt",
    "novel_train": "names/bn_n_train.txt",
    "novel_test": "names/bn_n_test.txt",
}


def image_paths(scene: Scene, extension: str = "png") -> list[str]:
    """The image's relative paths: its own, then the copy in a novel folder if it has one."""
    return [f"{folder}/{scene.name}_rgba.{extension}" for folder in _folders_of(scene)]


def name_lists(scenes: Iterable[Scene]) -> dict[str, bytes]:
    """The content of each of the four name lists, by relative path."""
    lines: dict[str, list[str]] = {path: [] for path in _NAME_LIST_OF_FOLDER.values()}
    for scene in scenes:
        for folder in _folders_of(scene):
            lines[_NAME_LIST_OF_FOLDER[folder]].append(f"{scene.name}\n")
    return {path: "".join(sorted(names)).encode() for path, names in lines.items()}


def make_folder(folder: Path) -> None:
    """Create the folder if need be, or raise ValueError."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ValueError(f"cannot use {folder} as a folder: {error.strerror}") from error


def write_atomically(path: Path, content: bytes) -> None:
    """Write so that an interruption leaves the whole file or none, never a part."""
    make_folder(path.parent)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def link_or_copy(source: Path, target: Path) -> None:
    """Hard-link a file, or copy it where the file system has no hard links."""
    make_folder(target.parent)
    try:
        os.link(source, target)
    except OSError:
        write_atomically(target, source.read_bytes())


def _folders_of(scene: Scene) -> tuple[str, ...]:
    if scene.is_variation:
        return ("test",)
    return ("train", "novel_test" if scene.is_novel else "novel_train")
