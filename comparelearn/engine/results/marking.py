"""What the methods for marks return."""

from dataclasses import dataclass, field
from pathlib import Path

from comparelearn.store.history import Change
from comparelearn.utils.boxes import Box


@dataclass(frozen=True)
class QueuedMark:
    """A mark, or the undo of one, that `queue_mark` or `queue_undo` has stored.

    Attributes:
        number: Its place among the workspace's queued marks.
        attribute: The concept's attribute. One that stands alone is its own.
        word: The concept's name, normalised.
        id: The image's id.
        path: The image's file. None once the mark is fitted or dropped.
        holds: The image's mark from now on: True for a like, False for an unlike, None for none.
        before: Its mark until now.
        other_value: The other value of the attribute that a like took the image from, or that the
            end of that like gave it back to.
        problem: Why the mark had to be dropped.
    """

    number: int
    attribute: str
    word: str
    id: str
    path: Path | None
    holds: bool | None
    before: bool | None
    other_value: str | None
    problem: str | None


@dataclass(frozen=True)
class MarkedImage:
    """A like or an unlike of a concept, as `marked_images` lists it.

    Attributes:
        id: The image's id.
        path: The file that it was taught from, or the indexed file that this has moved to.
        holds: Whether it shows the concept.
        other_value: The other value of the attribute that it is a like of, if any.
        boxes: The parts of a like that show the concept. Empty if the whole picture is meant.
    """

    id: str
    path: Path
    holds: bool
    other_value: str | None
    boxes: tuple[Box, ...] = ()


@dataclass(frozen=True)
class Marks:
    """The result of `marks`: a concept's examples, whether from `mark` or from `teach`.

    Attributes:
        attribute: The concept's attribute. One that stands alone is its own.
        word: The concept's name, normalised.
        taught: Whether the concept exists. It does once its first like is fitted.
        query: The query that ranks images for it: its name once it is taught, and `start` before.
        likes: The ids of the images that show it.
        unlikes: The ids of those that do not, or that show another value of its attribute.
        refusal: Why it cannot take marks, such as that it came from a pack. None if it can.
        revision: The workspace's `Status.revision` when this was read.
        queued: The number of its attribute's marks that count above, but are not fitted yet.
        dropped: The author's queued marks that another command made impossible before their fit.
        can_undo: Whether the author has a mark for `queue_undo`.
        change: The number of the history's last change, for the `since` of a later call.
        scarce_likes: Id -> word, for the likes of the attribute's other values that have at most
            30. A value is removed when likes here have taken them all.
    """

    attribute: str
    word: str
    taught: bool
    query: str
    likes: list[str]
    unlikes: list[str]
    refusal: str | None
    revision: str
    queued: int
    dropped: list[QueuedMark]
    can_undo: bool
    change: int = 0
    scarce_likes: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class MarkReport:
    """The result of `mark`. A relabelled image is both added and removed.

    Attributes:
        added: The number of examples that were added.
        removed: The number that were cleared or replaced.
        change: Its entry in the history. None if the images had these marks already.
    """

    added: int
    removed: int
    change: Change | None = field(compare=False)


@dataclass(frozen=True)
class Suggestion:
    """An image that `suggest` proposes to mark.

    Attributes:
        id: The SHA-256 of its content, in hexadecimal.
        path: The first of its indexed files.
    """

    id: str
    path: Path


@dataclass(frozen=True)
class Quality:
    """Cross-validated counts: each example is classified by a model that was fitted without it.

    Attributes:
        likes: The number of positive examples that were tested.
        likes_found: Those of them whose probability reached 0.5.
        unlikes: The number of negative examples that were tested.
        unlikes_refused: Those of them whose probability stayed below 0.5.
    """

    likes: int
    likes_found: int
    unlikes: int
    unlikes_refused: int

    @property
    def balanced_accuracy(self) -> float:
        """The mean of the two shares. Chance is 0.5, however few of the examples are likes."""
        return (self.likes_found / self.likes + self.unlikes_refused / self.unlikes) / 2


@dataclass(frozen=True)
class QualityEstimate:
    """The result of `estimate_quality`.

    Attributes:
        available: Whether the concept's learner is quick enough to be cross-validated.
        least_marks: The number of likes, and of unlikes, that an estimate needs.
        quality: The estimate. None if it is not available, or there are too few examples.
    """

    available: bool
    least_marks: int
    quality: Quality | None
