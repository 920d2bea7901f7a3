"""Keep all cores busy on a stream, in order and in bounded memory."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

_MOST_THREADS = 8
"""More would wait for memory, and take much of it."""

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
    from threadpoolctl import threadpool_limits

    # BLAS's own threads would only fight with ours.
    with threadpool_limits(1, "blas"):
        yield from map_ahead(work, runs, min(cores(), _MOST_THREADS))
