"""The cache of exported towers: a folder for each, with a note that vouches for its files."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from comparelearn.backbones.names import weights_stamp
from comparelearn.cache import digest, models_folder
from comparelearn.errors import BackboneError, ExportError

MODEL, TOKENIZER = "model.onnx", "tokenizer.json"
CANNOT_LOAD = 2
"""The exporter's exit status for a backbone that would not load on torch either."""

_ABOUT = "about.json"
_RECIPE = 1
"""Raise this when a change to the export should reach those who have one already."""


def folder_of(name: str, tower: str) -> Path:
    return _home(name) / digest(weights_stamp(name)) / tower


def note_in(folder: Path) -> dict[str, Any] | None:
    """None unless the export is whole: programs that clean caches remove files one by one."""
    try:
        note: dict[str, Any] = json.loads((folder / _ABOUT).read_bytes())
        sizes = note["sizes"].items()
        return note if all((folder / file).stat().st_size == n for file, n in sizes) else None
    except (OSError, ValueError):
        return None


def obtain(name: str, tower: str) -> tuple[Path, dict[str, Any]]:
    """The folder of the "image" or the "text" tower, and its note. Exports it if need be."""
    if (note := note_in(folder_of(name, tower))) is None:
        note = _export(name, tower)
    folder = folder_of(name, tower)  # Anew, as the export may have downloaded the weights.
    if "problem" in note:
        raise ExportError(
            f"The {tower} tower of {name} cannot be exported ({note['problem']}). Delete {folder} "
            "to have it tried again."
        )
    return folder, note


def write(folder: Path, export: Callable[[Path], dict[str, Any]]) -> None:
    """The note comes last, once the files that it vouches for are on the disk."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        note = export(folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    for file in folder.iterdir():
        with file.open("r+b") as stream:
            os.fsync(stream.fileno())
    sizes = {file.name: file.stat().st_size for file in folder.iterdir()}
    (folder / _ABOUT).write_text(json.dumps(note | {"sizes": sizes}), encoding="utf-8")


def _home(name: str) -> Path:
    return models_folder() / digest(_RECIPE, name)


def _export(name: str, tower: str) -> dict[str, Any]:
    """One process at a time, since each takes gigabytes."""
    import filelock

    try:
        _home(name).mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(_home(name) / "lock"):
            if note := note_in(folder_of(name, tower)):
                return note
            cause = _run_exporter(name, tower)
            for outdated in {*_home(name).glob("*/")} - {folder_of(name, tower).parent}:
                shutil.rmtree(outdated, ignore_errors=True)
    except OSError as error:
        cause = str(error.strerror)
    if note := note_in(folder_of(name, tower)):
        return note
    raise ExportError(
        f"Cannot export {name} into {models_folder()}, which COMPARELEARN_MODELS can move: {cause}"
    )


def _run_exporter(name: str, tower: str) -> str:
    """In a process of its own, which gives all its memory back. Returns why it failed, if it did.

    With the image tower comes the text tower, so that the first phrase is as quick as any.
    """
    command = [
        sys.executable,
        "-P",
        "-m",
        "comparelearn.backbones.onnx.export",
        name,
        tower,
        "text",
    ]
    # It must import this very package, however this process came by it.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=environment
    )
    cause = os.fsdecode(done.stdout).strip() or f"the exporter ended with status {done.returncode}"
    if done.returncode == CANNOT_LOAD:
        raise BackboneError(cause)
    return cause
