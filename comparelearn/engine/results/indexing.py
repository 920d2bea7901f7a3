"""What indexing returns."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Skipped:
    """A file or folder that `index` could not use.

    Attributes:
        path: Its absolute path.
        reason: What is wrong with it.
    """

    path: Path
    reason: str


@dataclass(frozen=True)
class IndexReport:
    """The result of `index`.

    Attributes:
        embedded: The number of images that were embedded, or of new imported vectors.
        unchanged: The number of files whose content was stored already, under any name.
        missing: The number of files that have gone since the last scan, and so leave the results.
        skipped: The broken files and unreadable folders.
        passed_over: What was not read, by kind, the commonest first. A suffix such as ".mp4" has
            its number of files. A folder's name such as "#recycle", or an excluded pattern, has
            the number of times that it was met. Hidden files and folders are not counted.
        removed: The number of files that were indexed before, and that scans now pass over.
        taught_again: The attributes that were taught again, because the index has changed.
    """

    embedded: int
    unchanged: int
    missing: int
    skipped: list[Skipped]
    passed_over: dict[str, int] = field(default_factory=dict, kw_only=True)
    removed: int = field(default=0, kw_only=True)
    taught_again: list[str] = field(default_factory=list, kw_only=True)


@dataclass(frozen=True)
class DroppedExample:
    """An example that `reindex` dropped, because no readable file has its content.

    Attributes:
        path: The file that it was taught from.
        concept: The concept that it was an example of.
        holds: Whether it showed that concept.
    """

    path: Path
    concept: str
    holds: bool


@dataclass(frozen=True)
class ReindexReport(IndexReport):
    """The result of `reindex`. What an interrupted run had embedded counts as unchanged.

    Attributes:
        dropped_examples: The examples whose files are gone, changed or unreadable.
        dropped_embeddings: The paths of the imported embeddings that have no usable file.
        dropped_concepts: The concepts that lost their last like, and those from packs for the old
            backbone.
    """

    dropped_examples: list[DroppedExample]
    dropped_embeddings: list[Path]
    dropped_concepts: list[str]


@dataclass(frozen=True)
class ReclaimReport:
    """The result of `reclaim`.

    Attributes:
        removed: The number of images whose features were deleted.
        kept: The number of images that are still stored.
        missing: Of those kept, the images whose only files were missing at the last scan.
        bytes_freed: The disk space that was freed.
        expired_changes: The number of changes in the history that can no longer be undone.
    """

    removed: int
    kept: int
    missing: int
    bytes_freed: int
    expired_changes: int = 0


@dataclass(frozen=True)
class Repair:
    """A damaged file that was made again.

    Attributes:
        path: The file.
        summary: What was made again and from what, in a sentence.
    """

    path: Path
    summary: str
