"""The state that all methods of `Workspace` share."""

import functools
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from comparelearn.engine.context import Context
from comparelearn.engine.index.repair import repairing, warn_of_incomplete_files
from comparelearn.errors import ComparelearnError
from comparelearn.store import Snapshot, Store
from comparelearn.utils.paths import PathLike, absolute
from comparelearn.utils.progress import Progress, silent

if TYPE_CHECKING:
    from comparelearn.engine.index.sources import Sources
    from comparelearn.engine.search.searcher import Searcher

WORKSPACE_VARIABLE = "COMPARELEARN_WORKSPACE"

_LOG = logging.getLogger(__name__)
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class WorkspaceBase:
    def __init__(
        self,
        folder: PathLike | None = None,
        *,
        backbone: PathLike | None = None,
        device: str | None = None,
        precision: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        progress = progress or silent
        self.folder = Path(
            absolute(folder or os.environ.get(WORKSPACE_VARIABLE) or ".comparelearn")
        )
        self._store = Store(self.folder, progress)
        name = None if backbone is None else os.fspath(backbone)
        self._context = Context(self._store, name, device, progress, precision)
        self._is_open = False
        if backbone is not None:
            self._context.name()

    @functools.cached_property
    def _sources(self) -> "Sources":
        from comparelearn.engine.index.sources import Sources

        return Sources(self._store, self._context.progress)

    @functools.cached_property
    def _searcher(self) -> "Searcher":
        from comparelearn.engine.search.searcher import Searcher

        return Searcher(self._context)

    def _run(
        self,
        step: Callable[_Arguments, _Result],
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> _Result:
        """Run a step that is safe to repeat, and repair any damaged file that it meets."""
        self._open()
        return repairing(self._context, lambda: step(*args, **kwargs))

    def _read(self, reader: Callable[[Snapshot], _Result]) -> _Result:
        return self._run(self._store.read, reader)

    def _open(self) -> None:
        """At the first use, name incomplete files, and fit marks that a stopped program left."""
        if self._is_open:
            return
        self._is_open = True
        warn_of_incomplete_files(self._store)
        try:  # A reader never waits for another writer, which fits them itself.
            if self._store.marks.queued(1) and not self._store.is_locked():
                self._fit_marks()
        except ComparelearnError as error:
            _LOG.warning("The latest marks are not part of the concepts yet. %s", error)

    def _fit_marks(self) -> int:
        """Call this before any other edit of the examples, so that edits keep their order."""
        if not self._store.marks.queued(1):
            return 0
        from comparelearn.engine.teach.fit_marks import fit_marks  # Slow to import.

        return repairing(self._context, lambda: fit_marks(self._context))

    def __repr__(self) -> str:
        return f"Workspace({str(self.folder)!r})"
