"""The state that all methods of `Workspace` share."""

import functools
import os
import weakref
from pathlib import Path
from typing import TYPE_CHECKING

from comparelearn.engine.context import Context
from comparelearn.store import Store
from comparelearn.utils.paths import PathLike, absolute
from comparelearn.utils.progress import Progress, silent

if TYPE_CHECKING:
    from comparelearn.engine.index.sources import Sources
    from comparelearn.engine.search.pages import Rankings

WORKSPACE_VARIABLE = "COMPARELEARN_WORKSPACE"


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
        # Weakly, since a cycle would keep the backbone's memory and threads until a collection.
        context = weakref.proxy(self._context)
        self._store.repairer = functools.partial(_repair_file, context)
        self._store.fitter = functools.partial(_fit_marks, context)
        if backbone is not None:
            self._context.name()

    @functools.cached_property
    def _sources(self) -> "Sources":
        from comparelearn.engine.index.sources import Sources

        return Sources(self._store, self._context.progress)

    @functools.cached_property
    def _rankings(self) -> "Rankings":
        from comparelearn.engine.search.pages import Rankings

        return Rankings(self._context)

    def _fit_marks(self) -> int:
        """Call this before any other edit of the examples, so that edits keep their order."""
        return _fit_marks(self._context)

    def __repr__(self) -> str:
        return f"Workspace({str(self.folder)!r})"


def _repair_file(context: Context, path: Path) -> None:
    from comparelearn.engine.index.repair import repair_file

    repair_file(context, path)


def _fit_marks(context: Context) -> int:
    if not context.store.marks.queued():
        return 0
    from comparelearn.engine.teach.fit_marks import fit_marks  # Slow to import.

    return fit_marks(context)
