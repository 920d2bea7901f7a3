"""Kill a process at a named point of the code that knows the disk.

A point is a function's start, as in `Store._commit`, its end, as in `Store._commit returns`, or its
call of a built-in, as in `Matrix.write calls write`.
"""

import os
import signal
import sys
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from comparelearn import store
from comparelearn.utils import saving

WRITING_CODE = os.path.join(Path(store.__file__).parent, ""), saving.__file__
AROUND_A_COMMIT = "Store._commit", "Store._commit returns", "Store._remove_replaced returns"


class Point(NamedTuple):
    name: str
    visit: int
    """How often the job has passed it before."""


def kill_points(job, count):
    """Run the job, and choose where to kill it: around its first and last commits, and elsewhere.

    Every name is as likely as any other, so a rare step counts as much as one in a loop. The choice
    goes by the names' hashes, so that an edit of other code does not change it.
    """
    visits = Counter()
    _watched(job, lambda name: visits.update([name]))
    assert all(visits[name] for name in AROUND_A_COMMIT)
    always = {Point(name, visit) for name in AROUND_A_COMMIT for visit in (0, visits[name] - 1)}
    others = sorted(visits.keys() - AROUND_A_COMMIT, key=_hash)[: count - len(always)]
    return [*sorted(always), *(Point(name, _hash(name[::-1]) % visits[name]) for name in others)]


def kill_at(job, point):
    """Run the job in a child process, which gets SIGKILL at the point."""
    visits_left = point.visit

    def visit(name):
        nonlocal visits_left
        visits_left -= name == point.name
        if visits_left < 0:
            os.kill(os.getpid(), signal.SIGKILL)

    if (child := os.fork()) == 0:
        try:
            _watched(job, visit)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL, point


def _watched(job, visit):
    def profile(frame, event, called):
        if frame.f_code.co_filename.startswith(WRITING_CODE):
            name = frame.f_code.co_qualname
            if event == "c_call":
                visit(f"{name} calls {called.__name__}")
            elif event in ("call", "return"):
                visit(name if event == "call" else f"{name} returns")

    sys.setprofile(profile)
    try:
        job()
    finally:
        sys.setprofile(None)


def _hash(name):
    return zlib.crc32(name.encode())
