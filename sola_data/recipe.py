"""Record the settings that decide a folder's pixels, so that resuming never mixes two sets."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from sola_data.layout import make_folder, write_atomically

# Raise this with any change to the shapes, the studio or develop.py that alters pixels.
_LOOK_VERSION = 1
_RECIPE_FILE = "render.json"


def claim_folder(folder: Path, seed: int, meshes: Mapping[str, Path]) -> None:
    """Record the recipe in a new folder. Raise ValueError if the folder was made another way."""
    recipe = {
        "look version": _LOOK_VERSION,
        "seed": seed,
        "meshes": {shape: _fingerprint(path) for shape, path in meshes.items()},
    }
    make_folder(folder)
    record = folder / _RECIPE_FILE
    if record.exists():
        _check_same(record, recipe)
    elif any(folder.glob("*/*_rgba.*")) or any(folder.glob("names/bn_*.txt")):
        raise ValueError(
            f"{folder} already holds a data set, and no {_RECIPE_FILE} says how it was rendered: "
            "choose another folder"
        )
    else:
        write_atomically(record, json.dumps(recipe, indent=2).encode() + b"\n")


def _fingerprint(mesh: Path) -> str:
    # The suffix counts, as it decides which way is up.
    return hashlib.sha256(mesh.read_bytes()).hexdigest()[:16] + mesh.suffix.lower()


def _check_same(record: Path, recipe: Mapping[str, object]) -> None:
    try:
        recorded = dict(json.loads(record.read_bytes()))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{record} is damaged: render into another folder") from error
    for key, wanted in recipe.items():
        if recorded.get(key) != wanted:
            raise ValueError(
                f"{record.parent} was rendered with {key} {recorded.get(key)}, not {wanted}: "
                "resume with the same settings, or choose another folder"
            )
