"""List and undo changes, and repair damaged files."""

from typing import Literal, TypeAlias

from comparelearn.engine.results.indexing import Repair
from comparelearn.engine.results.marking import MarkReport
from comparelearn.engine.results.teaching import ConceptList, PackReport, TeachReport
from comparelearn.errors import CannotUndoError, ComparelearnError
from comparelearn.store.history import Change
from comparelearn.store.privacy import CATALOGUE
from comparelearn.utils.arguments import argument
from comparelearn.workspace.arguments import Names, check_at_least, names_if_given
from comparelearn.workspace.indexing import Indexing

_Report: TypeAlias = TeachReport | MarkReport | PackReport | ConceptList


class Recovering(Indexing):
    def history(self, *, last: int | None = None) -> list[Change]:
        """List the changes to the examples and concepts, oldest first.

        Args:
            last: Only this many of the newest. By default, all.

        Returns:
            Each change, with its number, its time, and what it added and removed.

        Example:
            >>> removed = ws.history()[-1].removed
        """
        if last is not None:
            check_at_least(1, last=last)
        return self._read(lambda now: now.history.changes(last))

    def undo(
        self,
        change: int | Change | _Report | Literal["last"] = "last",
        *,
        may_remove: Names | None = None,
    ) -> Change:
        """Take back a change to the examples or concepts, and fit those again.

        Whatever was taught from other images since then stays. Each call without an argument goes
        one change further back.

        Args:
            change: A change or its number, from `history`; or what `teach`, `mark`, `forget`,
                `rename` or `load_pack` returned. To redo a change, name its undo.
            may_remove: If given, the only concepts that the undo may remove. For any other it
                raises `RemovalError`, and changes nothing.

        Returns:
            The undo, which is a change in the history too.

        Raises:
            CannotUndoError: If there is nothing to undo, a later change has relabelled the same
                images, or `reclaim` has deleted their features.

        Example:
            >>> remaining = ws.forget("rusty")
            >>> restored = ws.undo().added
        """
        from comparelearn.engine.teach.undo import undo

        self._fit_marks()
        return self._run(undo, self._context, _number_of(change), names_if_given(may_remove))

    def repair(self) -> list[Repair]:
        """Check every file against its checksums, and make the damaged ones again.

        Any method repairs a damaged data file when it needs it. This one also finds the rest, as
        after a crash or a bad copy. It rebuilds a damaged catalogue, and then scans its folders.

        Returns:
            The files that were repaired.

        Raises:
            StoreError: For features whose image files are gone, and for a pack's model.
        """
        from comparelearn.engine.index.repair import repair_all, repair_catalogue

        repairs = repair_catalogue(self._store)
        is_rebuilt = any(each.path.name == CATALOGUE for each in repairs)
        repairs += self._run(repair_all, self._context)
        if is_rebuilt and self._read(lambda now: now.sources.paths(dropped=False)):
            self.index()
        return repairs


def _number_of(given: object) -> int | None:
    """None stands for the last change."""
    change = given.change if isinstance(given, _Report) else given
    if change is None:  # It must not mean the last change, which is another one.
        raise CannotUndoError("That call changed nothing, so there is nothing to undo.")
    if isinstance(change, Change | int):
        return change.number if isinstance(change, Change) else change
    if change != "last":
        raise ComparelearnError(f"{argument('change')} must be a change's number, not {given!r}.")
    return None
