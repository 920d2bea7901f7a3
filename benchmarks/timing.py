"""Time whole processes, as a user waits for them."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

COMPARELEARN = Path(sys.executable).with_name("comparelearn")


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """At the peak."""

    def __str__(self) -> str:
        return f"{self.seconds:8.2f} s {self.megabytes:6.0f} MB"


def timed(*command: object, repeats: int = 1) -> Cost:
    """The median of some runs. A child starts with its parent's peak, so keep the caller small."""
    return sorted(_once([*map(str, command)]) for _ in range(repeats))[repeats // 2]


def _once(command: list[str]) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        messages = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed: {messages.decode()}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(time.perf_counter() - start, usage.ru_maxrss * unit / 1e6)
