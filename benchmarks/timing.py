"""Time whole processes, as a user waits for them."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from comparelearn.utils.cache import models_folder

COMPARELEARN = Path(sys.executable).with_name("comparelearn")
Command: TypeAlias = tuple[object, ...]


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """At the peak."""

    def __str__(self) -> str:
        return f"{self.seconds:8.2f} s {self.megabytes:6.0f} MB"


def timed(*command: object, repeats: int = 1) -> Cost:
    """The median of some runs. A child starts with its parent's peak, so keep the caller small."""
    return side_by_side([command], repeats)[0]


def side_by_side(commands: Sequence[Sequence[object]], repeats: int) -> list[Cost]:
    """Each command's median. They take turns, so that a slow spell of the machine hits them all."""
    turns = [[_once([*map(str, each)]) for each in commands] for _ in range(repeats)]
    return [sorted(costs)[repeats // 2] for costs in zip(*turns, strict=True)]


def command_of(revision: str, folder: Path) -> Command:
    """The `comparelearn` command of another git revision, with the libraries that are installed."""
    source = folder / f"revision-{revision}"
    archive = subprocess.check_output(["git", "archive", revision, "comparelearn", "sola_data"])
    tarfile.TarFile(fileobj=io.BytesIO(archive)).extractall(source, filter="data")
    subprocess.run([sys.executable, "-m", "compileall", "-q", source], check=True)
    return "env", f"PYTHONPATH={source}", sys.executable, "-P", "-m", "comparelearn"


def _once(command: list[str]) -> Cost:
    with tempfile.TemporaryDirectory() as cache:  # So that every phrase is timed as a new one.
        folders = {"COMPARELEARN_CACHE": cache, "COMPARELEARN_MODELS": str(models_folder())}
        start = time.perf_counter()
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=os.environ | folders
        ) as process:
            assert process.stderr is not None
            messages = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        raise RuntimeError(f"{command} failed: {messages.decode()}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(seconds, usage.ru_maxrss * unit / 1e6)
