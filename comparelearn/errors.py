"""The errors that a user can cause and fix."""

from collections.abc import Sequence
from pathlib import Path


class ComparelearnError(Exception):
    """A mistake in the input. The message names the cause and how to fix it."""


class QueryError(ComparelearnError):
    """A query that cannot be answered.

    Attributes:
        problem: The message, without the excerpt of the query.
        query: The query.
        position: The offset of the character at fault, or None.
        as_text: For a malformed query, the whole of it in quotation marks, so that it is read as
            one phrase.
        meant: The concepts that the name at fault may stand for, as a query spells them.
    """

    _CONTEXT = 40

    def __init__(
        self,
        problem: str,
        query: str = "",
        position: int | None = None,
        as_text: str | None = None,
        meant: Sequence[str] = (),
        advice: str = "",
    ) -> None:
        """`advice` is a further line of the message, which `problem` leaves out."""
        self.problem = problem
        self.query = query
        self.position = position
        self.as_text = as_text
        self.meant = list(meant)
        super().__init__(problem + (advice and f"\n{advice}") + self._pointer())

    def _pointer(self) -> str:
        if self.position is None:
            return ""
        start = max(0, self.position - self._CONTEXT)
        excerpt = self.query[start : self.position + self._CONTEXT]
        shown = "".join(char if char.isprintable() else " " for char in excerpt)
        return f"\n  {shown}\n  {' ' * (self.position - start)}^ position {self.position + 1}"


class UnreadableImageError(ComparelearnError):
    """A file that is not an image that we can use. The message is the reason."""

    @property
    def may_be_temporary(self) -> bool:
        """Whether the machine was at fault and not the file, so that it is worth another try."""
        cause = self.__cause__
        return isinstance(cause, MemoryError) or (isinstance(cause, OSError) and bool(cause.errno))


class UnknownImageError(ComparelearnError):
    """An image id or path that the workspace does not have."""


class CannotUndoError(ComparelearnError):
    """An undo with nothing to take back, or of a change that has expired or been overtaken."""


class RemovalError(ComparelearnError):
    """A change that was not made, as it would remove concepts that `may_remove` does not name.

    Attributes:
        removed: All the concepts that it would remove.
        added: Those that it would add.
    """

    def __init__(self, removed: Sequence[str], added: Sequence[str]) -> None:
        super().__init__(removed, added)
        self.removed, self.added = [*removed], [*added]

    def __str__(self) -> str:
        added = f", and add {', '.join(self.added)}" if self.added else ""
        return f"That would remove {', '.join(self.removed)}{added}."


class BackboneError(ComparelearnError):
    """A backbone that is unknown, cannot be loaded, or is not the workspace's own."""


class ExportError(BackboneError):
    """A backbone that cannot be exported to ONNX, and so runs only on torch."""


class StoreError(ComparelearnError):
    """A workspace that is damaged, busy, or from a newer release."""


class DamagedCatalogueError(StoreError):
    """A catalogue that is corrupt, gone, or older than its workspace. `repair` rebuilds it."""


class DamagedFileError(StoreError):
    """A stored file that is missing, cut short or altered. A workspace repairs its own.

    Attributes:
        path: The file.
    """

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(path, problem)
        self.path = path

    def __str__(self) -> str:
        return f"{self.path} is damaged: it {self.args[1]}."
