"""Helper processes, for work that holds Python's lock too long to gain from many threads."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor
from typing import Any

_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "PYTHONSAFEPATH": "1"}
"""Without the second, Python would import modules from the working directory."""


def may_have_helpers() -> bool:
    """A daemon, such as a worker of a `DataLoader`, may not start processes."""
    import multiprocessing

    return not multiprocessing.current_process().daemon


@contextlib.contextmanager
def helper_processes(count: int) -> Iterator[Executor]:
    """They start with the first task, and end with their parent, even if that is killed.

    Unlike `multiprocessing`, loky needs no guard in the user's script, and never forks a process
    that has threads.
    """
    from unittest import mock

    import loky

    helpers_end, parents_end = loky.backend.get_context().Pipe(duplex=False)
    with mock.patch.dict(os.environ, _ENVIRONMENT):  # For loky's own process, which starts now.
        pool = loky.ProcessPoolExecutor(
            count, initializer=_start, initargs=(helpers_end,), env=_ENVIRONMENT
        )
    with helpers_end, parents_end, pool:
        yield pool


def _start(pipe: Any) -> None:
    def end_with_parent() -> None:
        with contextlib.suppress(EOFError):  # Nothing is sent, so this waits for the pipe to close.
            pipe.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer.
    threading.Thread(target=end_with_parent, daemon=True).start()
