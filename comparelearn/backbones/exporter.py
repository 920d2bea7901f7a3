"""The program that exports a backbone: `python -m ...exporter NAME TOWER...`.

`onnx.cache` starts it. It prints the reason for a failure, and stops when its stdin closes.
"""

import contextlib
import functools
import logging
import os
import sys
import threading
import warnings
from collections.abc import Sequence

from comparelearn.backbones.loading import load_on_torch
from comparelearn.backbones.onnx import cache
from comparelearn.errors import ComparelearnError


def main(name: str, *towers: str) -> int:
    _stop_with_parent()
    logging.disable(logging.WARNING)  # The tracer's warnings are meant for a model's authors.
    warnings.simplefilter("ignore")
    try:
        with contextlib.redirect_stdout(sys.stderr), cache.locked(name):
            _export_missing(name, towers)
            cache.remove_outdated(name)
    except (Exception, KeyboardInterrupt) as error:
        sys.stdout.buffer.write(os.fsencode(str(error)))
        return cache.CANNOT_LOAD if isinstance(error, _CannotLoad) else 1
    return 0


class _CannotLoad(Exception):
    """The backbone does not load on torch, so falling back to torch would not help."""


def _export_missing(name: str, towers: Sequence[str]) -> None:
    def is_missing(tower: str) -> bool:
        return cache.read_manifest(cache.folder_of(name, tower)) is None

    if not any(map(is_missing, towers)):  # Another exporter held the lock, and did the work.
        return
    try:
        backbone = load_on_torch(name, "cpu")
    except ComparelearnError as error:
        raise _CannotLoad(error) from error
    from comparelearn.backbones.onnx.export import export

    for tower in filter(is_missing, towers):
        cache.write(cache.folder_of(name, tower), functools.partial(export, backbone, tower))


def _stop_with_parent() -> None:
    """Exit when stdin closes, which the system sees to however the parent ends."""
    # On Windows, a pending read of stdin itself would block the loading of libraries.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def wait() -> None:
        os.read(pipe, 1)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
