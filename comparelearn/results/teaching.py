"""What teaching, marking and packs return."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from comparelearn.results.history import Change


@dataclass(frozen=True)
class ConceptInfo:
    """A taught concept.

    Attributes:
        name: Its word, or `attribute:word` where two attributes share the word.
        attribute: The attribute that it is a value of. One that stands alone is its own.
        examples: The number of images that were given as showing it.
        counter_examples: The number that were given as not showing it, or as another value.
        learner: The learner of its attribute.
        loaded: Whether it came from a pack, and so has no examples here.
    """

    name: str
    attribute: str
    examples: int
    counter_examples: int
    learner: str
    loaded: bool = False


class ConceptList(list[ConceptInfo]):
    """The result of `forget` and `rename`: a list of the concepts that are taught after it.

    Attributes:
        change: What the call did, with its numbers of labels. None if it changed nothing.
    """

    def __init__(self, concepts: Iterable[ConceptInfo] = (), change: Change | None = None) -> None:
        super().__init__(concepts)
        self.change = change


@dataclass(frozen=True)
class ExampleInfo:
    """One label of one image, as `examples` lists it.

    Attributes:
        path: The file that it was taught from, or the indexed file that this has moved to.
        concept: The concept's word, or `attribute:word` where two attributes share the word.
        holds: True for a like, and False for an unlike.
    """

    path: Path
    concept: str
    holds: bool


@dataclass(frozen=True)
class ConceptDetails:
    """A taught concept, as `concept_details` lists it.

    Attributes:
        info: What `concepts` says of it.
        word: Its name without its attribute.
        spelling: How to write it in a query.
        sample: The ids of up to four of its positive examples.
    """

    info: ConceptInfo
    word: str
    spelling: str
    sample: list[str]


@dataclass(frozen=True)
class TeachReport:
    """The result of `teach`.

    Attributes:
        concepts: The concepts that were taught.
        notes: Warnings, such as for a concept with few examples, or for replaced labels.
        change: Its entry in the history. None if no label and no learner changed.
    """

    concepts: list[ConceptInfo]
    notes: list[str] = field(default_factory=list)
    change: Change | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Marks:
    """The result of `marks`: a concept's examples, whether from `mark` or from `teach`.

    Attributes:
        attribute: The concept's attribute. One that stands alone is its own.
        word: The concept's name, normalised.
        taught: Whether the concept exists. It does from its first like on.
        query: The query that ranks images for it: its name once it is taught, and `start` before.
        likes: The ids of the images that show it.
        unlikes: The ids of those that do not, or that show another value of its attribute.
        refusal: Why it cannot take marks, such as that it came from a pack. None if it can.
        revision: The workspace's `Status.revision` when this was read.
    """

    attribute: str
    word: str
    taught: bool
    query: str
    likes: list[str]
    unlikes: list[str]
    refusal: str | None
    revision: str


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


@dataclass(frozen=True)
class PackReport:
    """The result of `save_pack` and `load_pack`.

    Attributes:
        pack: A folder's absolute path, or hf-hub:OWNER/REPOSITORY.
        concepts: The concepts that were saved or loaded.
        notes: Warnings and remarks.
        change: For `load_pack`, its entry in the history.
    """

    pack: str
    concepts: list[ConceptInfo]
    notes: list[str]
    change: Change | None = field(default=None, compare=False)
