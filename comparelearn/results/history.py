"""What the history and repairs return."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Change:
    """One command's change to the examples or concepts, as `history` lists it.

    Attributes:
        number: Its place in the history, by which `undo` names it.
        time: When it was made, as ISO text with the time zone.
        action: "teach", "mark", "forget", "rename", "load", "reindex" or "undo".
        summary: What it did, in a sentence.
        added: The number of labels that it added. A relabelled image is both added and removed.
        removed: The number that it removed.
        undoes: For an undo, the number of the change that it took back.
        undone_by: The number of the undo that took this change back, if one did.
        expired: Whether `reclaim` or `reindex` has deleted what its undo would need.
    """

    number: int
    time: str
    action: str
    summary: str
    added: int
    removed: int
    undoes: int | None = None
    undone_by: int | None = None
    expired: bool = False


@dataclass(frozen=True)
class Repair:
    """A damaged data file that was made again.

    Attributes:
        path: The file.
        summary: What was made again and from what, in a sentence.
    """

    path: Path
    summary: str


def expiry_note(count: int) -> str:
    """What to tell the user when a command has ended the undo of some changes."""
    changes = "1 change" if count == 1 else f"{count:,} changes"
    return f"{changes} in the history can no longer be undone: what undo needs has been deleted."
