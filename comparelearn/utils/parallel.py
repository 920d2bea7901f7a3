"""Keep all cores busy on a stream, in order and in bounded memory."""

import contextlib
import functools
import itertools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

_MOST_THREADS = 8
"""More would wait for memory, and take much of it."""

_LIMIT_LOCK, _LIMITS = threading.Lock(), contextlib.ExitStack()
_limited_blocks = _modules_when_limited = 0

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_ahead(
    work: Callable[[_Item], _Result], items: Iterable[_Item], threads: int, ahead: int | None = None
) -> Generator[_Result, None, None]:
    """As `map`, with up to `ahead` items under way while the caller uses a result.

    `items` is read on the caller's thread. `Executor.map` would read it all at once.
    """
    pool, started = ThreadPoolExecutor(threads), deque[Future[_Result]]()
    try:
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) > (ahead or threads):
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def map_behind(
    work: Callable[[_Item], _Result], items: Iterable[_Item]
) -> Iterator[Iterator[_Result]]:
    """As `map`, but one other thread starts on it at once, while the block does something else."""
    pool = ThreadPoolExecutor(1)
    try:
        yield pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)


def batched(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    iterator = iter(items)
    while batch := list(itertools.islice(iterator, size)):
        yield batch


def map_rows(
    work: Callable[[slice], _Result], start: int, end: int, size: int, on_threads: bool = True
) -> Iterator[_Result]:
    """Numerical work on consecutive runs of `size` rows, one run to a core."""
    runs = [slice(first, min(end, first + size)) for first in range(start, end, size)]
    if len(runs) <= 1 or not on_threads:
        yield from map(work, runs)
        return
    with one_blas_thread():
        yield from map_ahead(work, runs, numerical_threads())


def numerical_threads() -> int:
    return min(cores(), _MOST_THREADS)


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread in the whole process, until the last such block ends.

    Its threads would fight with ours. They also spin while they wait for each other, which on a
    busy machine makes many small factorisations a hundred times slower.
    """
    global _limited_blocks, _modules_when_limited
    with _LIMIT_LOCK:
        if not _limited_blocks or _modules_when_limited != len(sys.modules):
            _LIMITS.enter_context(_libraries(len(sys.modules)).limit(limits=1, user_api="blas"))
        _limited_blocks, _modules_when_limited = _limited_blocks + 1, len(sys.modules)
    try:
        yield
    finally:
        with _LIMIT_LOCK:
            _limited_blocks -= 1
            if not _limited_blocks:
                _LIMITS.close()


@functools.lru_cache(maxsize=1)
def _libraries(_modules: int) -> Any:
    """Finding them takes milliseconds, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
