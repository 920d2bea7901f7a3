"""Concept files and checkpoints: arrays and JSON in one safetensors file, with no pickle."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from comparelearn.errors import DamagedFileError, StoreError
from comparelearn.utils.saving import replacing

FORMAT_VERSION = 3
_KEY = "comparelearn"


def write_tensor_file(path: Path, kind: str, tree: dict[str, Any]) -> None:
    """Save a tree. `path` is replaced at once, so a killed writer leaves the old file whole."""
    with replacing(path, path.with_name(path.name + ".partial")) as file:
        file.write(tensor_file_bytes(kind, tree))


def tensor_file_bytes(kind: str, tree: dict[str, Any]) -> bytes:
    """Encode a tree of dictionaries and lists, whose leaves are arrays or JSON values."""
    arrays: dict[str, NDArray[Any]] = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"Cannot save a {type(value).__name__}: use arrays and JSON values")
        name = str(len(arrays))
        arrays[name] = np.array(value, order="C")
        return {"$array": name}

    header = {"kind": kind, "version": FORMAT_VERSION, "tree": tree}
    metadata = {_KEY: json.dumps(header, default=set_aside)}
    return safetensors.numpy.save(arrays, metadata)


def read_tensor_file(path: Path, kind: str) -> dict[str, Any]:
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            header = json.loads(
                (file.metadata() or {})[_KEY],
                object_hook=lambda node: (
                    file.get_tensor(node["$array"]) if list(node) == ["$array"] else node
                ),
            )
        is_newer, found, tree = header["version"] > FORMAT_VERSION, header["kind"], header["tree"]
    except (safetensors.SafetensorError, KeyError, ValueError, TypeError, RecursionError) as error:
        raise DamagedFileError(path, f"is not a file of comparelearn's ({error})") from error
    if is_newer:
        raise StoreError(f"{path} was saved by a newer comparelearn. Upgrade to open it.")
    if found != kind or not isinstance(tree, dict):
        raise StoreError(f"{path} holds {found}, not {kind}.")
    return tree
