"""Fit the concepts to the queued marks, on a thread of its own."""

import asyncio
import contextlib
import logging
import threading
import time
from collections.abc import Iterator

from comparelearn import Workspace
from comparelearn.errors import ComparelearnError
from comparelearn.utils.arguments import on_command_line
from comparelearn.utils.printable import printable

_LOG = logging.getLogger(__name__)
_RETRY_SECONDS = 5.0
_PATIENCE_SECONDS = 3.0
"""A fit that takes longer is behind another writer, or trains a network. Nothing waits for it."""


class Fitter:
    """Marks that arrive during one fit are taken together by the next.

    Attributes:
        problem: Why the last fit failed, as on a full disk. It is tried again until it succeeds.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.problem: str | None = None
        self._workspace = workspace
        self._woken = threading.Event()
        self._is_stopping = False
        self._asked_at = self._began_at = self._fitted_up_to = time.monotonic()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Fit for as long as the block lasts. Marks that are left over stay in the queue."""
        thread = threading.Thread(target=self._run, name="fitter", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._is_stopping = True
            self._woken.set()
            thread.join(_RETRY_SECONDS)

    def wake(self) -> None:
        """Call this once a mark is queued."""
        self._asked_at = time.monotonic()
        self._woken.set()

    async def caught_up(self) -> None:
        """Wait until the marks so far are fitted, unless that fails or is slow.

        It holds no thread meanwhile, so any number of waiting requests delay no mark.
        """
        asked_at = self._asked_at
        while self._fitted_up_to < asked_at and not (self.problem or self._is_slow()):
            await asyncio.sleep(0.01)

    def _is_slow(self) -> bool:
        is_fitting = self._began_at > self._fitted_up_to
        return is_fitting and time.monotonic() - self._began_at > _PATIENCE_SECONDS

    def _run(self) -> None:
        while not self._is_stopping:
            self._woken.wait(_RETRY_SECONDS)
            self._woken.clear()
            self._began_at = time.monotonic()
            self._fit()
            self._fitted_up_to = self._began_at

    def _fit(self) -> None:
        try:
            with on_command_line():
                self._workspace.fit_marks()
        except Exception as error:  # The thread must outlive any failure.
            is_explained = isinstance(error, ComparelearnError | OSError)
            if (problem := printable(str(error) or repr(error))) != self.problem:
                message = "The marks are stored, but cannot be fitted yet. %s"
                _LOG.warning(message, problem, exc_info=not is_explained)
            self.problem = problem
        else:
            self.problem = None
