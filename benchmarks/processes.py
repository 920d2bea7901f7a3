"""Worker processes that compute on one thread each, so that they do not fight for the cores."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

from threadpoolctl import threadpool_limits


def one_thread_processes(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), use_one_thread)


def use_one_thread() -> None:
    """Limit the numeric libraries that are loaded, those that load later, and child processes."""
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    threadpool_limits(1)
