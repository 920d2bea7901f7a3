"""The file of a saved model: its learner and what its inputs are, in safetensors with no pickle."""

import contextlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pydantic
import safetensors

from comparelearn.arrays import arrays_in
from comparelearn.errors import StoreError
from comparelearn.store.images import BackboneRecord
from comparelearn.store.tensor_file import read_tensor_file, write_tensor_file
from comparelearn.utils.cache import digest
from comparelearn.utils.saving import check_target

FORMAT_VERSION = 2
IN_FOLDER = "comparelearn.safetensors"
"""Its name beside the files of a LoRA."""
_KIND = "a trained model"


@pydantic.dataclasses.dataclass(frozen=True)
class SavedModel:
    learner: dict[str, Any]
    """What `Learner.to_tree` returned."""
    shapes: dict[str, tuple[pydantic.PositiveInt, ...]]
    """Layer name -> the shape of one image's features."""
    backbone: BackboneRecord | None
    """None for a model that was trained on arrays."""
    text_backbone: BackboneRecord | None = None
    """What reads the words of a model that was trained on arrays, if a backbone does."""


def write_model(path: Path, model: SavedModel) -> None:
    """Write a model, replacing an earlier model but no other file."""
    check_target(path, _KIND, _is_model(path))
    tree = {
        "format": FORMAT_VERSION,
        "checksum": digest(*arrays_in(model.learner)),
        "learner": model.learner,
        "shapes": model.shapes,
        "backbone": model.backbone and asdict(model.backbone),
        "text_backbone": model.text_backbone and asdict(model.text_backbone),
    }
    write_tensor_file(path, _KIND, tree)


def read_model(path: Path) -> SavedModel:
    if not path.is_file():
        raise StoreError(f"There is no file {path}. Give the file that `save` wrote.")
    if _is_state_dict(path):
        raise StoreError(
            f"{path} is not a trained model of concepts, but a plain state dict, such as "
            "`run multitask` writes. Read it with `safetensors.torch.load_file`."
        )
    tree = read_tensor_file(path, _KIND)
    if not isinstance(version := tree.pop("format", None), int):
        raise damaged(path, "it has no format version")
    if version > FORMAT_VERSION:
        raise StoreError(
            f"The model {path} has format {version}, from a newer comparelearn; this one reads up "
            f"to format {FORMAT_VERSION}. Upgrade to load it."
        )
    if tree.pop("checksum", None) != digest(*arrays_in(tree)):
        raise damaged(path, "its weights do not match their checksum")
    try:
        return SavedModel(**tree)
    except pydantic.ValidationError as error:
        raise damaged(path, f"its entry {error.errors()[0]['loc'][0]!r} is wrong") from error


def damaged(path: Path, problem: object) -> StoreError:
    return StoreError(f"The model {path} is damaged: {problem}. Get a new copy of it.")


def _is_state_dict(path: Path) -> bool:
    with (
        contextlib.suppress(safetensors.SafetensorError),
        safetensors.safe_open(path, "np") as file,
    ):
        return "comparelearn" not in (file.metadata() or {})
    return False


def _is_model(path: Path) -> bool:
    with contextlib.suppress(StoreError):
        return path.is_file() and bool(read_tensor_file(path, _KIND))
    return False
