"""The cache of exported towers. Each has a folder, with a manifest that lists its files."""

import contextlib
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from comparelearn.backbones.names import weights_stamp
from comparelearn.errors import BackboneError, ExportError
from comparelearn.utils.cache import digest, models_folder
from comparelearn.utils.saving import replacing, sync_files
from comparelearn.utils.version import __version__

MODEL, REGION_HEAD = "model.onnx", "regions.onnx"
CANNOT_LOAD = 2
"""The exporter's exit status for a backbone that does not load on torch either."""

_MANIFEST = "about.json"
_EXPORT_VERSION = 7
"""Raise this to have existing exports made again."""
_EXPORT_LIBRARIES = (
    *("torch", "torchvision", "open-clip-torch", "timm", "transformers", "tokenizers", "ftfy"),
    *("onnx", "onnx-ir", "onnxscript", "onnxruntime", "protobuf", "ml-dtypes", "numpy", "sympy"),
)


def folder_of(name: str, tower: str) -> Path:
    return _home(name) / digest(weights_stamp(name)) / tower


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """Return the export's manifest, or None if the export must be made.

    That is so when a file is missing or cut short, and when it failed with other library versions.
    """
    try:
        manifest: dict[str, Any] = json.loads((folder / _MANIFEST).read_bytes())
        if any((folder / file).stat().st_size != size for file, size in manifest["sizes"].items()):
            return None
    except (OSError, ValueError):
        return None
    return None if "problem" in manifest and manifest.get("versions") != _versions() else manifest


def obtain(name: str, tower: str) -> tuple[Path, dict[str, Any]]:
    """Return the folder and manifest of the "image" or "text" tower, exporting it if need be."""
    manifest = read_manifest(folder_of(name, tower)) or _export(name, tower)
    folder = folder_of(name, tower)  # The export may have downloaded the weights, which moves it.
    if "problem" in manifest:
        raise ExportError(
            f"The {tower} tower of {name} cannot be exported ({manifest['problem']}). Delete "
            f"{folder} to try again. A change of library versions also does that."
        )
    return folder, manifest


def write(folder: Path, export: Callable[[Path], dict[str, Any]]) -> None:
    """Let `export` fill the folder, and write its manifest once the files are on the disk."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        manifest = export(folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    sync_files(folder.iterdir())
    sizes = {file.name: file.stat().st_size for file in folder.iterdir()}
    manifest |= {"sizes": sizes, "versions": _versions()}
    with replacing(folder / _MANIFEST) as manifest_file:
        manifest_file.write(json.dumps(manifest).encode())


@contextlib.contextmanager
def locked(name: str) -> Iterator[None]:
    """Wait until no other process exports this backbone."""
    import filelock

    with filelock.FileLock(_home(name) / "lock"):
        yield


def remove_outdated(name: str) -> None:
    """Delete the exports of weights that had this name before, and those of earlier releases."""
    earlier = (_home(name, version) for version in range(_EXPORT_VERSION))
    for outdated in {*_home(name).glob("*/"), *earlier} - {folder_of(name, "image").parent}:
        shutil.rmtree(outdated, ignore_errors=True)


def _home(name: str, version: int = _EXPORT_VERSION) -> Path:
    return models_folder() / digest(version, name)


def _versions() -> dict[str, str]:
    from importlib.metadata import version

    versions = {"comparelearn": __version__}
    for library in _EXPORT_LIBRARIES:
        with contextlib.suppress(ModuleNotFoundError):
            versions[library] = version(library)
    return versions


def _export(name: str, tower: str) -> dict[str, Any]:
    try:
        _home(name).mkdir(parents=True, exist_ok=True)
        cause = _run_exporter(name, tower)
    except OSError as error:
        cause = str(error.strerror)
    if manifest := read_manifest(folder_of(name, tower)):
        return manifest
    raise ExportError(
        f"Cannot export {name} into {models_folder()}, which COMPARELEARN_MODELS can move: {cause}"
    )


def _run_exporter(name: str, tower: str) -> str:
    """Export in a child process, which frees its gigabytes at exit. Return why it failed, if so.

    The text tower is always exported too, so that the first phrase does not wait for it.
    """
    import subprocess

    program = "comparelearn.backbones.exporter"
    command = [sys.executable, "-P", "-m", program, name, tower, "text"]
    # The child must import this same copy of the package, even if it is not installed.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    # Not `run` or `communicate`: they close stdin, which tells the child to stop.
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment) as child:
        assert child.stdout is not None
        output, status = child.stdout.read(), child.wait()
    cause = os.fsdecode(output).strip() or f"the exporter ended with status {status}"
    if status == CANNOT_LOAD:
        raise BackboneError(cause)
    return cause
