"""Concept packs: a folder with the models, a manifest in JSON, and a card for people."""

import contextlib
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pydantic

from comparelearn.arrays import View
from comparelearn.errors import ComparelearnError, StoreError
from comparelearn.store.tensor_file import read_tensor_file, write_tensor_file
from comparelearn.utils.saving import replacing, sync_folder

FORMAT_VERSION = 2
MANIFEST, MODELS, CARD = "concepts.json", "concepts.safetensors", "README.md"

_KIND = "comparelearn-pack"
_MAX_MANIFEST_BYTES = 10_000_000


class PackedBackbone(pydantic.BaseModel):
    name: str | None
    """None for a folder, whose name is a path."""
    fingerprint: str | None
    precision: str = pydantic.Field(pattern="^(int8|fp16|fp32)$")


class PackedAttribute(pydantic.BaseModel):
    name: str
    words: list[str] = pydantic.Field(min_length=1)
    learner: str
    model: pydantic.NonNegativeInt
    """Its position among the pack's models."""
    examples: list[int] | None
    """The count for each word. None for an attribute that itself came from a pack."""
    view: View = "crop"
    """The view that it was taught in, and must be answered in. Format 1 had only the crop."""


class Manifest(pydantic.BaseModel):
    kind: Literal["comparelearn-pack"] = "comparelearn-pack"
    version: int = FORMAT_VERSION
    backbone: PackedBackbone
    layers: dict[str, pydantic.PositiveInt]
    """The width of each layer that a model reads."""
    attributes: list[PackedAttribute] = pydantic.Field(min_length=1)
    sha256: dict[str, str] = {}
    """The checksums of the other files, as they were written."""


@dataclass(frozen=True)
class Pack:
    manifest: Manifest
    models: list[dict[str, Any]]


def write_pack(folder: Path, pack: Pack, card: str) -> bool:
    """Write a pack, replacing an earlier pack but no other file.

    Returns False if the old card was kept because someone has edited it.
    """
    if folder.exists() and not folder.is_dir():
        raise ComparelearnError(f"Cannot save a pack in {folder}: it is not a folder.")
    earlier = _earlier_manifest(folder)
    if not earlier and (taken := [n for n in (MANIFEST, MODELS, CARD) if (folder / n).exists()]):
        raise ComparelearnError(
            f"{folder / taken[0]} exists and is not part of a pack. Choose another folder."
        )
    old_card = folder / CARD
    is_edited = earlier and old_card.exists() and _sha256(old_card) != earlier.sha256.get(CARD)
    folder.mkdir(parents=True, exist_ok=True)
    write_tensor_file(folder / MODELS, "pack", {"models": pack.models})
    sums = {MODELS: _sha256(folder / MODELS), CARD: hashlib.sha256(card.encode()).hexdigest()}
    manifest = pack.manifest.model_copy(update={"sha256": sums}).model_dump_json(indent=2) + "\n"
    for name, text in {MANIFEST: manifest, **({} if is_edited else {CARD: card})}.items():
        with replacing(folder / name) as file:
            file.write(text.encode())
    sync_folder(folder.parent)
    return not is_edited


def read_pack(manifest_file: Path, models_file: Path, source: str) -> Pack:
    """Read and verify a pack. `source` is its name in messages."""
    manifest = _read_manifest(manifest_file, source)
    if not models_file.is_file() or _sha256(models_file) != manifest.sha256.get(MODELS):
        raise damaged(source, f"{MODELS} is missing, or not the file that {MANIFEST} describes")
    models = read_tensor_file(models_file, "pack").get("models")
    if not isinstance(models, list):
        raise damaged(source, f"{MODELS} lists no models")
    return Pack(manifest, models)


def damaged(source: str, problem: object) -> StoreError:
    return StoreError(f"The pack {source} is damaged: {problem}. Get a new copy of it.")


def _read_manifest(path: Path, source: str) -> Manifest:
    if not path.is_file() or path.stat().st_size > _MAX_MANIFEST_BYTES:
        raise StoreError(f"{source} is not a concept pack: it has no {MANIFEST} of comparelearn's.")
    try:
        fields = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise damaged(source, f"{MANIFEST} is not JSON ({error})") from error
    if not isinstance(fields, dict) or fields.get("kind") != _KIND:
        raise StoreError(f"{source} is not a concept pack: its {MANIFEST} is another program's.")
    if isinstance(version := fields.get("version"), int) and version > FORMAT_VERSION:
        raise StoreError(
            f"The pack {source} has format {version}, from a newer comparelearn; this one reads "
            f"up to format {FORMAT_VERSION}. Upgrade to load it."
        )
    try:
        return Manifest.model_validate(fields)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise damaged(source, f"in {MANIFEST}, {place}: {first['msg']}") from error


def _earlier_manifest(folder: Path) -> Manifest | None:
    with contextlib.suppress(StoreError):
        return _read_manifest(folder / MANIFEST, str(folder))
    return None


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
