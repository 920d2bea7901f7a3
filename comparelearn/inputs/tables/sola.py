"""Read SOLA, as its authors ship it or as `comparelearn sola` renders it."""

import os
from pathlib import Path

import numpy as np

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.images.suffixes import IMAGE_SUFFIXES
from comparelearn.inputs.tables.table import Table
from comparelearn.utils.text_files import read_text
from sola_data.vocabulary import ATTRIBUTES, Scene

_LISTS = {
    "novel_train": "bn_n_train.txt",
    "novel_test": "bn_n_test.txt",
    "train": "bn_train.txt",
    "test": "bn_test.txt",
}
# Each scene also has _depth, _normal and other images, which are not examples.
_EXAMPLE = "_rgba"


def is_sola(folder: Path) -> bool:
    return any("_shade_" in name for part in _LISTS for name in _examples_in(folder / part))


def read_sola(folder: Path) -> Table:
    """Read SOLA's labels from its file names.

    The splits are train, novel and variation. validation is a part of train. known_objects and
    new_objects divide the images of train and novel in another way.
    """
    files = {part: _examples_in(folder / part) for part in _LISTS}
    names = {part: _listed(folder, part) for part in _LISTS}
    # A scene that is in several folders gets one path, so it cannot leak between splits.
    located = files["test"] | files["novel_test"] | files["novel_train"] | files["train"]
    seen, novel, everything, varied = (
        list(files[part]) if names[part] is None else names[part] or [] for part in _LISTS
    )
    standard = sorted({*everything, *seen, *novel})
    ordered = [*standard, *sorted(set(varied).difference(standard))]
    if absent := [name for name in ordered if name not in located]:
        raise ComparelearnError(
            f"{len(absent):,} images that {folder / 'names'} lists are missing, such as "
            f"{absent[0]}{_EXAMPLE}.png. Finish the download or the render."
        )
    try:
        scenes = [Scene.parse(name) for name in ordered]
    except ValueError as error:
        raise ComparelearnError(f"In {folder}: {error}.") from error

    is_standard = np.arange(len(scenes)) < len(standard)
    is_novel = np.isin(ordered, novel) if novel else np.array([s.is_novel for s in scenes])
    is_train = (np.isin(ordered, seen) if seen else is_standard) & ~is_novel
    is_new = np.array([scene.is_new_object for scene in scenes])
    splits = {
        "train": is_train,
        "validation": is_train & [scene.is_validation for scene in scenes],
        "novel": is_standard & is_novel,
        "variation": ~is_standard,
        "known_objects": is_standard & ~is_new,
        "new_objects": is_standard & is_new,
    }
    return Table(
        source=str(folder),
        files=[located[name] for name in ordered],
        cells={name: [getattr(scene, name) for scene in scenes] for name in ATTRIBUTES},
        splits={name: np.flatnonzero(mask) for name, mask in splits.items() if mask.any()},
        circumstances=[[scene.view for scene in scenes], [scene.brightness for scene in scenes]],
        usual_splits=("train", "novel"),
    )


def _examples_in(folder: Path) -> dict[str, str]:
    """Base name -> path."""
    found = {}
    for file in sorted(os.listdir(folder)) if folder.is_dir() else []:
        stem, suffix = os.path.splitext(file)
        if stem.endswith(_EXAMPLE) and suffix.lower() in IMAGE_SUFFIXES and file[0] != ".":
            found[stem.removesuffix(_EXAMPLE)] = os.path.join(folder, file)
    return found


def _listed(folder: Path, part: str) -> list[str] | None:
    path = folder / "names" / _LISTS[part]
    return read_text(path).split() if path.is_file() else None
