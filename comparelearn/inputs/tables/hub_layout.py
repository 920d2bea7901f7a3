"""Find the shards and the splits of a data set on disk, laid out as on the Hugging Face Hub."""

import os
import re

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.images.suffixes import IMAGE_SUFFIXES
from comparelearn.inputs.images.walk import Rules
from comparelearn.inputs.tables.shards import Shard
from comparelearn.inputs.tables.split_names import split_above, split_in, split_named
from comparelearn.store.recognise import holds_workspace

_NUMBERED_SHARD = re.compile(r"(.+)-\d{5}-of-\d{5}.*")
_MAX_LOOSE_IMAGES = 20
"""A data set's README may show a few image files."""
_SAVE_TO_DISK_FILES = {"state.json", "dataset_info.json"}


def shards_at(path: str) -> list[Shard]:
    """Find shards: Parquet files with images inside, and folders that `save_to_disk` wrote.

    The search gives up on a folder with many image files, so that a collection of photographs is
    not walked twice.
    """
    if os.path.isfile(path):
        return _parquet(path, None) if _is_parquet(path) else []
    places: list[str] = []
    images = 0
    for parent, folders, names in os.walk(path):
        if parent != path and holds_workspace(parent, names):
            folders.clear()
            continue
        kinds = {name: Rules().for_folder(os.path.join(parent, name)) for name in folders}
        folders[:] = sorted(name for name, kind in kinds.items() if kind is None)
        images += sum(name.lower().endswith(IMAGE_SUFFIXES) for name in names)
        if images > _MAX_LOOSE_IMAGES:
            return []
        places += (os.path.join(parent, n) for n in sorted(names) if n[0] != "." and _is_parquet(n))
        if _SAVE_TO_DISK_FILES.issubset(names):
            places.append(parent)
    shards, problems = [], []
    for place in places:
        try:
            shards += _shards_in(place, path)
        except ComparelearnError as error:
            problems.append(error)
    if problems and (shards or not images):  # Among photographs, ignore an unreadable file.
        raise problems[0]
    return shards


def _shards_in(place: str, folder: str) -> list[Shard]:
    if not os.path.isdir(place):
        return _parquet(place, _split_of(place, folder))
    from comparelearn.inputs.tables.dataframes import read_saved

    return [read_saved(place, None if place == folder else os.path.basename(place))]


def _is_parquet(name: str) -> bool:
    return name.lower().endswith(".parquet")


def _parquet(path: str, split: str | None) -> list[Shard]:
    from comparelearn.inputs.tables.parquet import read_shard

    return [shard] if (shard := read_shard(path, split)) else []


def _split_of(file: str, folder: str) -> str | None:
    """The split that a shard's path names.

    Examples: data/train-00000-of-00002.parquet, cards-train-00000-of-00002.parquet,
    train/images-00000-of-00002.parquet, train/0000.parquet and test.parquet.
    """
    numbered = _NUMBERED_SHARD.fullmatch(os.path.basename(file))
    words = re.findall("[A-Za-z]+", os.path.relpath(file, folder))
    by_word = next(filter(None, map(split_named, reversed(words))), None)
    if numbered and (numbered[1] not in ("data", "part", "shard")):
        last = numbered[1].rpartition("-")[2]
        if split_named(last) or split_in(numbered[1]) or not (above := split_above(folder, file)):
            return last if split_named(last) else numbered[1]
        return above
    return by_word
